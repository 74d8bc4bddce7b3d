package figure

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/corank/corank/format/graphfile"
	"github.com/corank/corank/internal/query/clustering"
)

const (
	// maxNamedLeaves is the maximum leaf count at which leaves are named by default, and
	// maxRowLeaves the maximum at which each gets a row.
	maxNamedLeaves, maxRowLeaves = 250, 80
	// leafRowHeight is the default distance between named leaves, and minLeafPitch the smallest.
	leafRowHeight, minLeafPitch vg.Length = 7.5, 5.2
	// heightAxisSpace is the height of the axis below a horizontal tree.
	heightAxisSpace = vg.Length(30)
	stripWidth      = vg.Length(8)
	// maxLegendClusters is the maximum number of clusters that the legend lists.
	maxLegendClusters = 40
)

// dendrogram is a tree with coordinates for each node.
type dendrogram struct {
	tree graphfile.Tree
	// positions runs from 0 to the number of leaves, and heights from 0 at the deepest leaf.
	positions, heights []float64
	leaves             []int32
	// colors, unless nil, has the colour of each leaf's cluster, by name.
	colors map[string]Color
	// label returns the text for the name of a leaf.
	label func(id string) string
}

// Dendrogram draws a tree, with a strip of its leaves' clusters unless those are nil.
// Leaves are named by label if they fit the page: in rows, or else around a circle.
func Dendrogram(tree graphfile.Tree, clusters *clustering.Partition, label func(id string) string) (*Figure, error) {
	d := layOutTree(tree)
	if len(d.leaves) < 2 {
		return nil, errNoData
	}
	legend := d.assignColors(clusters)
	height := axis{label: "Height (distance at which branches join)", high: 1.02 * slices.Max(d.heights)}
	if !(height.high > 0) {
		return nil, NoFigureError("has no branch lengths, which a dendrogram needs")
	}
	d.label = label
	leafCount := vg.Length(len(d.leaves))
	labelMargin := d.measureNames(labelFont) + stripWidth + 6
	circleSide := d.computeCircularSide()
	body := vg.Point{X: 480, Y: 250}
	if len(d.leaves) <= maxRowLeaves {
		body = vg.Point{X: 240 + labelMargin, Y: heightAxisSpace + leafRowHeight*leafCount}
	} else if len(d.leaves) <= maxNamedLeaves {
		body = vg.Point{X: max(circleSide, 340), Y: max(circleSide, 340)}
	}
	layOut := func(size vg.Point) (func(draw.Canvas), string) {
		leafCountText := formatCount(len(d.leaves))
		switch pitch := (size.Y - heightAxisSpace) / leafCount; {
		case pitch >= minLeafPitch && size.X >= labelMargin+100:
			return func(c draw.Canvas) {
				d.drawHorizontal(draw.Crop(c, 0, -labelMargin, 0, 0), height, min(labelFont, pitch))
			}, ""
		case len(d.leaves) > maxRowLeaves && min(size.X, size.Y) >= circleSide:
			return func(c draw.Canvas) { d.drawCircular(c, height) },
				leafCountText + " genes. The radial axis is the height: the distance at which branches join."
		}
		return func(c draw.Canvas) { d.drawVertical(c, height) },
			leafCountText + " genes, too many to name at this size. Each leaf hangs a little below its junction."
	}
	minBody := vg.Point{X: 150, Y: min(body.Y, 160)}
	return frame{title: "Dendrogram", legends: []Legend{legend}, body: body, minBody: minBody, layOut: layOut}.buildFigure(), nil
}

func (d *dendrogram) formatLeafName(leaf int32) string { return formatName(d.label(d.tree[leaf].Name)) }

// measureNames returns the width of the longest name of a leaf at fontSize.
func (d *dendrogram) measureNames(fontSize vg.Length) (width vg.Length) {
	for _, leaf := range d.leaves {
		width = max(width, newTextStyle(fontSize).Width(d.formatLeafName(leaf)))
	}
	return width
}

func layOutTree(tree graphfile.Tree) *dendrogram {
	d := &dendrogram{tree: tree, positions: make([]float64, len(tree)), heights: make([]float64, len(tree))}
	depths := make([]float64, len(tree))
	for stack := []int32{int32(len(tree) - 1)}; len(stack) > 0; {
		node := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if len(tree[node].Children) == 0 {
			d.positions[node] = float64(len(d.leaves)) + 0.5
			d.leaves = append(d.leaves, node)
		}
		for _, child := range slices.Backward(tree[node].Children) {
			depths[child] = depths[node] + tree[child].Length
			stack = append(stack, child)
		}
	}
	maxDepth := slices.Max(depths)
	for i, node := range tree {
		d.heights[i] = maxDepth - depths[i]
		if len(node.Children) > 0 {
			d.positions[i] = (d.positions[node.Children[0]] + d.positions[node.Children[len(node.Children)-1]]) / 2
		}
	}
	return d
}

// assignColors gives each cluster its own colour and unassigned leaves grey, and returns their legend.
func (d *dendrogram) assignColors(clusters *clustering.Partition) Legend {
	legend := Legend{Title: "Cluster (genes)"}
	if clusters == nil {
		return legend
	}
	var labels []int32
	members := map[int32][]string{}
	for _, leaf := range d.leaves {
		if gene, found := slices.BinarySearch(clusters.Genes, d.tree[leaf].Name); found && clusters.Labels[gene] != 0 {
			label := clusters.Labels[gene]
			members[label] = append(members[label], d.tree[leaf].Name)
			if len(members[label]) == 1 {
				labels = append(labels, label)
			}
		}
	}
	slices.SortFunc(labels, func(a, b int32) int {
		return cmp.Or(cmp.Compare(len(members[b]), len(members[a])), cmp.Compare(a, b))
	})
	d.colors = map[string]Color{}
	for _, leaf := range d.leaves {
		d.colors[d.tree[leaf].Name] = Grey
	}
	unassignedCount := len(d.leaves)
	for i, fillColor := range generateDistinctColors(len(labels)) {
		ids := members[labels[i]]
		unassignedCount -= len(ids)
		for _, id := range ids {
			d.colors[id] = fillColor
		}
		if i < maxLegendClusters {
			label := fmt.Sprintf("%s (%s)", clusters.Name(labels[i]), formatCount(len(ids)))
			legend.Keys = append(legend.Keys, Key{Label: label, Color: fillColor, Shape: Square})
		}
	}
	if len(labels) > maxLegendClusters {
		legend.Title = fmt.Sprintf("The %d largest of %s clusters (genes)", maxLegendClusters, formatCount(len(labels)))
	}
	if unassignedCount > 0 {
		label := fmt.Sprintf("Unassigned (%s)", formatCount(unassignedCount))
		legend.Keys = append(legend.Keys, Key{Label: label, Color: Grey, Shape: Square})
	}
	return legend
}

func (d *dendrogram) drawVertical(c draw.Canvas, height axis) {
	p := newPlot(axis{high: float64(len(d.leaves))}, height)
	p.HideX()
	p.Y.Padding = 4
	p.Add(plotterFunc(func(area draw.Canvas, p *plot.Plot) {
		x, y := p.Transforms(&area)
		d.drawBranches(area, 0.25, 0.04*height.high, func(position, height float64) vg.Point {
			return vg.Point{X: x(position), Y: y(height)}
		})
		d.drawStrip(area, func(from, to float64) vg.Path {
			return vg.Rectangle{
				Min: vg.Point{X: x(from), Y: c.Min.Y + 2},
				Max: vg.Point{X: x(to), Y: c.Min.Y + 2 + 1.5*stripWidth},
			}.Path()
		})
	}))
	p.Draw(draw.Crop(c, 0, 0, 2*stripWidth, 0))
}

func (d *dendrogram) drawHorizontal(c draw.Canvas, height axis, fontSize vg.Length) {
	p := newPlot(height, axis{high: float64(len(d.leaves))})
	p.X.Scale = plot.InvertedScale{Normalizer: plot.LinearScale{}}
	p.Y.Scale = plot.InvertedScale{Normalizer: plot.LinearScale{}}
	p.HideY()
	p.Add(plotterFunc(func(area draw.Canvas, p *plot.Plot) {
		x, y := p.Transforms(&area)
		d.drawBranches(area, 0.6, height.high, func(position, height float64) vg.Point {
			return vg.Point{X: x(height), Y: y(position)}
		})
		left := x(0) + 2
		d.drawStrip(area, func(from, to float64) vg.Path {
			return vg.Rectangle{Min: vg.Point{X: left, Y: y(to)}, Max: vg.Point{X: left + stripWidth, Y: y(from)}}.Path()
		})
		if d.colors != nil {
			left += stripWidth + 2
		}
		for _, leaf := range d.leaves {
			area.FillText(withAlignment(newTextStyle(fontSize), text.XLeft, capitalCenter),
				vg.Point{X: left, Y: y(d.positions[leaf])}, d.formatLeafName(leaf))
		}
	}))
	p.Draw(c)
}

// drawBranches draws every junction. A leaf's branch is truncated to maxLeafLength, and
// project maps tree coordinates to the canvas.
func (d *dendrogram) drawBranches(
	c draw.Canvas, width vg.Length, maxLeafLength float64, project func(position, height float64) vg.Point,
) {
	for i, node := range d.tree {
		var path vg.Path
		for _, child := range node.Children {
			end := d.heights[child]
			if len(d.tree[child].Children) == 0 {
				end = max(end, d.heights[i]-maxLeafLength)
			}
			path = append(path,
				newPolyline(project(d.positions[child], end), project(d.positions[child], d.heights[i]),
					project(d.positions[i], d.heights[i]))...)
		}
		if path != nil {
			stroke(c, textColor, width, path)
		}
	}
}

// drawStrip fills the path that buildOutline returns for each run [from, to) of leaves in one colour.
func (d *dendrogram) drawStrip(c draw.Canvas, buildOutline func(from, to float64) vg.Path) {
	for from, to := 0, 1; from < len(d.leaves); to++ {
		fillColor, colored := d.colors[d.tree[d.leaves[from]].Name]
		if to < len(d.leaves) && d.colors[d.tree[d.leaves[to]].Name] == fillColor {
			continue
		}
		if colored {
			fill(c, fillColor, buildOutline(float64(from), float64(to)))
		}
		from = to
	}
}

package figure

import (
	"cmp"
	"slices"

	"github.com/corank/corank/query/layout"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Network is a laid-out network to draw.
type Network struct {
	Title, Note string
	Nodes       []Node
	// Edges are best first, and the best are drawn on top.
	Edges    []Edge
	Outlines []Outline
	Legends  []Legend

	// labelOrder, unless nil, lists the nodes to label in order of priority. Labelling stops at
	// maxLabelCount, and a node whose label does not fit yields to the next.
	labelOrder    []int
	maxLabelCount int
}

// Node is a gene, a cluster or a term.
type Node struct {
	// At is from layout.Place. As on a screen, Y grows downwards.
	At layout.Point
	// Label is drawn if there is space. Larger nodes have priority.
	Label string
	// Color is Grey unless set.
	Color Color
	Shape Shape
	// Size is the radius as a fraction of the largest that cannot overlap. 0 means 0.6.
	Size float64
	// Prominent nodes are labelled first, at the end of a long leader if necessary.
	Prominent bool
}

// Edge joins two nodes, by their indices.
type Edge struct {
	A, B int32
	// Color is the middle one of EdgeBands unless set.
	Color Color
	// Width is in points. 0 means 0.5.
	Width float64
}

// Outline is a patch behind the given nodes, such as a community.
type Outline struct {
	Nodes []int32
	Color Color
}

const (
	// pageSide is the size that a network aims for, about the width of a journal's page.
	pageSide = 430.0
	// A unit of the layout takes between minUnit and maxUnit points, so large networks outgrow the page.
	minUnit, maxUnit = 6.0, 34.0
	maxRadius        = 11.0
	maxZoom          = 1.9
	// minResizedUnit is the smallest unit on a page whose size is requested.
	minResizedUnit = 2.5
)

// Figure places the labels and returns the picture.
func (n Network) Figure() *Figure {
	extent, border := n.measure()
	computeSize := func(unit float64) vg.Point { return extent.Scale(vg.Length(unit)).Add(border.Scale(2)) }
	unit := max(minUnit, min(maxUnit, pageSide/float64(max(extent.X, extent.Y))))
	radius := vg.Length(min(unit/2, maxRadius))
	labels, omittedCount := n.placeLabels(computeSize(unit), radius)
	// If every label is required, the nodes are moved apart until all fit.
	hasOptionalLabels := slices.ContainsFunc(n.Nodes, func(node Node) bool { return node.Label != "" && !node.Prominent })
	for zoom := 1.2; omittedCount > 0 && !hasOptionalLabels && zoom < maxZoom; zoom += 0.2 {
		labels, omittedCount = n.placeLabels(computeSize(unit*zoom), radius)
	}
	return frame{
		title: n.Title, legends: n.Legends, notes: []string{n.Note},
		body: labels.size, minBody: computeSize(minResizedUnit),
		layOut: func(size vg.Point) (func(draw.Canvas), string) {
			placed := labels
			missingCount := omittedCount
			if size != labels.size {
				placed, missingCount = n.placeLabels(size, radius)
			}
			return func(c draw.Canvas) { n.draw(c, placed) }, placed.formatOmissionNote(missingCount)
		},
	}.buildFigure()
}

// draw draws the network at the marks of labels, which are indexed like its nodes.
func (n Network) draw(c draw.Canvas, labels *labelPlacer) {
	marks := labels.marks
	for _, outline := range n.Outlines {
		members := make([]vg.Point, len(outline.Nodes))
		padding := vg.Length(0)
		for i, node := range outline.Nodes {
			members[i] = c.Min.Add(marks[node].center)
			padding = max(padding, marks[node].radius+3)
		}
		drawPatch(c, cmp.Or(outline.Color, Grey), members, padding)
	}
	for _, e := range slices.Backward(n.Edges) {
		stroke(c, cmp.Or(e.Color, EdgeBands[1]), vg.Length(cmp.Or(e.Width, 0.5)),
			newPolyline(c.Min.Add(marks[e.A].center), c.Min.Add(marks[e.B].center)))
	}
	for _, m := range marks {
		drawMark(c, m.shape, m.color, c.Min.Add(m.center), m.radius)
	}
	labels.draw(c)
}

// measure returns the extent of the layout in its own units, and the border in points that labels need around it.
func (n Network) measure() (extent, border vg.Point) {
	border = vg.Point{X: maxRadius + 4, Y: maxRadius + 8}
	for _, node := range n.Nodes {
		_, halfSize := wrapLabel(node.Label)
		border = vg.Point{X: max(border.X, halfSize.X+maxRadius), Y: max(border.Y, 2*halfSize.Y+maxRadius)}
		extent = vg.Point{X: max(extent.X, vg.Length(node.At.X)), Y: max(extent.Y, vg.Length(node.At.Y))}
	}
	return extent, border
}

// project returns the mark of each node, centered in a body of the given size. A node of Size 1
// gets fullRadius, or less if such nodes could overlap.
func (n Network) project(size vg.Point, fullRadius vg.Length) (marks []mark) {
	extent, border := n.measure()
	inner := size.Sub(border.Scale(2))
	unit := vg.Length(pageSide)
	if extent.X > 0 {
		unit = min(unit, inner.X/extent.X)
	}
	if extent.Y > 0 {
		unit = min(unit, inner.Y/extent.Y)
	}
	origin := size.Sub(extent.Scale(unit)).Scale(0.5)
	for _, node := range n.Nodes {
		position := vg.Point{X: vg.Length(node.At.X), Y: extent.Y - vg.Length(node.At.Y)}
		marks = append(marks, mark{
			center: origin.Add(position.Scale(unit)),
			radius: min(fullRadius, unit/2) * vg.Length(cmp.Or(node.Size, 0.6)),
			shape:  node.Shape,
			color:  cmp.Or(node.Color, Grey),
		})
	}
	return marks
}

// placeLabels projects the nodes as project does, and labels them. omittedCount counts the labels
// that did not fit, and is 0 under a labelOrder.
func (n Network) placeLabels(size vg.Point, fullRadius vg.Length) (labels *labelPlacer, omittedCount int) {
	labels = newLabelPlacer(size)
	labels.marks = n.project(size, fullRadius)
	for _, e := range n.Edges {
		labels.addBackground(segment{labels.marks[e.A].center, labels.marks[e.B].center})
	}
	if n.labelOrder != nil {
		// The limit on attempts keeps minor nodes from taking the labels.
		for _, i := range n.labelOrder[:min(len(n.labelOrder), 3*n.maxLabelCount)] {
			if len(labels.labels) < n.maxLabelCount {
				labels.placeLabel(n.Nodes[i].Label, labels.marks[i].center, longLeaderLengths)
			}
		}
		return labels, 0
	}
	var order []int
	for i, node := range n.Nodes {
		if node.Label != "" {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(labels.marks[j].radius, labels.marks[i].radius) })
	for _, isProminent := range []bool{true, false} {
		lengths := shortLeaderLengths
		if isProminent {
			lengths = longLeaderLengths
		}
		for _, i := range order {
			if n.Nodes[i].Prominent == isProminent && !labels.placeLabel(n.Nodes[i].Label, labels.marks[i].center, lengths) {
				omittedCount++
			}
		}
	}
	return labels, omittedCount
}

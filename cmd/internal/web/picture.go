package web

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/corank/corank/cmd/internal/browse"
	"github.com/corank/corank/cmd/internal/figure"
	"github.com/corank/corank/query/layout"
)

// mark is how one class of nodes or edges looks, on the page and in the SVG alike.
type mark struct {
	Label string `json:"label"`
	Color color  `json:"color"`
	// Width is an edge's, in points.
	Width float64 `json:"width,omitzero"`
}

type color figure.Color

func (c color) MarshalText() ([]byte, error) { return []byte(figure.Hex(figure.Color(c))), nil }

// legendStyle is a legend with only the classes that a drawing uses.
type legendStyle struct {
	Title string `json:"title"`
	Marks []mark `json:"marks"`
	// Of holds the index into Marks of each node or edge.
	Of []int `json:"of"`
}

// style is the look of a drawing.
type style struct {
	Nodes legendStyle `json:"nodes"`
	Edges legendStyle `json:"edges"`
	// Palette holds the color of each class, and then the neutral one.
	Palette []color `json:"palette"`
}

var (
	edgeWidths = [...]float64{0.9, 0.65, 0.5}
	// Edges beyond the last band differ from it in hue, since a paler grey would vanish.
	weakEdgeColor = color{R: 0xe6, G: 0xd7, B: 0xb4, A: 0xff}
)

func buildStyle(page *browse.Page) style {
	d := &page.Drawing
	var nodeMarks, edgeMarks []mark
	for class, label := range d.NodeLegend.Classes {
		nodeMarks = append(nodeMarks, mark{Label: label, Color: color(figure.Category(class))})
	}
	nodeMarks = append(nodeMarks, mark{Label: d.NodeLegend.Rest, Color: color(figure.Grey)})
	for class, label := range d.EdgeLegend.Classes {
		edgeMarks = append(edgeMarks, mark{label, color(figure.EdgeBands[class]), edgeWidths[class]})
	}
	edgeMarks = append(edgeMarks, mark{
		d.EdgeLegend.Rest, weakEdgeColor, edgeWidths[2],
	}, mark{"negative value", color(figure.Vermilion), edgeWidths[1]})

	getMarkIndex := func(class int, legend browse.Legend) int {
		if class == browse.Unclassed {
			return len(legend.Classes)
		}
		return class
	}
	nodes := make([]int, len(d.Nodes))
	edges := make([]int, len(d.Edges))
	for i, node := range d.Nodes {
		nodes[i] = getMarkIndex(node.Class, d.NodeLegend)
	}
	for i, edge := range d.Edges {
		edges[i] = getMarkIndex(edge.Class, d.EdgeLegend)
		if edge.Negative {
			edges[i] = len(edgeMarks) - 1
		}
	}
	var palette []color
	for class := range browse.MaxClasses {
		palette = append(palette, color(figure.Category(class)))
	}
	return style{
		Nodes:   newLegendStyle(d.NodeLegend.Title, nodeMarks, nodes),
		Edges:   newLegendStyle(d.EdgeLegend.Title, edgeMarks, edges),
		Palette: append(palette, color(figure.Grey)),
	}
}

func newLegendStyle(title string, marks []mark, markIndexes []int) legendStyle {
	k := legendStyle{Title: title, Of: markIndexes}
	used := slices.Compact(slices.Sorted(slices.Values(markIndexes)))
	for _, markIndex := range used {
		k.Marks = append(k.Marks, marks[markIndex])
	}
	for i, markIndex := range markIndexes {
		k.Of[i] = slices.Index(used, markIndex)
	}
	return k
}

func (k legendStyle) buildLegend(shape figure.Shape) figure.Legend {
	legend := figure.Legend{Title: k.Title}
	for _, mark := range k.Marks {
		legend.Keys = append(legend.Keys, figure.Key{Label: mark.Label, Color: figure.Color(mark.Color), Shape: shape})
	}
	return legend
}

// moveNodes applies each of moves, which is "index,x,y", to nodes, and then translates them to start at 0.
// It clamps a coordinate to within the layout's extent of the layout, which bounds the size of the figure.
func moveNodes(nodes []browse.Node, moves []string) error {
	extent := float32(10)
	for _, node := range nodes {
		extent = max(extent, node.X, node.Y)
	}
	for _, move := range moves {
		var index int
		var x, y float32
		_, err := fmt.Sscanf(move, "%d,%g,%g", &index, &x, &y)
		if err != nil || index < 0 || index >= len(nodes) || math.IsNaN(float64(x+y)) {
			return parameterError(fmt.Sprintf("move must be a node index in [0, %d), x and y; got %q", len(nodes), move))
		}
		nodes[index].X = max(-extent, min(x, 2*extent))
		nodes[index].Y = max(-extent, min(y, 2*extent))
	}
	var minX, minY float32
	for _, node := range nodes {
		minX = min(minX, node.X)
		minY = min(minY, node.Y)
	}
	for i := range nodes {
		nodes[i].X -= minX
		nodes[i].Y -= minY
	}
	return nil
}

// buildPicture returns a page's drawing for print.
func buildPicture(page *browse.Page) figure.Network {
	d := &page.Drawing
	style := buildStyle(page)
	caption := fmt.Sprintf("%s, at %s %v.", page.Subtitle, page.Slider.Label, page.Slider.Value)
	picture := figure.Network{
		Title: page.Title, Note: strings.Join(slices.Concat([]string{caption, d.Sizes}, page.Notes), " "),
		Legends: []figure.Legend{style.Nodes.buildLegend(figure.Disc), style.Edges.buildLegend(figure.Line)},
	}
	for i, node := range d.Nodes {
		picture.Nodes = append(picture.Nodes, figure.Node{
			At: layout.Point{X: float64(node.X), Y: float64(node.Y)}, Label: node.Label, Size: math.Sqrt(float64(node.Size)),
			Color: figure.Color(style.Nodes.Marks[style.Nodes.Of[i]].Color), Prominent: node.Marked,
		})
	}
	for i, edge := range d.Edges {
		mark := style.Edges.Marks[style.Edges.Of[i]]
		picture.Edges = append(picture.Edges, figure.Edge{
			A:     edge.A,
			B:     edge.B,
			Color: figure.Color(mark.Color),
			Width: mark.Width,
		})
	}
	return picture
}

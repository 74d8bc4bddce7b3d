package figure

import (
	"cmp"
	"math"
	"strings"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Shape is the form of a node, or of a mark in a legend.
type Shape int

// The shapes. Those from Line on are for legends alone.
const (
	Disc Shape = iota
	Diamond
	Square
	Triangle
	Line
	dashedLine
	patch
)

// Legend explains one kind of mark.
type Legend struct {
	Title string
	Keys  []Key
}

// Key is a row of a legend.
type Key struct {
	Label string
	Color Color
	Shape Shape
	// detail follows the label, and is never cut short.
	detail string
}

const (
	legendFont   = vg.Length(7.5)
	legendRow    = vg.Length(11)
	legendIndent = vg.Length(10)
	markWidth    = vg.Length(18)
	markRadius   = vg.Length(3.2)
	// cornerRadiusFactor is the distance from the center of a polygon to its corners, relative to its radius.
	cornerRadiusFactor = 1.25
)

var dashes = []vg.Length{3, 2}

func (k Key) formatText() string { return strings.TrimSpace(formatName(k.Label) + " " + k.detail) }

func measureLegends(legends []Legend) (size vg.Point) {
	style := newTextStyle(legendFont)
	for _, legend := range legends {
		if len(legend.Keys) == 0 {
			continue
		}
		size = vg.Point{X: max(size.X, legendIndent+style.Width(formatName(legend.Title))), Y: size.Y + 1.5*legendRow}
		for _, key := range legend.Keys {
			size = vg.Point{X: max(size.X, legendIndent+markWidth+style.Width(key.formatText())), Y: size.Y + legendRow}
		}
	}
	return size
}

func drawLegends(c draw.Canvas, legends []Legend, topLeft vg.Point) {
	style := withAlignment(newTextStyle(legendFont), text.XLeft, capitalCenter)
	at := topLeft.Add(vg.Point{X: legendIndent})
	for _, legend := range legends {
		if len(legend.Keys) == 0 {
			continue
		}
		c.FillText(style, at.Sub(vg.Point{Y: legendRow / 2}), formatName(legend.Title))
		at.Y -= legendRow
		for _, key := range legend.Keys {
			level := at.Y - legendRow/2
			drawMark(c, key.Shape, cmp.Or(key.Color, Grey), vg.Point{X: at.X + markWidth/2 - 2, Y: level}, markRadius)
			c.FillText(style, vg.Point{X: at.X + markWidth, Y: level}, key.formatText())
			at.Y -= legendRow
		}
		at.Y -= legendRow / 2
	}
}

func drawMark(c draw.Canvas, shape Shape, with Color, at vg.Point, radius vg.Length) {
	switch shape {
	case Line, dashedLine:
		style := draw.LineStyle{Color: with, Width: 1.2}
		if shape == dashedLine {
			style.Dashes = dashes
		}
		c.StrokeLine2(style, at.X-6, at.Y, at.X+6, at.Y)
	case patch:
		drawPatch(c, with, []vg.Point{at.Sub(vg.Point{X: 3}), at.Add(vg.Point{X: 3})}, radius)
	default:
		path := shape.buildPath(at, radius)
		fill(c, with, path)
		stroke(c, blend(with, Black, 0.55), min(0.4, radius/6), path)
	}
}

// buildPath returns a shape of about the area of a disc.
func (s Shape) buildPath(at vg.Point, radius vg.Length) (path vg.Path) {
	if s == Disc {
		path.Move(at.Add(vg.Point{X: radius}))
		path.Arc(at, radius, 0, 2*math.Pi)
		path.Close()
		return path
	}
	corners := make([]vg.Point, 4)
	start := math.Pi / 2
	switch s {
	case Square:
		start = math.Pi / 4
	case Triangle:
		corners = corners[:3]
	}
	for i := range corners {
		corners[i] = offsetPolar(at, cornerRadiusFactor*radius, start+2*math.Pi*float64(i)/float64(len(corners)))
	}
	path = newPolyline(corners...)
	path.Close()
	return path
}

func offsetPolar(center vg.Point, radius vg.Length, angle float64) vg.Point {
	sin, cos := math.Sincos(angle)
	return center.Add(vg.Point{X: vg.Length(cos), Y: vg.Length(sin)}.Scale(radius))
}

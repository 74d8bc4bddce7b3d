package figure

import (
	"math"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// circularSpan is the angle in radians that the leaves cover. The rest of the circle has the height axis.
const circularSpan = 2 * math.Pi * 0.95

// computeCircularSide returns the side of the smallest square in which drawCircular gives each leaf minLeafPitch.
func (d *dendrogram) computeCircularSide() vg.Length {
	return 2 * (minLeafPitch*vg.Length(len(d.leaves))/circularSpan + d.measureNames(minLeafPitch))
}

// drawCircular draws the tree with its root at the center of c, and its named leaves clockwise from the top.
func (d *dendrogram) drawCircular(c draw.Canvas, height axis) {
	const arcStep = 0.5 // in leaves
	center := c.Center()
	nameRadius := min(c.Size().X, c.Size().Y)/2 - d.measureNames(minLeafPitch)
	treeRadius := nameRadius - 2
	if d.colors != nil {
		treeRadius -= stripWidth + 2
	}
	getAngle := func(position float64) float64 {
		return math.Pi/2 - (2*math.Pi-circularSpan)/2 - circularSpan*position/float64(len(d.leaves))
	}
	getRadius := func(value float64) vg.Length { return treeRadius * vg.Length(1-value/height.high) }
	buildArc := func(radius vg.Length, from, to float64) (points []vg.Point) {
		stepCount := int(math.Abs(to-from)/arcStep) + 1
		for step := range stepCount + 1 {
			points = append(points, offsetPolar(center, radius, getAngle(from+(to-from)*float64(step)/float64(stepCount))))
		}
		return points
	}
	for parent, node := range d.tree {
		for _, child := range node.Children {
			end := offsetPolar(center, getRadius(d.heights[child]), getAngle(d.positions[child]))
			arc := buildArc(getRadius(d.heights[parent]), d.positions[parent], d.positions[child])
			stroke(c, textColor, 0.5, newPolyline(append(arc, end)...))
		}
	}
	d.drawStrip(c, func(from, to float64) vg.Path {
		return newPolyline(append(buildArc(treeRadius+2, from, to), buildArc(treeRadius+2+stripWidth, to, from)...)...)
	})
	for _, leaf := range d.leaves {
		angle := getAngle(d.positions[leaf])
		style := withAlignment(newTextStyle(minLeafPitch), text.XLeft, capitalCenter)
		style.Rotation = angle
		if math.Cos(angle) < 0 { // Text on the left half would be upside down.
			style.XAlign = text.XRight
			style.Rotation += math.Pi
		}
		c.FillText(style, offsetPolar(center, nameRadius, angle), d.formatLeafName(leaf))
	}
	stroke(c, secondaryTextColor, 0.4, newPolyline(center, center.Add(vg.Point{Y: treeRadius})))
	for _, tick := range height.Ticks(0, height.high) {
		at := center.Add(vg.Point{Y: getRadius(tick.Value)})
		stroke(c, secondaryTextColor, 0.4, newPolyline(at, at.Add(vg.Point{X: 2})))
		c.FillText(withAlignment(newTextStyle(labelFont), text.XLeft, capitalCenter), at.Add(vg.Point{X: 3}), tick.Label)
	}
}

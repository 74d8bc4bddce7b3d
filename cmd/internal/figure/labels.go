package figure

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const labelFont, labelLine, labelWidth, labelPadding vg.Length = 6.5, 7, 72, 0.5

// Minimum distances, in points.
const (
	// labelClearance separates a label from every mark but its own.
	labelClearance = 3
	// ambiguityMargin is how much farther than its own mark all others must be from a label without a leader.
	ambiguityMargin = 4
	// leaderClearance separates a leader from every mark but its own.
	leaderClearance = 0.9
	// labelGap separates a label or a leader from other labels and leaders.
	labelGap = 1.2
	// adjacentOffset separates a label without a leader from its mark.
	adjacentOffset = 1.2
)

// The lengths at which a leader is tried.
var (
	shortLeaderLengths = []vg.Length{6, 10}
	longLeaderLengths  = []vg.Length{6, 10, 15, 21, 28, 36, 46, 58, 72, 90}
)

// mark is a node of a network or a point of a chart.
type mark struct {
	center vg.Point
	radius vg.Length
	shape  Shape
	color  Color
}

// getExtent returns the radius of the smallest disc that contains m.
func (m mark) getExtent() vg.Length {
	if m.shape == Disc {
		return m.radius
	}
	return cornerRadiusFactor * m.radius
}

// label is a wrapped text that names a mark.
type label struct {
	lines []string
	box   vg.Rectangle
	mark  mark
	// leader, unless nil, runs from the extent of mark to box.
	leader *segment
}

// labelPlacer positions labels so that each names its mark unambiguously:
//   - A label overlaps no mark, label or leader.
//   - A label without a leader is nearer to its mark than to any other, both from its border and from its center.
//   - A leader touches no other mark, label or leader.
//
// Marks at one position count as one.
type labelPlacer struct {
	size   vg.Point
	marks  []mark
	labels []label
	// requiresLeaders gives every label a leader, for a background that has points of its own.
	requiresLeaders bool
	// isInked holds, for each square point in row-major order, whether the background covers it.
	isInked []bool
}

func newLabelPlacer(size vg.Point) *labelPlacer {
	return &labelPlacer{size: size, isInked: make([]bool, (int(size.X)+1)*(int(size.Y)+1))}
}

// addBackground records an edge or a dot, which labels avoid if they can.
func (l *labelPlacer) addBackground(line segment) {
	span := line.to.Sub(line.from)
	stepCount := max(1, computeLength(span))
	for step := vg.Length(0); step < stepCount; step++ {
		if p := line.from.Add(span.Scale(step / stepCount)); l.contains(newSquare(p, 0)) {
			l.isInked[int(p.Y)*(int(l.size.X)+1)+int(p.X)] = true
		}
	}
}

// countInkedCells returns the number of square points under box that the background covers.
func (l *labelPlacer) countInkedCells(box vg.Rectangle) (count int) {
	for y := int(box.Min.Y); y <= int(box.Max.Y); y++ {
		for _, isInked := range l.isInked[y*(int(l.size.X)+1):][int(box.Min.X) : int(box.Max.X)+1] {
			if isInked {
				count++
			}
		}
	}
	return count
}

func (l *labelPlacer) contains(box vg.Rectangle) bool {
	return box.Min.X >= 0 && box.Min.Y >= 0 && box.Max.X <= l.size.X && box.Max.Y <= l.size.Y
}

// wrapLabel breaks name into lines, and returns half their size.
func wrapLabel(name string) (lines []string, halfSize vg.Point) {
	lines = wrapText(newTextStyle(labelFont), formatName(name), labelWidth)
	for _, line := range lines {
		halfSize.X = max(halfSize.X, newTextStyle(labelFont).Width(line)/2+labelPadding)
		halfSize.Y += labelLine / 2
	}
	return lines, halfSize
}

// placeLabel labels the mark at center with name, and reports whether that is possible. It prefers
// no leader, then the first of leaderLengths, and among directions the one that hides the least background.
func (l *labelPlacer) placeLabel(name string, center vg.Point, leaderLengths []vg.Length) bool {
	lines, halfSize := wrapLabel(name)
	own, obstacles := l.findObstacles(center, slices.Max(leaderLengths)+2*computeLength(halfSize))
	offsets := leaderLengths
	if !l.requiresLeaders {
		offsets = slices.Concat([]vg.Length{adjacentOffset}, leaderLengths)
	}
	for _, offset := range offsets {
		// Longer leaders are tried in more directions, to pass between marks.
		directionCount := 12 * min(8, 1+int(offset/5))
		var best *label
		minCost := math.MaxInt
		for direction := range directionCount {
			candidate := newLabel(own, halfSize, offset, 2*math.Pi*float64(direction)/float64(directionCount))
			if !l.contains(candidate.box) || !obstacles.admit(candidate) {
				continue
			}
			if cost := l.countInkedCells(candidate.box); cost < minCost {
				best = new(candidate)
				minCost = cost
			}
		}
		if best != nil {
			best.lines = lines
			l.labels = append(l.labels, *best)
			return true
		}
	}
	return false
}

// newLabel returns a label without text, at offset from the extent of own in the direction of angle, in radians.
func newLabel(own mark, halfSize vg.Point, offset vg.Length, angle float64) label {
	anchor := offsetPolar(own.center, own.getExtent()+offset, angle)
	sin, cos := math.Sincos(angle)
	// The anchor is a corner of the box, or near an axis a point on its side.
	center := anchor.Add(vg.Point{
		X: halfSize.X * vg.Length(max(-1, min(1, 5*cos))),
		Y: halfSize.Y * vg.Length(max(-1, min(1, 3*sin))),
	})
	result := label{box: vg.Rectangle{Min: center.Sub(halfSize), Max: center.Add(halfSize)}, mark: own}
	if offset > adjacentOffset {
		result.leader = &segment{offsetPolar(own.center, own.getExtent(), angle), anchor}
	}
	return result
}

// obstacleSet holds the marks and labels that may conflict with the label of one mark.
type obstacleSet struct {
	marks  []mark
	labels []label
}

// findObstacles returns the topmost mark at center, and the obstacles to a label that ends within reach of it.
func (l *labelPlacer) findObstacles(center vg.Point, reach vg.Length) (own mark, obstacles obstacleSet) {
	const padding = 3 * cornerRadiusFactor * maxRadius // the extents of two marks, and the clearances
	for _, m := range l.marks {
		if m.center == center {
			own = m
		} else if computeLength(m.center.Sub(center)) < reach+padding {
			obstacles.marks = append(obstacles.marks, m)
		}
	}
	for _, other := range l.labels {
		if computeBoxDistance(other.box, center) < reach+padding ||
			other.leader != nil && other.leader.computeDistance(center) < reach+padding {
			obstacles.labels = append(obstacles.labels, other)
		}
	}
	return own, obstacles
}

// admit reports whether candidate meets the conditions of labelPlacer.
func (o obstacleSet) admit(candidate label) bool {
	ownDistance := computeBoxDistance(candidate.box, candidate.mark.center) - candidate.mark.getExtent()
	return ownDistance > 0 &&
		!slices.ContainsFunc(o.marks, func(m mark) bool { return candidate.conflictsWithMark(m, ownDistance) }) &&
		!slices.ContainsFunc(o.labels, candidate.conflictsWithLabel)
}

// conflictsWithMark reports whether l touches other, or could be read as its name.
// ownDistance is the distance from the box of l to the extent of its own mark.
func (l label) conflictsWithMark(other mark, ownDistance vg.Length) bool {
	distance := computeBoxDistance(l.box, other.center) - other.getExtent()
	if l.leader != nil {
		// A mark that is nearer than leaderClearance to the start of the leader need only stay untouched.
		clearance := max(0, min(leaderClearance, computeLength(l.leader.from.Sub(other.center))-other.getExtent()-1e-6))
		return distance < labelClearance || l.leader.computeDistance(other.center) <= other.getExtent()+clearance
	}
	center := computeCenter(l.box)
	return distance < ownDistance+ambiguityMargin ||
		computeLength(other.center.Sub(center)) <= computeLength(l.mark.center.Sub(center))
}

// conflictsWithLabel reports whether the box or the leader of l is within labelGap of those of other.
func (l label) conflictsWithLabel(other label) bool {
	return areOverlapping(expandBox(l.box, labelGap), other.box) ||
		other.leader != nil && other.leader.intersectsBox(expandBox(l.box, labelGap)) ||
		l.leader != nil && l.leader.intersectsBox(expandBox(other.box, labelGap)) ||
		l.leader != nil && other.leader != nil && l.leader.isWithin(*other.leader, labelGap)
}

// formatOmissionNote returns the note on omittedCount labels that had no position, or "" if there are none.
func (l *labelPlacer) formatOmissionNote(omittedCount int) string {
	if omittedCount == 0 {
		return ""
	}
	return fmt.Sprintf("Labels omitted to avoid overlap: %d of %d.", omittedCount, omittedCount+len(l.labels))
}

// draw draws the labels in c, whose lower left corner is the origin of l.
func (l *labelPlacer) draw(c draw.Canvas) {
	style := withAlignment(newTextStyle(labelFont), text.XCenter, capitalCenter)
	for _, label := range l.labels {
		if m := label.mark; label.leader != nil {
			// The white casing and the dashes distinguish a leader from the edges that it crosses.
			start := label.leader.from.Sub(m.center).Scale(m.radius / m.getExtent() * 0.6).Add(m.center)
			path := newPolyline(c.Min.Add(start), c.Min.Add(label.leader.to))
			stroke(c, white, 2*leaderClearance, path)
			c.SetLineStyle(draw.LineStyle{Color: Black, Width: 0.6, Dashes: []vg.Length{1.4, 0.9}})
			c.Stroke(path)
			outline := m.shape.buildPath(c.Min.Add(m.center), m.radius)
			fill(c, m.color, outline)
			stroke(c, Black, 0.8, outline)
		}
		box := label.box.Add(c.Min)
		fill(c, withOpacity(white, 0.8), box.Path())
		// Lines are aligned to the side that faces the mark, so that none ends far from it.
		x := computeCenter(box).X
		style.XAlign = text.XCenter
		if label.box.Min.X >= label.mark.center.X {
			x = box.Min.X + labelPadding
			style.XAlign = text.XLeft
		} else if label.box.Max.X <= label.mark.center.X {
			x = box.Max.X - labelPadding
			style.XAlign = text.XRight
		}
		for i, line := range label.lines {
			c.FillText(style, vg.Point{X: x, Y: box.Max.Y - labelLine*(vg.Length(i)+0.5)}, line)
		}
	}
}

package figure

import (
	"math"

	"gonum.org/v1/plot/vg"
)

// segment is the straight line between two points.
type segment struct{ from, to vg.Point }

func computeLength(p vg.Point) vg.Length { return vg.Length(math.Sqrt(float64(p.Dot(p)))) }

func computeCenter(box vg.Rectangle) vg.Point { return box.Min.Add(box.Max).Scale(0.5) }

// newSquare returns the square whose sides are at radius from center.
func newSquare(center vg.Point, radius vg.Length) vg.Rectangle {
	return expandBox(vg.Rectangle{Min: center, Max: center}, radius)
}

// expandBox returns box with each side moved outwards by padding.
func expandBox(box vg.Rectangle, padding vg.Length) vg.Rectangle {
	corner := vg.Point{X: padding, Y: padding}
	return vg.Rectangle{Min: box.Min.Sub(corner), Max: box.Max.Add(corner)}
}

func areOverlapping(a, b vg.Rectangle) bool {
	return a.Min.X < b.Max.X && b.Min.X < a.Max.X && a.Min.Y < b.Max.Y && b.Min.Y < a.Max.Y
}

// computeBoxDistance returns the distance from p to the nearest point of box, which is 0 inside it.
func computeBoxDistance(box vg.Rectangle, p vg.Point) vg.Length {
	return computeLength(vg.Point{X: max(box.Min.X-p.X, 0, p.X-box.Max.X), Y: max(box.Min.Y-p.Y, 0, p.Y-box.Max.Y)})
}

// computeDistance returns the distance from p to the nearest point of s.
func (s segment) computeDistance(p vg.Point) vg.Length {
	span := s.to.Sub(s.from)
	fraction := p.Sub(s.from).Dot(span) / max(span.Dot(span), 1e-12)
	return computeLength(p.Sub(s.from.Add(span.Scale(max(0, min(1, fraction))))))
}

// isLeftOf reports whether p lies strictly to the left of the directed line through s.
func (s segment) isLeftOf(p vg.Point) bool {
	span := s.to.Sub(s.from)
	offset := p.Sub(s.from)
	return span.X*offset.Y > span.Y*offset.X
}

// isWithin reports whether some point of s is nearer than distance to other.
func (s segment) isWithin(other segment, distance vg.Length) bool {
	if s.isLeftOf(other.from) != s.isLeftOf(other.to) && other.isLeftOf(s.from) != other.isLeftOf(s.to) {
		return true
	}
	return min(s.computeDistance(other.from), s.computeDistance(other.to),
		other.computeDistance(s.from), other.computeDistance(s.to)) < distance
}

// intersectsBox reports whether s enters box. The separating axes are X, Y and the normal of s.
func (s segment) intersectsBox(box vg.Rectangle) bool {
	bounds := vg.Rectangle{
		Min: vg.Point{X: min(s.from.X, s.to.X), Y: min(s.from.Y, s.to.Y)},
		Max: vg.Point{X: max(s.from.X, s.to.X), Y: max(s.from.Y, s.to.Y)},
	}
	if !areOverlapping(bounds, box) {
		return false
	}
	side := s.isLeftOf(box.Min)
	return s.isLeftOf(box.Max) != side || s.isLeftOf(vg.Point{X: box.Min.X, Y: box.Max.Y}) != side ||
		s.isLeftOf(vg.Point{X: box.Max.X, Y: box.Min.Y}) != side
}

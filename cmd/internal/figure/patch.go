package figure

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// drawPatch fills and outlines the convex hull of points, expanded by padding.
func drawPatch(c draw.Canvas, with Color, points []vg.Point, padding vg.Length) {
	const steps = 24
	var rim []vg.Point
	for _, p := range computeConvexHull(points) {
		for i := range steps {
			rim = append(rim, offsetPolar(p, padding, 2*math.Pi*float64(i)/steps))
		}
	}
	path := newPolyline(computeConvexHull(rim)...)
	path.Close()
	fill(c, withOpacity(with, 0.1), path)
	stroke(c, withOpacity(with, 0.7), 0.5, path)
}

// computeConvexHull returns the corners of the convex hull, by Andrew's monotone chain.
func computeConvexHull(points []vg.Point) (corners []vg.Point) {
	if len(points) < 3 {
		return points
	}
	points = slices.SortedFunc(slices.Values(points), func(p, q vg.Point) int {
		return cmp.Or(cmp.Compare(p.X, q.X), cmp.Compare(p.Y, q.Y))
	})
	for range 2 {
		start := len(corners)
		for _, p := range points {
			for n := len(corners); n >= start+2; n-- {
				if a, b := corners[n-1].Sub(corners[n-2]), p.Sub(corners[n-2]); a.X*b.Y > a.Y*b.X {
					break
				}
				corners = corners[:n-1]
			}
			corners = append(corners, p)
		}
		corners = corners[:len(corners)-1]
		slices.Reverse(points)
	}
	return corners
}

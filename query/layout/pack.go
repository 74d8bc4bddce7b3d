package layout

import (
	"math"
	"slices"
)

// componentGap is the minimum distance between two components.
const componentGap = 2

// packComponents moves components side by side. Of several widths, it takes the one whose
// packing fits the smallest frame of the given aspect.
func packComponents(components []*component, aspect float64) {
	sizes := make([]Point, len(components))
	area, maxWidth := 0.0, 0.0
	for i, c := range components {
		corner := computeExtent(c.points)
		sizes[i] = Point{math.Ceil(corner.X + componentGap), math.Ceil(corner.Y + componentGap)}
		area = area + sizes[i].X*sizes[i].Y
		maxWidth = max(maxWidth, sizes[i].X)
	}
	var best []Point
	minFrameWidth := math.Inf(1)
	for _, widthFactor := range []float64{0.9, 1, 1.1, 1.2, 1.35, 1.5} {
		corners, size := packBoxes(sizes, int(max(maxWidth, widthFactor*math.Sqrt(area*aspect))))
		if frame := max(size.X, size.Y*aspect); frame < minFrameWidth {
			best = corners
			minFrameWidth = frame
		}
	}
	for i, c := range components {
		for j, p := range c.points {
			c.points[j] = p.addScaled(1, best[i].X, best[i].Y)
		}
	}
}

// packBoxes places boxes of integer sizes in a bin of the given width by the skyline
// heuristic. It returns their corners and the extent of the packing.
func packBoxes(sizes []Point, width int) (corners []Point, extent Point) {
	skyline := make([]float64, width)
	for _, size := range sizes {
		w := int(size.X)
		corner := Point{Y: math.Inf(1)}
		for x := range width - w + 1 {
			if skyline[x] < corner.Y {
				if y := slices.Max(skyline[x : x+w]); y < corner.Y {
					corner = Point{float64(x), y}
				}
			}
		}
		for x := range w {
			skyline[int(corner.X)+x] = corner.Y + size.Y
		}
		corners = append(corners, corner)
		extent = Point{max(extent.X, corner.X+size.X), max(extent.Y, corner.Y+size.Y)}
	}
	return corners, extent
}

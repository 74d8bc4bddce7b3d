package figure

import (
	"math"
	"slices"
)

// generateDistinctColors returns count colours, none of which is grey or white. The first are Categories. Each further
// one is the point of an RGB grid that is farthest from those before it. They repeat only after some 3,500.
func generateDistinctColors(count int) []Color {
	const gridStep, minChroma = 17, 51
	var candidates []Color
	for index := range 16 * 16 * 16 {
		c := Color{R: uint8(index>>8) * gridStep, G: uint8(index>>4&15) * gridStep, B: uint8(index&15) * gridStep, A: 255}
		if max(c.R, c.G, c.B)-min(c.R, c.G, c.B) >= minChroma {
			candidates = append(candidates, c)
		}
	}
	// nearestDistances holds each candidate's distance from the nearest colour in use.
	nearestDistances := slices.Repeat([]float64{math.Inf(1)}, len(candidates))
	markUsed := func(used Color) {
		for i, candidate := range candidates {
			nearestDistances[i] = min(nearestDistances[i], computeColorDistance(used, candidate))
		}
	}
	colors := slices.Clone(Categories[:])
	for _, used := range append([]Color{Grey, white}, colors...) {
		markUsed(used)
	}
	for len(colors) < min(count, len(candidates)) {
		next := candidates[slices.Index(nearestDistances, slices.Max(nearestDistances))]
		markUsed(next)
		colors = append(colors, next)
	}
	return slices.Repeat(colors, 1+count/len(colors))[:count]
}

// computeColorDistance returns a squared distance in RGB, weighted to approximate the perceived difference.
func computeColorDistance(a, b Color) float64 {
	red := int(a.R) - int(b.R)
	green := int(a.G) - int(b.G)
	blue := int(a.B) - int(b.B)
	return float64(3*red*red + 4*green*green + 2*blue*blue)
}

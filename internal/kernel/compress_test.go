package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestCompressionRoundsToQuantum(t *testing.T) {
	rowOffsets := []int{3, 200, 70}
	forEachSet(t, func(t *testing.T, set *Set, random *rand.Rand) {
		for _, quantum := range []int32{1, 6, 2311, 1 << 23} {
			sums := make([]Sums, len(rowOffsets))
			for i := range len(sums) * PanelWidth {
				sums[i/PanelWidth][i%PanelWidth] = int32((2*random.Float64() - 1) * 140 * float64(quantum))
			}
			products := make([]int8, 300)
			expected := slices.Clone(products)
			set.Compression.Compress(&products[0], rowOffsets, &sums[0], 1/float32(quantum))
			compressGo(&expected[0], rowOffsets, &sums[0], 1/float32(quantum))
			if !slices.Equal(products, expected) {
				t.Fatalf("quantum %d: actual %v, expected %v", quantum, products, expected)
			}
			expanded := make([]Sums, len(sums))
			set.Compression.Expand(&products[0], rowOffsets, &expanded[0], quantum)
			for r := range sums {
				for c, sum := range sums[r] {
					saturated := min(max(sum, math.MinInt8*quantum), math.MaxInt8*quantum)
					if math.Abs(float64(expanded[r][c]-saturated)) > 0.5001*float64(quantum) {
						t.Fatalf("quantum %d: %d was expanded to %d", quantum, sum, expanded[r][c])
					}
				}
			}
		}
	})
}

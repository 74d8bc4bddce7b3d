package selection

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/corank/corank/internal/radix"
)

// RowRanker ranks exact values by the tie rule. It reuses its buffers between calls.
type RowRanker struct {
	Absolute, TiesMin bool

	tieWidth         float64 // 0 selects TieWidth
	keys, sortBuffer []uint64
	sortedKeys       []float64
	ranks            []int32
}

// Rank returns the rank of each of values, which are in [-1, 1]: 1 for the highest sort key,
// and 0 for NaN. The result is valid until the next call.
func (r *RowRanker) Rank(values []float64) []int32 {
	n := len(values)
	r.ranks = slices.Grow(r.ranks[:0], n)[:n]
	r.sortBuffer = slices.Grow(r.sortBuffer[:0], n)[:n]
	clear(r.ranks)
	sortKey := func(i uint64) float64 {
		if r.Absolute {
			return math.Abs(values[i])
		}
		return values[i]
	}
	indexBits := bits.Len(uint(n))
	order := r.keys[:0]
	for i, value := range values {
		if !math.IsNaN(value) {
			order = append(order, uint64(keyToDistance(sortKey(uint64(i))))<<indexBits|uint64(i))
		}
	}
	radix.Order(order, r.sortBuffer, indexBits, func(i, j uint64) int { return cmp.Compare(sortKey(j), sortKey(i)) })
	sorted := r.sortedKeys[:0]
	for _, i := range order {
		sorted = append(sorted, sortKey(i))
	}
	r.keys = order
	r.sortedKeys = sorted
	betterCount := 0
	width := cmp.Or(r.tieWidth, TieWidth)
	for index, i := range order {
		if r.TiesMin {
			for sorted[betterCount] > sorted[index]+width {
				betterCount++
			}
			r.ranks[i] = int32(betterCount + 1)
			continue
		}
		for betterCount < len(sorted) && sorted[betterCount] >= sorted[index]-width {
			betterCount++
		}
		r.ranks[i] = int32(betterCount)
	}
	return r.ranks
}

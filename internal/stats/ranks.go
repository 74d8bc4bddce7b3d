package stats

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/corank/corank/internal/radix"
)

// Ranker computes average ranks, reusing its memory. Its zero value is ready.
type Ranker struct{ keys, sortBuffer []uint64 }

// Rank replaces each of values, which must not be NaN, by its 1-based rank in ascending order.
// Tied values get the mean of their ranks.
func (r *Ranker) Rank(values []float64) {
	n := len(values)
	r.keys = slices.Grow(r.keys[:0], n)[:n]
	r.sortBuffer = slices.Grow(r.sortBuffer[:0], n)[:n]
	indexBits := bits.Len(uint(n))
	for i, value := range values {
		r.keys[i] = radix.Float64Key(value)>>indexBits<<indexBits | uint64(i)
	}
	radix.Order(r.keys, r.sortBuffer, indexBits, func(i, j uint64) int { return cmp.Compare(values[i], values[j]) })
	for from, to := 0, 0; from < n; from = to {
		for to = from + 1; to < n && values[r.keys[to]] == values[r.keys[from]]; {
			to++
		}
		for _, i := range r.keys[from:to] {
			values[i] = float64(from+1+to) / 2
		}
	}
}

package stats_test

import (
	"math"
	"slices"
	"testing"

	"github.com/corank/corank/internal/stats"
)

func TestHistogram(t *testing.T) {
	h := stats.NewHistogram(-1, 1, 4)
	for _, value := range []float64{-1, -0.5, -0.1, 0.5, 1, 1.1, math.NaN()} {
		h.Add(value)
	}
	if !slices.Equal(h.Counts, []int64{1, 2, 0, 2}) || h.Total() != 5 || h.BinStart(3) != 0.5 {
		t.Errorf("actual %+v", h)
	}
}

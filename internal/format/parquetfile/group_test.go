package parquetfile

import (
	"math"
	"slices"
	"testing"
)

func TestConvertCountsAcceptsOnlyIntegersBelowLimit(t *testing.T) {
	const limit = 1 << 23
	counts := make([]int32, 3)
	minCount, maxCount := convertCounts(counts, []float32{7, 0, limit - 1}, limit)
	if expected := []int32{7, 0, limit - 1}; !slices.Equal(counts, expected) || minCount != 0 || maxCount != limit-1 {
		t.Errorf("got %v in [%d, %d], expected %v", counts, minCount, maxCount, expected)
	}
	for _, value := range []float64{-1, -0.25, math.Copysign(0, -1), 1e-40, 0.5, 2.25, limit, -limit, 1e30, math.Inf(1), math.NaN()} {
		if _, maxCount := convertCounts(counts, []float32{1, float32(value)}, limit); maxCount >= 0 {
			t.Errorf("%v was accepted as a count", value)
		}
	}
}

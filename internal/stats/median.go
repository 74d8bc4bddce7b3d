package stats

import (
	"math"

	"github.com/corank/corank/internal/numeric"
)

// Median returns the middle of values, or the mean of the middle two. values must not contain
// NaN, and buffer must be twice as long.
func Median(values, buffer []float64) float64 {
	k := len(values)/2 + 1
	lower := SelectKthLargest(values, k, buffer)
	if len(values)%2 == 1 {
		return lower
	}
	above, upper := 0, math.Inf(1)
	for _, value := range values {
		buffer[above] = value
		above += numeric.BoolToInt(value > lower)
	}
	if above < k-1 {
		return lower
	}
	for _, value := range buffer[:above] {
		if value < upper {
			upper = value
		}
	}
	return float64(lower/2) + float64(upper/2)
}

// SelectKthLargest returns the k-th largest of values; k is 1-based. values must not contain NaN, and
// buffer must be twice as long.
func SelectKthLargest[T float32 | float64](values []T, k int, buffer []T) T {
	out := buffer[:len(values)]
	other := buffer[len(values):]
	for {
		// A pivot just beyond the k-th position of a small sorted sample discards most of the
		// values.
		var sample [16]T
		for i := range sample {
			value := values[i*len(values)/len(sample)]
			index := i
			for ; index > 0 && sample[index-1] < value; index-- {
				sample[index] = sample[index-1]
			}
			sample[index] = value
		}
		pivot := sample[min(len(sample)-1, k*len(sample)/len(values)+numeric.BoolToInt(2*k < len(values)))]
		retainedCount := 0
		for _, value := range values {
			out[retainedCount] = value
			retainedCount += numeric.BoolToInt(value > pivot)
		}
		if retainedCount < k {
			retainedCount = 0
			for _, value := range values {
				out[retainedCount] = value
				retainedCount += numeric.BoolToInt(value < pivot)
			}
			k -= len(values) - retainedCount
			if k <= 0 {
				return pivot
			}
		}
		values, out, other = out[:retainedCount], other, out
	}
}

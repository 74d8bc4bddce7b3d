package radix

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSortMatchesSlicesSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	shapes := []func() uint64{
		random.Uint64,
		func() uint64 { return 7 },
		func() uint64 { return random.Uint64N(5) },
		func() uint64 { return random.Uint64() >> random.IntN(64) },
		func() uint64 { return random.Uint64N(3)<<62 | random.Uint64N(3)<<30 | random.Uint64N(99) },
	}
	for s, shape := range shapes {
		for _, n := range []int{0, 1, 2, 48, 49, 300, 5000, 100000} {
			keys := make([]uint64, n)
			for i := range keys {
				keys[i] = shape()
			}
			expected := slices.Sorted(slices.Values(keys))
			Sort(keys, make([]uint64, n))
			if !slices.Equal(keys, expected) {
				t.Fatalf("shape %d, %d keys: out of order", s, n)
			}
		}
	}
}

func TestFloat64KeyPreservesOrder(t *testing.T) {
	values := []float64{math.Inf(-1), -2, -1e-30, math.Copysign(0, -1), 0, 1e-30, 1, math.Inf(1)}
	for _, a := range values {
		for _, b := range values {
			expected := cmp.Compare(a, b)
			if cmp.Compare(Float64Key(a), Float64Key(b)) != expected {
				t.Errorf("the keys of %v and %v are out of order", a, b)
			}
		}
	}
}

func TestSortFloat64sEqualsStandardSort(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, length := range []int{0, 1, 30, 5000} {
		actual := make([]float64, length)
		for i := range actual {
			actual[i] = []float64{random.NormFloat64(), float64(random.IntN(3)), math.Inf(-1), -1e-320}[random.IntN(4)]
		}
		expected := slices.Sorted(slices.Values(actual))
		SortFloat64s(actual, make([]float64, length+1))
		if !slices.Equal(actual, expected) {
			t.Errorf("%d values: got %v, expected %v", length, actual, expected)
		}
	}
}

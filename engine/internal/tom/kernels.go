package tom

import (
	"math"

	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/numeric"
)

const (
	// vectorWidth is the multiple of values that a kernel takes.
	vectorWidth = 16
	// Adjacencies below minAdjacency are set to 0. They are negligible, and their products would
	// be slow subnormal numbers.
	minAdjacency = 1e-15
	signBit      = 1 << 63
)

// kernels holds the inner loops of one instruction set. Each gives the same bits as its portable version.
type kernels struct {
	raiseToPower func(correlations []float64, power int, shift, scale float64, signMask uint64)
	addNextPower func(sums []int64, powers, factors []float64) int64
}

func selectKernels(set *kernel.Set) kernels {
	if accelerated, ok := acceleratedKernels[set.Name]; ok {
		return accelerated
	}
	return kernels{raiseToPowerPortable, addNextPowerPortable}
}

// raiseToPowerPortable replaces each r of correlations by |(r + shift)·scale|^power, with the bits of r that
// signMask selects. NaN and magnitudes below minAdjacency become 0. power is positive.
func raiseToPowerPortable(correlations []float64, power int, shift, scale float64, signMask uint64) {
	// A branch on the magnitude would be unpredictable.
	finish := func(a, r float64) float64 {
		a = math.Abs(a)
		return math.Float64frombits((math.Float64bits(a) | math.Float64bits(r)&signMask) & -uint64(numeric.BoolToInt(a >= minAdjacency)))
	}
	for ; len(correlations) > 0; correlations = correlations[4:] {
		r := (*[4]float64)(correlations)
		b0, b1, b2, b3 := (r[0]+shift)*scale, (r[1]+shift)*scale, (r[2]+shift)*scale, (r[3]+shift)*scale
		a0, a1, a2, a3 := 1.0, 1.0, 1.0, 1.0
		for remaining := power; remaining > 0; remaining >>= 1 {
			if remaining&1 == 1 {
				a0, a1, a2, a3 = a0*b0, a1*b1, a2*b2, a3*b3
			}
			b0, b1, b2, b3 = b0*b0, b1*b1, b2*b2, b3*b3
		}
		*r = [4]float64{finish(a0, r[0]), finish(a1, r[1]), finish(a2, r[2]), finish(a3, r[3])}
	}
}

// addNextPowerPortable multiplies powers by factors, and adds the nearest integer of each product, which
// must be in [0, 2^51], to its element of sums. It returns the sum of those integers.
func addNextPowerPortable(sums []int64, powers, factors []float64) (total int64) {
	for i, factor := range factors {
		powers[i] = float64(powers[i] * factor)
		units := int64(math.RoundToEven(powers[i]))
		sums[i] += units
		total += units
	}
	return total
}

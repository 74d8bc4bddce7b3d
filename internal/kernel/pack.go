package kernel

import "slices"

const (
	// RotationSize is the number of samples in one Walsh-Hadamard transform.
	RotationSize = 64
	// DitherBits is the number of fractional bits of a dither offset.
	DitherBits = 16
	// MaxQuantizeGroups is the number of groups over which the 32-bit sums of Quantize cannot overflow.
	MaxQuantizeGroups = 256
)

// DitherGroup holds the dither offsets of four samples, in units of 2^-DitherBits levels.
type DitherGroup struct{ Row, Column [groupLength]int16 }

// Packing holds the loops that convert a float64 row to its coarse and limb forms.
type Packing struct {
	// findRange returns the extremes of x, whose length is a positive multiple of 4.
	findRange func(x []float64) (low, high float64)
	// applyAffine is ApplyAffine for a multiple of 4 values. It returns the sums of the values at each index mod 4.
	applyAffine func(x []float64, scale, shift float64) (s0, s1, s2, s3 float64)
	// Rotate multiplies x by signs, and applies the Walsh-Hadamard transform.
	Rotate func(x, signs *[RotationSize]float64)
	// Quantize rounds x·factor to an integer, and then to a level under each of the two dithers. It
	// writes level + levelOffset to rowLevels and columnLevels. It returns the product of the row
	// levels with the column dither, and that of the column levels with the row dither.
	Quantize func(rowLevels, columnLevels *byte, x *float64, dither []DitherGroup, factor float64, levelOffset uint8) (rowSum, columnSum int64)
	// MaxLaneSquares returns the largest sum of squares of a lane of x. len(x) is a multiple of 2·LaneCount.
	MaxLaneSquares func(x []float64) float64
	// packLimbs and unpackLimbs implement the methods of Set.
	packLimbs, unpackLimbs func(limbs *int16, remainders *int32, x []float64, layout *limbLayout, factor float64)
}

var portablePacking = Packing{findRangeGo, applyAffineGo, rotateGo, quantizeGo, maxLaneSquaresGo, packLimbsGo, unpackLimbsGo}

// fastest is the set of the functions that take none.
var fastest = Available()[0]

// FindRange returns the minimum and the maximum of x, which is not empty and contains no NaN.
func FindRange(x []float64) (low, high float64) {
	if len(x) < 4 {
		return slices.Min(x), slices.Max(x)
	}
	low, high = fastest.Packing.findRange(x[:len(x)&^3])
	tailLow, tailHigh := fastest.Packing.findRange(x[len(x)-4:])
	return min(low, tailLow), max(high, tailHigh)
}

// ApplyAffine replaces each value of x by value·scale + shift, and returns the sum of the results.
func ApplyAffine(x []float64, scale, shift float64) float64 {
	s0, s1, s2, s3 := fastest.Packing.applyAffine(x[:len(x)&^3], scale, shift)
	tail := x[len(x)&^3:]
	for i := range tail {
		tail[i] = float64(tail[i]*scale) + shift
		s0 += tail[i]
	}
	return (s0 + s1) + (s2 + s3)
}

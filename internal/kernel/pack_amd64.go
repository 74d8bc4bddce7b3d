package kernel

var packingAVX2 = Packing{findRangeAVX2, applyAffineAVX2, rotateAVX2, quantizeAVX2, maxLaneSquaresAVX2, packLimbsAVX2, unpackLimbsAVX2}

//go:noescape
func findRangeAVX2(x []float64) (low, high float64)

//go:noescape
func applyAffineAVX2(x []float64, scale, shift float64) (s0, s1, s2, s3 float64)

//go:noescape
func rotateAVX2(x, signs *[RotationSize]float64)

//go:noescape
func quantizeAVX2(
	rowLevels, columnLevels *byte,
	x *float64,
	dither []DitherGroup,
	factor float64,
	levelOffset uint8,
) (rowSum, columnSum int64)

//go:noescape
func maxLaneSquaresAVX2(x []float64) float64

//go:noescape
func packLimbsAVX2(limbs *int16, remainders *int32, x []float64, layout *limbLayout, factor float64)

//go:noescape
func unpackLimbsAVX2(limbs *int16, remainders *int32, x []float64, layout *limbLayout, factor float64)

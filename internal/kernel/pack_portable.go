package kernel

import (
	"math"
	"slices"
	"unsafe"
)

// Go may fuse a product with a sum on some processors, unless the product is converted: hence float64(a*b).

func findRangeGo(x []float64) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, value := range x {
		if value < low {
			low = value
		}
		if value > high {
			high = value
		}
	}
	return low, high
}

func applyAffineGo(x []float64, scale, shift float64) (s0, s1, s2, s3 float64) {
	for ; len(x) >= 4; x = x[4:] {
		x[0] = float64(x[0]*scale) + shift
		x[1] = float64(x[1]*scale) + shift
		x[2] = float64(x[2]*scale) + shift
		x[3] = float64(x[3]*scale) + shift
		s0 += x[0]
		s1 += x[1]
		s2 += x[2]
		s3 += x[3]
	}
	return s0, s1, s2, s3
}

func rotateGo(x, signs *[RotationSize]float64) {
	for i := 0; i < RotationSize; i += 8 {
		v := (*[8]float64)(x[i:])
		s := (*[8]float64)(signs[i:])
		a, b, c, d := butterflies(v[0]*s[0], v[1]*s[1], v[2]*s[2], v[3]*s[3])
		e, f, g, h := butterflies(v[4]*s[4], v[5]*s[5], v[6]*s[6], v[7]*s[7])
		v[0] = a + e
		v[1] = b + f
		v[2] = c + g
		v[3] = d + h
		v[4] = a - e
		v[5] = b - f
		v[6] = c - g
		v[7] = d - h
	}
	for i := range 8 {
		a, b, c, d := butterflies(x[i], x[i+8], x[i+16], x[i+24])
		e, f, g, h := butterflies(x[i+32], x[i+40], x[i+48], x[i+56])
		x[i] = a + e
		x[i+8] = b + f
		x[i+16] = c + g
		x[i+24] = d + h
		x[i+32] = a - e
		x[i+40] = b - f
		x[i+48] = c - g
		x[i+56] = d - h
	}
}

func butterflies(a, b, c, d float64) (float64, float64, float64, float64) {
	a, b, c, d = a+b, a-b, c+d, c-d
	return a + c, b + d, a - c, b - d
}

func quantizeGo(
	rowLevels, columnLevels *byte,
	x *float64,
	dither []DitherGroup,
	factor float64,
	levelOffset uint8,
) (rowSum, columnSum int64) {
	sampleCount := groupLength * len(dither)
	rowBytes := unsafe.Slice(rowLevels, sampleCount)
	columnBytes := unsafe.Slice(columnLevels, sampleCount)
	for s, value := range unsafe.Slice(x, sampleCount) {
		fixed := int64(RoundToInt(float64(value*factor))) + 1<<(DitherBits-1)
		rowOffset := int64(dither[s/groupLength].Row[s%groupLength])
		columnOffset := int64(dither[s/groupLength].Column[s%groupLength])
		rowLevel := (fixed + rowOffset) >> DitherBits
		columnLevel := (fixed + columnOffset) >> DitherBits
		rowBytes[s] = byte(rowLevel) + levelOffset
		columnBytes[s] = byte(columnLevel) + levelOffset
		rowSum += rowLevel * columnOffset
		columnSum += columnLevel * rowOffset
	}
	return rowSum, columnSum
}

func maxLaneSquaresGo(x []float64) float64 {
	var squares [LaneCount]float64
	for ; len(x) >= 2*LaneCount; x = x[2*LaneCount:] {
		v := (*[2 * LaneCount]float64)(x)
		for lane := range squares {
			squares[lane] += float64(v[2*lane]*v[2*lane]) + float64(v[2*lane+1]*v[2*lane+1])
		}
	}
	return slices.Max(squares[:])
}

func packLimbsGo(limbs *int16, remainders *int32, x []float64, layout *limbLayout, scale float64) {
	for run := range len(x) / limbRun {
		highs, lows := layout.locateRun(limbs, run)
		runRemainders := (*[limbRun]int32)(unsafe.Slice(remainders, len(x))[run*limbRun:])
		for i, value := range (*[limbRun]float64)(x[run*limbRun:]) {
			scaled := float64(value * scale)
			fixed := RoundToInt(scaled)
			high := (fixed + 1<<(LimbBits-1)) >> LimbBits
			highs[i] = int16(high)
			lows[i] = int16(fixed - high<<LimbBits)
			runRemainders[i] = RoundToInt((scaled - float64(fixed)) * remainderScale)
		}
	}
}

func unpackLimbsGo(limbs *int16, remainders *int32, x []float64, layout *limbLayout, unit float64) {
	for run := range len(x) / limbRun {
		highs, lows := layout.locateRun(limbs, run)
		values := (*[limbRun]float64)(x[run*limbRun:])
		for i, remainder := range (*[limbRun]int32)(unsafe.Slice(remainders, len(x))[run*limbRun:]) {
			fixed := int32(highs[i])<<LimbBits + int32(lows[i])
			values[i] = (float64(fixed) + float64(remainder)/remainderScale) * unit
		}
	}
}

package preprocess

import "math"

// compactObserved moves the values that are not missing to the front, and returns them.
func compactObserved(values []float64) []float64 {
	n := 0
	for _, value := range values {
		if !math.IsNaN(value) {
			values[n] = value
			n++
		}
	}
	return values[:n]
}

// interpolate returns values[index], interpolated linearly if index is fractional.
func interpolate(values []float64, index float64) float64 {
	below := min(int(index), len(values)-1)
	fraction := index - float64(below)
	if fraction == 0 || below+1 == len(values) || values[below] == values[below+1] {
		return values[below]
	}
	return float64((1-fraction)*values[below]) + float64(fraction*values[below+1])
}

// computeQuantile returns the quantile p of sorted, by R's default definition (type 7).
func computeQuantile(sorted []float64, p float64) float64 {
	return interpolate(sorted, float64(float64(len(sorted)-1)*p))
}

// computeMoments returns the mean, the sample variance and the number n of the values that are not
// NaN. For equal values the mean is exact and the variance is 0.
func computeMoments(values []float64) (mean, variance float64, n int) {
	var origin, sum, squares float64
	for _, value := range values {
		if math.IsNaN(value) {
			continue
		}
		n++
		if n == 1 {
			origin = value
		}
		sum += value - origin
	}
	mean = origin + sum/float64(max(n, 1))
	for _, value := range values {
		if !math.IsNaN(value) {
			squares += float64((value - mean) * (value - mean))
		}
	}
	return mean, squares / float64(max(n-1, 1)), n
}

// log2 is within 0.55 of a unit in the last place, as C libraries are, where
// math.Log2 can be off by many near 1. TMM's trimming depends on which ratios
// have equal logarithms.
func log2(x float64) float64 {
	const (
		minNormal = 0x1p-1022
		scaleHigh = 0x1.71547652b82fep+1 // 2/ln 2, rounded
		scaleLow  = 2/math.Ln2 - scaleHigh
		rootHalf  = 0x3fe6a09e667f3bcd // the bits of √½
	)
	if !(x >= minNormal && isFinite(x)) {
		return math.Log2(x)
	}
	// With x = 2^k · f and s = (f−1)/(f+1), ln f = 2(s + s³/3 + s⁵/5 + …). The first term is carried in two parts.
	k := int64(math.Float64bits(x)-rootHalf) >> 52
	f := math.Float64frombits(math.Float64bits(x) - uint64(k)<<52)
	sum := f + 1
	inverse := 1 / sum
	s := float64((f - 1) * inverse)
	sLow := float64(math.FMA(-s, f-(sum-1), math.FMA(-s, sum, f-1)) * inverse)
	z := float64(s * s)
	z2 := float64(z * z)
	even := math.FMA(math.FMA(math.FMA(math.FMA(math.FMA(z2, 1./23, 1./19), z2, 1./15), z2, 1./11), z2, 1./7), z2, 1./3)
	odd := math.FMA(math.FMA(math.FMA(math.FMA(z2, 1./21, 1./17), z2, 1./13), z2, 1./9), z2, 1./5)
	rest := math.FMA(s*z, math.FMA(odd, z, even), math.FMA(sLow, z, sLow))
	high := float64(s * scaleHigh)
	low := math.FMA(rest, scaleHigh, math.FMA(s, scaleLow, math.FMA(s, scaleHigh, -high)))
	total := float64(k) + high
	return total + ((float64(k) - total + high) + low)
}

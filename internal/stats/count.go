package stats

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// minRelativeExcess is the excess of a variance over its mean, relative to the mean, below which a count is Poisson.
const minRelativeExcess = 1e-6

// CountTail returns P(X ≥ count) for a negative binomial X with the given mean
// and variance, or for a Poisson X if the variance does not exceed the mean.
func CountTail(count int64, mean, variance float64) float64 {
	switch excess := variance - mean; {
	case count <= 0:
		return 1
	case excess <= minRelativeExcess*mean:
		return mathext.GammaIncReg(float64(count), mean)
	default:
		return mathext.RegIncBeta(float64(count), mean*mean/excess, excess/variance)
	}
}

// LogCountTail returns the natural logarithm of CountTail. Where that would underflow, it
// returns a tight upper bound: a geometric series in the largest ratio of consecutive probabilities.
func LogCountTail(count int64, mean, variance float64) float64 {
	const minDirectTail = 1e-250
	if tail := CountTail(count, mean, variance); tail > minDirectTail {
		return math.Log(tail)
	}
	k := float64(count)
	excess := variance - mean
	if excess <= minRelativeExcess*mean {
		return k*math.Log(mean) - mean - computeLogGamma(k+1) - math.Log1p(-mean/(k+1))
	}
	size := mean * mean / excess
	odds := excess / variance
	logCoefficient := computeLogGamma(k+size) - computeLogGamma(size) - computeLogGamma(k+1)
	maxRatio := odds * max(1, (k+size)/(k+1))
	return logCoefficient + size*math.Log1p(-odds) + k*math.Log(odds) - math.Log1p(-maxRatio)
}

// computeLogGamma returns ln Γ(x) for x > 0.
func computeLogGamma(x float64) float64 {
	value, _ := math.Lgamma(x)
	return value
}

package stats

import (
	"cmp"
	"math"
	"slices"
)

// DefaultFDR is the default false discovery rate of every test.
const DefaultFDR = 0.05

// IsSignificant reports whether q is below fdr. Small counts can give a q of exactly fdr, which
// a margin keeps from depending on rounding.
func IsSignificant(q, fdr float64) bool { return q < fdr*(1-2e-11) }

// BenjaminiHochberg returns the q-value of each p-value. A NaN is no test, and stays NaN.
func BenjaminiHochberg(p []float64) []float64 {
	q := make([]float64, len(p))
	for i := range p {
		q[i] = math.Log(p[i])
	}
	LogBenjaminiHochberg(q, 0)
	for i := range q {
		q[i] = max(p[i], math.Exp(q[i]))
	}
	return q
}

// LogBenjaminiHochberg replaces the natural logarithms of p-values in logValues by those of
// their q-values. omittedTestCount counts further tests, whose p-values are taken to be 1.
func LogBenjaminiHochberg(logValues []float64, omittedTestCount int) {
	order := make([]int32, 0, len(logValues))
	for i, log := range logValues {
		if !math.IsNaN(log) {
			order = append(order, int32(i))
		}
	}
	slices.SortFunc(order, func(i, j int32) int { return cmp.Compare(logValues[i], logValues[j]) })
	tests := float64(len(order) + omittedTestCount)
	minLogQ := 0.0
	for rank, i := range slices.Backward(order) {
		minLogQ = min(minLogQ, logValues[i]+math.Log(tests/float64(rank+1)))
		logValues[i] = minLogQ
	}
}

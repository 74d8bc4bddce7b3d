package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
)

// Effect is a row of an analysis of variance.
type Effect struct {
	DF int
	// SumSquares is the sum of squares that the row explains, and the next field is its
	// fraction of the total.
	SumSquares, VarianceFraction float64
	// F and P are NaN where there is nothing to test, or no residual to test it against.
	F, P float64
}

// Anova returns the main effect of each of factors, which assign a level to each element of
// observed, followed by the residual. Sums of squares are of type II, so the order of factors
// does not matter even in an unbalanced design.
func Anova(observed []float64, factors ...[]string) []Effect {
	total, _ := fitFactors(observed, nil)
	residual, residualDF := fitFactors(observed, factors)
	// A smaller sum of squares is the rounding error of an exact fit.
	roundingThreshold := 1e-24 * dot(observed, observed)
	effects := make([]Effect, len(factors), len(factors)+1)
	for i := range factors {
		reducedResidual, df := fitFactors(observed, slices.Delete(slices.Clone(factors), i, i+1))
		e := Effect{DF: df - residualDF, F: math.NaN(), P: math.NaN()}
		if e.DF > 0 {
			e.SumSquares = max(0, reducedResidual-residual)
		}
		if d1, d2 := float64(e.DF), float64(residualDF); d1 > 0 && d2 > 0 && residual > roundingThreshold {
			e.F = e.SumSquares / d1 / (residual / d2)
			e.P = mathext.RegIncBeta(d2/2, d1/2, residual/(residual+e.SumSquares))
		}
		effects[i] = e
	}
	effects = append(effects, Effect{DF: residualDF, SumSquares: residual, F: math.NaN(), P: math.NaN()})
	for i := range effects {
		effects[i].VarianceFraction = math.NaN()
		if total > roundingThreshold {
			effects[i].VarianceFraction = effects[i].SumSquares / total
		}
	}
	return effects
}

// fitFactors fits a mean and factors to observed by Gram-Schmidt least squares, and returns
// the residual sum of squares and its degrees of freedom.
func fitFactors(observed []float64, factors [][]string) (sumSquares float64, df int) {
	var basis [][]float64
	reduce := func(column []float64) (sumSquares float64) {
		for _, unit := range basis {
			projection := dot(column, unit)
			for i := range column {
				column[i] -= float64(projection * unit[i])
			}
		}
		return dot(column, column)
	}
	for _, factor := range append([][]string{make([]string, len(observed))}, factors...) {
		for _, level := range slices.Compact(slices.Sorted(slices.Values(factor))) {
			column := make([]float64, len(observed))
			for i := range column {
				if factor[i] == level {
					column[i] = 1
				}
			}
			// A level that the others imply leaves only rounding.
			if length := math.Sqrt(reduce(column)); length > 1e-8 {
				for i := range column {
					column[i] /= length
				}
				basis = append(basis, column)
			}
		}
	}
	return reduce(slices.Clone(observed)), len(observed) - len(basis)
}

func dot(a, b []float64) (sum float64) {
	for i := range a {
		sum += float64(a[i] * b[i])
	}
	return sum
}

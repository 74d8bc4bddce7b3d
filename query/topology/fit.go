package topology

import (
	"math"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"
)

// DegreeCount is the number of vertices that have one degree.
type DegreeCount struct{ Degree, Vertices int }

// Fit holds models of the fraction P(k) of vertices with degree k. A parameter is NaN if there
// are too few distinct degrees to determine it.
type Fit struct {
	// By maximum likelihood, as continuous densities: P ∝ exp(−Rate·k), P ∝ k^−Exponent,
	// and the truncated power law P ∝ k^(Shape−1)·exp(−k/Cutoff).
	Rate, Exponent, Shape, Cutoff float64
	// By least squares on ln P over the distinct degrees. Power has no Lambda.
	Power, Truncated Regression
}

// Regression is ln P = constant − Gamma·ln k − Lambda·k, and its unadjusted R².
type Regression struct{ Gamma, Lambda, R2 float64 }

// fitDegrees fits a distribution of distinct, positive degrees.
func fitDegrees(distribution []DegreeCount) Fit {
	var degrees, logDegrees, counts, logCounts []float64
	for _, d := range distribution {
		degrees = append(degrees, float64(d.Degree))
		logDegrees = append(logDegrees, math.Log(float64(d.Degree)))
		counts = append(counts, float64(d.Vertices))
		logCounts = append(logCounts, math.Log(float64(d.Vertices)))
	}
	mean := stat.Mean(degrees, counts)
	meanLog := stat.Mean(logDegrees, counts)
	fit := Fit{
		Rate: 1 / mean, Exponent: math.NaN(), Shape: math.NaN(),
		Power: fitRegression(logCounts, logDegrees), Truncated: fitRegression(logCounts, logDegrees, degrees),
	}
	if meanLog > 0 {
		fit.Exponent = 1 + 1/meanLog
	}
	if len(distribution) > 1 {
		fit.Shape = solveGammaShape(math.Log(mean) - meanLog)
	}
	fit.Cutoff = mean / fit.Shape
	return fit
}

// solveGammaShape solves ln α − ψ(α) = target by bisection. The left side is decreasing, and
// lies between 1/(2α) and 1/α.
func solveGammaShape(target float64) float64 {
	low := 0.5 / target
	high := 1 / target
	for range 52 {
		if middle := (low + high) / 2; math.Log(middle)-mathext.Digamma(middle) > target {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

// fitRegression fits y = constant − Gamma·predictors[0] − Lambda·predictors[1] by least
// squares. The second predictor is optional.
func fitRegression(y []float64, predictors ...[]float64) Regression {
	undefined := Regression{math.NaN(), math.NaN(), math.NaN()}
	if len(y) <= len(predictors) {
		return undefined
	}
	design := mat.NewDense(len(y), 1+len(predictors), nil)
	for i := range y {
		design.Set(i, 0, 1)
		for j, x := range predictors {
			design.Set(i, 1+j, -x[i])
		}
	}
	var slopes, fitted mat.VecDense
	if slopes.SolveVec(design, mat.NewVecDense(len(y), y)) != nil {
		return undefined
	}
	fitted.MulVec(design, &slopes)
	r := Regression{Gamma: slopes.AtVec(1), R2: math.NaN()}
	if len(predictors) > 1 {
		r.Lambda = slopes.AtVec(2)
	}
	if stat.Variance(y, nil) > 1e-20 {
		r.R2 = stat.RSquaredFrom(fitted.RawVector().Data, y, nil)
	}
	return r
}

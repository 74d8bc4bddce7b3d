package preprocess

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// minFittedDispersion excludes from a trend the genes whose estimate is at its lower bound.
const minFittedDispersion = 100 * minDispersion

// parametricTrend is the dispersion at each mean count: asymptote + extraPoisson/mean.
type parametricTrend struct{ asymptote, extraPoisson float64 }

func (t parametricTrend) evaluate(inverseMean float64) float64 {
	return t.asymptote + t.extraPoisson*inverseMean
}

// stabilize is the closed form of ∫ dμ/√variance(μ) up to count, scaled to approach log2(count).
func (t parametricTrend) stabilize(count float64) float64 {
	a := float64(t.asymptote * count)
	b := 1 + t.extraPoisson
	return log2((b + 2*(a+math.Sqrt(a*(b+a)))) / (4 * t.asymptote))
}

// computeDistance returns the sum of the squared log ratios of the coefficients of t and other.
func (t parametricTrend) computeDistance(other parametricTrend) float64 {
	a := math.Log(t.asymptote / other.asymptote)
	b := math.Log(t.extraPoisson / other.extraPoisson)
	return a*a + b*b
}

// fitParametricTrend repeatedly fits the genes that lie near the current trend.
// It reports whether the coefficients converged to positive values.
func fitParametricTrend(means, dispersions []float64) (parametricTrend, bool) {
	const maxIterations = 11
	trend := parametricTrend{asymptote: 0.1, extraPoisson: 1}
	for range maxIterations {
		var inverseMeans, inliers []float64
		for gene, dispersion := range dispersions {
			ratio := dispersion / trend.evaluate(1/means[gene])
			if dispersion > minFittedDispersion && 1e-4 < ratio && ratio < 15 {
				inverseMeans = append(inverseMeans, 1/means[gene])
				inliers = append(inliers, dispersion)
			}
		}
		if len(inliers) < 2 {
			break
		}
		previous := trend
		trend = fitGammaRegression(inverseMeans, inliers, trend)
		if !(trend.asymptote > 0 && trend.extraPoisson > 0) {
			break
		}
		if trend.computeDistance(previous) < 1e-6 {
			return trend, true
		}
	}
	return parametricTrend{}, false
}

// fitGammaRegression fits a line to (x, y) by iteratively reweighted least squares, starting from trend.
func fitGammaRegression(x, y []float64, trend parametricTrend) parametricTrend {
	const maxIterations = 100
	weights := make([]float64, len(x))
	minX := floats.Min(x)
	maxX := floats.Max(x)
	for range maxIterations {
		for i := range x {
			weights[i] = 1 / (trend.evaluate(x[i]) * trend.evaluate(x[i]))
		}
		previous := trend
		trend.asymptote, trend.extraPoisson = stat.LinearRegression(x, y, weights, false)
		// The mean of a gamma distribution is positive, so a step that crosses zero is halved.
		for i := 0; i < maxIterations && min(trend.evaluate(minX), trend.evaluate(maxX)) <= 0; i++ {
			trend.asymptote = (trend.asymptote + previous.asymptote) / 2
			trend.extraPoisson = (trend.extraPoisson + previous.extraPoisson) / 2
		}
		if trend.computeDistance(previous) < 1e-14 {
			break
		}
	}
	return trend
}

// fitConstantTrend returns the 0.1% trimmed mean of dispersions, as DESeq2's
// fitType "mean" does. It reports false if all are at their lower bound.
func fitConstantTrend(dispersions []float64) (parametricTrend, bool) {
	isAtLowerBound := func(dispersion float64) bool { return !(dispersion > 10*minDispersion) }
	usable := slices.DeleteFunc(slices.Sorted(slices.Values(dispersions)), isAtLowerBound)
	trimCount := len(usable) / 1000
	return parametricTrend{asymptote: stat.Mean(usable[trimCount:len(usable)-trimCount], nil)}, len(usable) > 0
}

package preprocess

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/interp"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// localTrend is a local quadratic regression of ln dispersion on ln mean,
// weighted by the mean. It has the defaults of R's locfit (Loader 1999), which
// DESeq2 calls: the regression is evaluated at the vertices of a bisection of
// the range, and interpolated between them.
type localTrend struct {
	logMeans, logDispersions, weights []float64
	// vertices are in ascending order of position.
	vertices []trendVertex
	spline   interp.PiecewiseCubic
	// curvature is the quadratic coefficient of a global fit, which is used to extrapolate.
	curvature float64
}

// trendVertex is the local fit at one ln mean.
type trendVertex struct{ position, bandwidth, value, slope, curvature float64 }

// fitLocalTrend reports false if the genes are too few to determine a trend.
func fitLocalTrend(means, dispersions []float64) (*localTrend, bool) {
	const minGeneCount = 10
	t := &localTrend{}
	for gene, dispersion := range dispersions {
		if dispersion > minFittedDispersion {
			t.logMeans = append(t.logMeans, math.Log(means[gene]))
			t.logDispersions = append(t.logDispersions, math.Log(dispersion))
			t.weights = append(t.weights, means[gene])
		}
	}
	if len(t.logMeans) < minGeneCount {
		return nil, false
	}
	first := t.fitVertex(floats.Min(t.logMeans))
	last := t.fitVertex(floats.Max(t.logMeans))
	t.vertices = []trendVertex{first}
	t.bisect(first, last)
	t.curvature = t.fitQuadratic(last.position, math.Inf(1)).curvature

	var positions, values, slopes []float64
	for _, vertex := range t.vertices {
		if !isFinite(vertex.value + vertex.slope + t.curvature) {
			return nil, false
		}
		positions = append(positions, vertex.position)
		values = append(values, vertex.value)
		slopes = append(slopes, vertex.slope)
	}
	t.spline.FitWithDerivatives(positions, values, slopes)
	return t, true
}

// bisect appends the vertices in (left, right], so that no interval is much wider than its bandwidth.
func (t *localTrend) bisect(left, right trendVertex) {
	const maxRelativeWidth = 0.8
	bandwidth := min(left.bandwidth, right.bandwidth)
	if bandwidth == 0 || right.position-left.position <= maxRelativeWidth*bandwidth {
		t.vertices = append(t.vertices, right)
		return
	}
	middle := t.fitVertex((left.position + right.position) / 2)
	t.bisect(left, middle)
	t.bisect(middle, right)
}

// fitVertex fits the 70% of the genes that are nearest to position.
func (t *localTrend) fitVertex(position float64) trendVertex {
	distances := make([]float64, len(t.logMeans))
	for i, logMean := range t.logMeans {
		distances[i] = math.Abs(logMean - position)
	}
	slices.Sort(distances)
	return t.fitQuadratic(position, distances[7*len(distances)/10-1])
}

// fitQuadratic fits a quadratic around position, with tricube weights of that
// bandwidth. The value is NaN if the genes in range do not determine it.
func (t *localTrend) fitQuadratic(position, bandwidth float64) trendVertex {
	var powerSums [5]float64 // Σ w·dᵏ
	var crossSums [3]float64 // Σ w·dᵏ·y
	for i, logMean := range t.logMeans {
		offset := logMean - position
		distance := math.Abs(offset) / bandwidth
		if !(distance < 1) {
			continue
		}
		taper := 1 - distance*distance*distance
		term := t.weights[i] * taper * taper * taper
		for k := range powerSums {
			powerSums[k] += term
			if k < len(crossSums) {
				crossSums[k] += term * t.logDispersions[i]
			}
			term *= offset
		}
	}
	normalMatrix := mat.NewDense(3, 3, slices.Concat(powerSums[0:3], powerSums[1:4], powerSums[2:5]))
	var coefficients mat.VecDense
	if err := coefficients.SolveVec(normalMatrix, mat.NewVecDense(3, crossSums[:])); err != nil {
		return trendVertex{position: position, bandwidth: bandwidth, value: math.NaN()}
	}
	return trendVertex{position, bandwidth, coefficients.AtVec(0), coefficients.AtVec(1), coefficients.AtVec(2)}
}

// evaluate returns the dispersion at mean.
func (t *localTrend) evaluate(mean float64) float64 {
	position := math.Log(mean)
	nearest := t.vertices[0]
	if last := t.vertices[len(t.vertices)-1]; position > last.position {
		nearest = last
	} else if position >= nearest.position {
		return math.Exp(t.spline.Predict(position))
	}
	offset := position - nearest.position
	return math.Exp(nearest.value + offset*(nearest.slope+offset*t.curvature))
}

// integrateTrend returns the variance-stabilising transformation for the
// dispersions of trend: ∫ dμ/√variance(μ), by the trapezoid rule on DESeq2's
// grid. It is scaled to equal log2 at the 95th and 99.9th percentiles of
// geneMeans, which it sorts. ok is false if those percentiles give no scale.
func integrateTrend(
	trend func(mean float64) float64,
	model dispersionModel,
	geneMeans []float64,
) (transform func(float64) float64, ok bool) {
	const intervalCount = 999
	poissonFactor := 1 / stat.HarmonicMean(model.sizeFactors, nil)
	integrand := func(mean float64) float64 { return 1 / math.Sqrt(trend(mean)*mean*mean+poissonFactor*mean) }

	// The grid is uniform in asinh(count). Each partial sum is assigned to its last interval's midpoint.
	step := math.Asinh(model.maxCount) / intervalCount
	var knots, integrals []float64
	var integral float64
	for i := 1; i < intervalCount; i++ {
		low := math.Sinh(float64(i) * step)
		high := math.Sinh(float64(i+1) * step)
		integral += (high - low) * (integrand(low) + integrand(high)) / 2
		knots = append(knots, math.Asinh((low+high)/2))
		integrals = append(integrals, integral)
	}
	unscaled := func(count float64) float64 {
		position := math.Asinh(count)
		first := min(max(int(position/step)-2, 0), len(knots)-4)
		return interpolatePolynomial(knots[first:first+4], integrals[first:first+4], position)
	}

	slices.Sort(geneMeans)
	lowAnchor := computeQuantile(geneMeans, 0.95)
	highAnchor := computeQuantile(geneMeans, 0.999)
	scale := (log2(highAnchor) - log2(lowAnchor)) / (unscaled(highAnchor) - unscaled(lowAnchor))
	offset := log2(lowAnchor) - scale*unscaled(lowAnchor)
	return func(count float64) float64 { return scale*unscaled(count) + offset }, isFinite(scale + offset + integral)
}

// interpolatePolynomial evaluates the Lagrange polynomial through (xs, ys) at x.
// Unlike gonum's splines it extrapolates, which a count of 0 requires.
func interpolatePolynomial(xs, ys []float64, x float64) (y float64) {
	for i, term := range ys {
		for k := range xs {
			if k != i {
				term *= (x - xs[k]) / (xs[i] - xs[k])
			}
		}
		y += term
	}
	return y
}

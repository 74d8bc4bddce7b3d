package significance

import (
	"math"
	"slices"
)

// maxCovariateCount is the degree of the polynomial in log depth for which tests are adjusted.
const maxCovariateCount = 3

// covariateLoadings holds the products of a unit vector with the covariates.
type covariateLoadings [maxCovariateCount]float64

func dot(a, b []float64) (product float64) {
	for i, value := range a {
		product += float64(value * b[i])
	}
	return product
}

// removeComponent subtracts from vector its projection on unit, and returns the length of that projection.
func removeComponent(vector, unit []float64) (loading float64) {
	loading = dot(vector, unit)
	for i, value := range unit {
		vector[i] -= float64(loading * value)
	}
	return loading
}

func scaleVector(vector []float64, factor float64) {
	for i := range vector {
		vector[i] *= factor
	}
}

// computeCovariates returns centred, orthonormal polynomials in the logarithm of depths.
func computeCovariates(depths []float64) [][]float64 {
	if len(depths) == 0 {
		return nil
	}
	basis := [][]float64{slices.Repeat([]float64{1 / math.Sqrt(float64(len(depths)))}, len(depths))}
	for range maxCovariateCount {
		next := slices.Clone(basis[len(basis)-1])
		for sample, depth := range depths {
			next[sample] *= math.Log1p(depth)
		}
		for _, unit := range basis {
			removeComponent(next, unit)
		}
		norm := math.Sqrt(dot(next, next))
		if norm < 1e-6 { // The depths take too few distinct values for this degree.
			break
		}
		scaleVector(next, 1/norm)
		basis = append(basis, next)
	}
	return basis[1:]
}

// readResidual is ReadVector without the components along the covariates, at unit length. It records those components.
func (t *Tests) readResidual(gene int) ([]float64, error) {
	vector, err := t.ReadVector(gene)
	if err != nil || len(t.covariates) == 0 {
		return vector, err
	}
	for i, covariate := range t.covariates {
		t.loadings[gene][i] = removeComponent(vector, covariate)
	}
	if squares := dot(vector, vector); squares > 0 {
		scaleVector(vector, 1/math.Sqrt(squares))
	}
	return vector, nil
}

// computePartialCorrelation returns the correlation of geneA and geneB given the covariates, from their correlation r.
func (t *Tests) computePartialCorrelation(geneA, geneB int, r float64) float64 {
	if len(t.covariates) == 0 {
		return r
	}
	a := t.loadings[geneA][:]
	b := t.loadings[geneB][:]
	residualVariances := float64((1 - dot(a, a)) * (1 - dot(b, b)))
	if residualVariances < 1e-9 {
		return 0 // Depth explains a gene entirely.
	}
	return max(-1, min(1, (r-dot(a, b))/math.Sqrt(residualVariances)))
}

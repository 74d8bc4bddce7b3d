package expression

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// LanczosSteps is the maximum number of basis vectors that a worker holds before a restart.
const LanczosSteps = 40

const maxLanczosRestarts = 50

// Operator is a symmetric, positive semi-definite matrix. It adds its product with vector to product.
type Operator func(product, vector []float64)

// FindLeadingEigenvector returns the largest eigenvalue of o and its unit eigenvector, by Lanczos iteration from
// start. The residual is at most tolerance times the eigenvalue. That takes about a dozen products with o.
func (o Operator) FindLeadingEigenvector(
	ctx context.Context, start []float64, tolerance float64,
) (eigenvalue float64, vector []float64, err error) {
	vector = start
	// Only nearly equal eigenvalues exhaust the restarts, and then any combination of their vectors is valid.
	converged := false
	for restart := 0; restart < maxLanczosRestarts && !converged && err == nil; restart++ {
		if err := ctx.Err(); err != nil {
			return 0, nil, err
		}
		eigenvalue, vector, converged, err = o.runLanczos(vector, tolerance)
	}
	return eigenvalue, vector, err
}

// runLanczos improves start, an estimate of the leading eigenvector, by at most LanczosSteps steps.
func (o Operator) runLanczos(
	start []float64, tolerance float64,
) (eigenvalue float64, vector []float64, converged bool, err error) {
	// A convergence test can cost more than a step.
	const stepsPerTest = 4
	var basis [][]float64
	var decomposition mat.EigenSym
	var ritzVectors mat.Dense
	tridiagonal := mat.NewSymDense(LanczosSteps+1, nil)
	next := slices.Clone(start)
	norm := floats.Norm(start, 2)
	maxDiagonal := 0.0 // a lower bound on the eigenvalue
	for step := 0; step < LanczosSteps && !converged; step++ {
		floats.Scale(1/norm, next)
		basis = append(basis, next)
		next = make([]float64, len(start))
		o(next, basis[step])
		diagonal := floats.Dot(next, basis[step])
		maxDiagonal = max(maxDiagonal, diagonal)
		for range 2 { // The second orthogonalisation removes the rounding error of the first.
			for _, direction := range basis {
				floats.AddScaled(next, -floats.Dot(next, direction), direction)
			}
		}
		norm = math.Sqrt(floats.Dot(next, next))
		tridiagonal.SetSym(step, step, diagonal)
		tridiagonal.SetSym(step, step+1, norm)
		if (LanczosSteps-len(basis))%stepsPerTest != 0 && norm > tolerance*maxDiagonal {
			continue
		}
		if !decomposition.Factorize(tridiagonal.SliceSym(0, step+1), true) {
			return 0, nil, false, errors.New("an eigengene did not converge")
		}
		ritzVectors.Reset()
		decomposition.VectorsTo(&ritzVectors)
		eigenvalue = decomposition.RawValues()[step]
		converged = math.Abs(norm*ritzVectors.At(step, step)) <= tolerance*eigenvalue
	}
	vector = make([]float64, len(start))
	for i, direction := range basis {
		floats.AddScaled(vector, ritzVectors.At(i, len(basis)-1), direction)
	}
	return eigenvalue, vector, converged, nil
}

package stats_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/corank/corank/internal/stats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"
)

// fitBySVD returns the residual sum of squares of a mean and some factors, and the rank of their design.
func fitBySVD(observed []float64, factors [][]string) (sumSquares float64, rank int) {
	const levels = 4
	design := mat.NewDense(len(observed), 1+levels*len(factors), nil)
	for i := range observed {
		design.Set(i, 0, 1)
		for f, factor := range factors {
			design.Set(i, 1+levels*f+int(factor[i][0]-'0'), 1)
		}
	}
	var svd mat.SVD
	var coefficients, residuals mat.VecDense
	svd.Factorize(design, mat.SVDFull)
	y := mat.NewVecDense(len(observed), observed)
	rank = svd.Rank(1e-10)
	svd.SolveVecTo(&coefficients, y, rank)
	residuals.MulVec(design, &coefficients)
	residuals.SubVec(y, &residuals)
	return mat.Dot(&residuals, &residuals), rank
}

func TestAnovaMatchesSVD(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 60 {
		observed := make([]float64, 14+random.IntN(30))
		factors := make([][]string, 3)
		for i := range observed {
			for f := range factors {
				level := random.IntN(1 + (round+f)%4)
				factors[f] = append(factors[f], fmt.Sprint(level))
				observed[i] = observed[i] + float64(level*f)/4 + random.NormFloat64()
			}
		}
		if round%5 == 0 {
			factors[2] = factors[1] // Neither explains anything beyond the other.
		}
		effects := stats.Anova(observed, factors...)
		residual, rank := fitBySVD(observed, factors)
		total, _ := fitBySVD(observed, nil)
		expected := make([]stats.Effect, 4)
		for f := range factors {
			reducedResidual, lower := fitBySVD(observed, slices.Delete(slices.Clone(factors), f, f+1))
			expected[f] = stats.Effect{DF: rank - lower, SumSquares: reducedResidual - residual, F: math.NaN(), P: math.NaN()}
			if test := (distuv.F{D1: float64(rank - lower), D2: float64(len(observed) - rank)}); test.D1 > 0 {
				expected[f].F = (reducedResidual - residual) / test.D1 / (residual / test.D2)
				expected[f].P = 1 - test.CDF(expected[f].F)
			}
		}
		expected[3] = stats.Effect{DF: len(observed) - rank, SumSquares: residual, F: math.NaN(), P: math.NaN()}
		near := func(a, b float64) bool { return math.Abs(a-b) < 1e-9 || math.IsNaN(a) && math.IsNaN(b) }
		for i, e := range effects {
			if w := expected[i]; e.DF != w.DF || !near(e.SumSquares, w.SumSquares) || !near(e.VarianceFraction, w.SumSquares/total) ||
				!near(e.F, w.F) ||
				!near(e.P, w.P) {
				t.Fatalf("round %d: row %d is %+v, expected %+v", round, i, e, w)
			}
		}
	}
}

func TestAnovaWithoutResidual(t *testing.T) {
	for _, observed := range [][]float64{{0.7, 0.7, 0.7, 0.7}, {0.1, 0.1, 0.3, 0.3}} {
		if e := stats.Anova(observed, []string{"a", "a", "b", "b"})[0]; !math.IsNaN(e.P) {
			t.Errorf("%v gives %+v", observed, e)
		}
	}
}

package expression

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/corank/corank/internal/query/clustering/internal/indexes"
	"github.com/corank/corank/internal/testutil"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Noise has nearly equal leading eigenvalues, which is the hard case for an iterative method.
func TestEigengeneMatchesSVD(t *testing.T) {
	const sampleCount = 120
	random := rand.New(rand.NewPCG(7, 0))
	for _, geneCount := range []int{2, 30, 400} {
		p := &Profiles{Samples: make([]string, sampleCount), values: make([]float64, geneCount*sampleCount)}
		for i := range p.values {
			p.values[i] = random.NormFloat64() / math.Sqrt(sampleCount)
		}
		var svd mat.SVD
		var vectors mat.Dense
		svd.Factorize(mat.NewDense(geneCount, sampleCount, p.values), mat.SVDThin)
		svd.VTo(&vectors)
		actual := testutil.Must(p.computeEigengene(t.Context(), indexes.NewSequence(geneCount)))
		cosine := floats.Dot(actual.Values, mat.Col(nil, 0, &vectors))
		expectedVariance := math.Pow(svd.Values(nil)[0], 2) / float64(geneCount)
		if !(math.Abs(math.Abs(cosine)-1) < 1e-12 && math.Abs(actual.VarianceExplained-expectedVariance) < 1e-12) {
			t.Errorf("%d genes: cosine %v, variance %v, expected %v", geneCount, cosine, actual.VarianceExplained, expectedVariance)
		}
	}
}

package linalg

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/corank/corank/internal/scratch"
	"gonum.org/v1/gonum/mat"
)

// withSpectrum returns a symmetric matrix that has those eigenvalues, and its eigenvectors as columns.
func withSpectrum(values []float64) (matrix, vectors *mat.Dense) {
	n := len(values)
	random := rand.New(rand.NewPCG(7, 0))
	matrix = mat.NewDense(n, n, nil)
	vectors = &mat.Dense{}
	matrix.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, matrix)
	var qr mat.QR
	qr.Factorize(matrix)
	qr.QTo(vectors)
	matrix.Product(vectors, mat.NewDiagDense(n, values), vectors.T())
	return matrix, vectors
}

func TestDecomposeSymmetricOnIllConditionedSpectra(t *testing.T) {
	graded := make([]float64, 40)
	for i := range graded {
		graded[i] = math.Pow(0.3, float64(i))
	}
	for _, expected := range [][]float64{{2}, {1, -1}, {0, 0, 0}, {1, 1, 1, 1}, {3, 3, 1, 1, 0, 0, -2}, {1 + 1e-14, 1, 1e-200}, graded} {
		n := len(expected)
		a, _ := withSpectrum(expected)
		values, vectors := decomposeSymmetric(slices.Clone(a.RawMatrix().Data), n)
		v := mat.NewDense(n, n, slices.Concat(vectors...))
		var rotated, overlaps mat.Dense
		rotated.Product(v, a, v.T())
		overlaps.Mul(v, v.T())
		diagonal := mat.NewDiagDense(n, expected)
		identity := mat.NewDiagDense(n, slices.Repeat([]float64{1}, n))
		if !mat.EqualApprox(mat.NewDiagDense(n, values), diagonal, 1e-13) || !mat.EqualApprox(&rotated, diagonal, 1e-13) ||
			!mat.EqualApprox(&overlaps, identity, 1e-13) {
			t.Errorf("%v gave %v", expected, values)
		}
	}
}

func TestSubspaceFind(t *testing.T) {
	const n = 60
	spectrum := make([]float64, n)
	for i := range 30 {
		spectrum[i] = 0.25 / float64(1+i)
	}
	a, expected := withSpectrum(spectrum)
	for _, c := range []struct {
		count, rounds, found int
		isConverged          bool
	}{{n, 1, 30, true}, {40, 5, 30, true}, {12, 50, 12, true}, {12, 3, 12, false}} {
		var arena scratch.Arena
		defer arena.Free()
		actual, err := Subspace{
			Size:          n,
			Count:         c.count,
			MaxIterations: c.rounds,
			ConvergeCount: 3,
			Multiply: func(vectors Rows[float64], out []float64) error {
				return Transform(t.Context(), Config{}, RowsOf(a.RawMatrix().Data, n), vectors, out, n)
			},
		}.Find(
			t.Context(),
			Config{Workers: 2},
			&arena,
		)
		if err != nil || len(actual.Values) != c.found || actual.Converged != c.isConverged {
			t.Fatalf("%+v found %d, converged %v, %v", c, len(actual.Values), actual.Converged, err)
		}
		for i := 0; i < 3 && c.isConverged; i++ {
			cosine := mat.Dot(mat.NewVecDense(n, actual.Axes[i*n:][:n]), expected.ColView(i))
			if math.Abs(actual.Values[i]-spectrum[i]) > 1e-12 || math.Abs(math.Abs(cosine)-1) > 1e-12 {
				t.Errorf("%+v: component %d has the value %v and the cosine %v", c, i, actual.Values[i], cosine)
			}
		}
	}
}

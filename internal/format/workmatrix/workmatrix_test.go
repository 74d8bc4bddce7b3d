package workmatrix

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
)

// reference is the expected content of a matrix. Its gene IDs are in byte order.
type reference struct {
	geneIDs, samples []string
	rows             [][]float64
}

// simulateCounts returns a matrix of small counts, of which 80% are 0. Gene 3 has only zeros.
func simulateCounts(geneCount, sampleCount int) (r reference) {
	random := rand.New(rand.NewPCG(3, 1))
	for sample := range sampleCount {
		r.samples = append(r.samples, fmt.Sprint("c", sample))
	}
	for gene := range geneCount {
		row := make([]float64, sampleCount)
		for sample := range row {
			if gene != 3 && random.IntN(5) == 0 {
				row[sample] = float64(1 + random.IntN(9))
			}
		}
		r.geneIDs = append(r.geneIDs, fmt.Sprintf("g%06d", gene))
		r.rows = append(r.rows, row)
	}
	return r
}

// store writes from in the stored format, which detects sparsity and the narrowest value type, and opens the result.
func store(t *testing.T, from *matrix.Reader) *matrix.Reader {
	var data bytes.Buffer
	limits := resource.Limits{Threads: 2, Memory: 1 << 30}
	testutil.Must(0, matrix.Write(t.Context(), &data, table.Format{Encoding: table.Arrow}, from, limits))
	return testutil.Must(matrix.Open(t.Context(), testutil.WriteFile(t, "m", data.String()), limits))
}

// newReader streams the genes of r in descending order.
func (r reference) newReader() *matrix.Reader {
	geneIDs := slices.Clone(r.geneIDs)
	rows := slices.Clone(r.rows)
	slices.Reverse(geneIDs)
	slices.Reverse(rows)
	return testutil.Must(matrix.FromRows(geneIDs, r.samples, rows))
}

// checkMatrix compares m with r through Row and, if m is sparse, through ReadSparseRow.
func (r reference) checkMatrix(t *testing.T, m *Matrix) {
	t.Helper()
	if !slices.Equal(m.Genes, r.geneIDs) || !slices.Equal(m.Samples, r.samples) {
		t.Fatalf("got %d genes and %d samples, expected %d and %d", len(m.Genes), len(m.Samples), len(r.geneIDs), len(r.samples))
	}
	for gene, expected := range r.rows {
		actual := testutil.Must(m.Row(gene, slices.Repeat([]float64{-1}, m.Stride())))
		if !slices.Equal(actual, append(slices.Clip(expected), make([]float64, m.Stride()-len(expected))...)) {
			t.Fatalf("gene %d is %.200v, expected %.200v", gene, fmt.Sprint(actual), fmt.Sprint(expected))
		}
		if !m.IsSparse() {
			continue
		}
		row := testutil.Must(m.ReadSparseRow(gene, new(matrix.SparseRow)))
		nonZeros := slices.DeleteFunc(slices.Clone(expected), func(value float64) bool { return value == 0 })
		if !slices.Equal(row.Values, nonZeros) {
			t.Fatalf("the sparse row of gene %d is %v, expected %v", gene, row.Values, nonZeros)
		}
	}
}

func TestLoadSortsGenesInMemoryAndOnDisk(t *testing.T) {
	expected := simulateCounts(3000, 500) // More than one window.
	for _, maxResidentBytes := range []int64{0, 1 << 30} {
		m := testutil.Must(Load(t.Context(), expected.newReader(), maxResidentBytes, t.TempDir()))
		defer m.Close()
		if isResident := m.ResidentBytes() > 0; isResident != (maxResidentBytes > 0) {
			t.Errorf("%d bytes are resident with a limit of %d", m.ResidentBytes(), maxResidentBytes)
		}
		expected.checkMatrix(t, m)
	}
}

func TestSparseMatrixEditsEqualDenseEdits(t *testing.T) {
	testutil.SkipIfShort(t)
	for _, maxResidentBytes := range []int64{0, 2000, 1 << 30} {
		expected := simulateCounts(1500, 2000)
		m := testutil.Must(LoadSparse(t.Context(), store(t, expected.newReader()), maxResidentBytes, t.TempDir()))
		defer m.Close()
		if isResident := m.ResidentBytes() > 0; !m.IsSparse() || isResident != (maxResidentBytes == 1<<30) {
			t.Fatalf("IsSparse is %v, and %d bytes are resident with a limit of %d", m.IsSparse(), m.ResidentBytes(),
				maxResidentBytes)
		}
		testutil.Must(0, m.ForEachSparseRow(t.Context(), 3, func(_, gene int, row matrix.SparseRow) error {
			for i := range row.Values {
				row.Values[i] /= 3
			}
			return m.SetSparseRow(gene, row)
		}))
		reasons := make([]string, len(expected.samples))
		copy(reasons, slices.Repeat([]string{"failed"}, 30))
		testutil.Must(0, m.DropSamples(t.Context(), 3, reasons))
		expected.samples = expected.samples[30:]
		for gene := range expected.rows {
			expected.rows[gene] = expected.rows[gene][30:]
			for sample := range expected.samples {
				expected.rows[gene][sample] /= 3
			}
		}
		expected.checkMatrix(t, m)

		// The input was stored as integers, so the edited values need a wider type.
		m.Lengths = slices.Repeat([]float64{5, 7, 9}, 500)
		reloaded := testutil.Must(LoadSparse(t.Context(), store(t, testutil.Must(m.Reader(2))), 1<<30, ""))
		defer reloaded.Close()
		expected.checkMatrix(t, reloaded)
		if !reloaded.IsSparse() || !slices.Equal(reloaded.Lengths, m.Lengths) {
			t.Error("the stored matrix is dense, or has other lengths")
		}

		if err := m.SetRow(0, make([]float64, m.Stride())); !errors.Is(err, errNotDense) {
			t.Errorf("SetRow returned %v", err)
		}
		if m.SetSparseRow(3, matrix.SparseRow{SampleIndexes: []int32{0}, Values: []float64{1}}) == nil {
			t.Error("SetSparseRow extended an empty row")
		}
		testutil.Must(0, m.Densify(t.Context(), 3, maxResidentBytes, t.TempDir()))
		if m.IsSparse() {
			t.Error("the matrix is sparse after Densify")
		}
		expected.checkMatrix(t, m)
	}
}

package workmatrix

import (
	"slices"
	"testing"

	"github.com/corank/corank/internal/testutil"
)

func TestHalveRowsRetainsEachFirstHalf(t *testing.T) {
	// The resident matrix is large enough to release pages.
	expected := simulateCounts(3000, 500)
	for _, maxResidentBytes := range []int64{1 << 30, 0} {
		m := testutil.Must(Load(t.Context(), expected.newReader(), maxResidentBytes, t.TempDir()))
		defer m.Close()
		for gene := 2; gene < len(m.Genes); gene += 7 {
			m.ExclusionReasons[gene] = "excluded"
		}
		width := m.Stride() / 2
		halves := testutil.Must(m.HalveRows(t.Context(), 3, func(_, gene int, row []float64) error {
			if !slices.Equal(row[:len(m.Samples)], expected.rows[gene]) {
				t.Errorf("gene %d was overwritten before its visit", gene)
			}
			copy(row, row[len(m.Samples)-width:len(m.Samples)])
			return nil
		}))
		for _, gene := range m.RetainedGenes() {
			actual := testutil.Must(halves.Row(int(gene), make([]float64, width)))
			if !slices.Equal(actual, expected.rows[gene][len(m.Samples)-width:]) {
				t.Fatalf("%d resident bytes: gene %d has the half row %v", maxResidentBytes, gene, actual)
			}
		}
	}
}

package workmatrix

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/corank/corank/internal/testutil"
)

func TestAppendRowsMatchesInput(t *testing.T) {
	const geneCount, sampleCount, droppedCount = 500, 70, 40
	expected := simulateCounts(geneCount, sampleCount)
	random := rand.New(rand.NewPCG(1, 1))
	for _, maxResidentBytes := range []int64{0, 1 << 30} {
		m := testutil.Must(Load(t.Context(), expected.newReader(), maxResidentBytes, t.TempDir()))
		defer m.Close()
		for _, firstSample := range []int{0, droppedCount} {
			if firstSample > 0 { // The rows then have gaps between them on disk.
				reasons := append(slices.Repeat([]string{"dropped"}, droppedCount), make([]string, sampleCount-droppedCount)...)
				testutil.Must(0, m.DropSamples(t.Context(), 2, reasons))
			}
			var geneIndexes []int32
			for gene := range int32(geneCount) {
				if random.IntN(10) == 0 {
					gene = random.Int32N(geneCount)
				}
				geneIndexes = append(geneIndexes, gene)
			}
			rows := testutil.Must(m.AppendRows(nil, geneIndexes, make([]float64, geneCount*m.Stride())))
			for i, gene := range geneIndexes {
				if len(rows[i]) != m.Stride() || !slices.Equal(rows[i][:len(m.Samples)], expected.rows[gene][firstSample:]) {
					t.Fatalf("%d resident bytes, from sample %d: gene %d has %v", maxResidentBytes, firstSample, gene, rows[i])
				}
			}
		}
	}
}

package workmatrix

import (
	"cmp"
	"context"
	"slices"

	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

// maxHalvingBytes is the amount of a resident matrix that is visited between two releases of memory.
const maxHalvingBytes = 64 << 20

// HalfRows holds half a row for each gene, in the storage of a Matrix. It is valid until that is closed.
type HalfRows struct {
	values  *scratch.Rows[float64]
	width   int
	offsets []int
}

// Row returns the half row of the gene at geneIndex. It aliases the storage if that is resident, and otherwise buffer.
func (h *HalfRows) Row(geneIndex int, buffer []float64) ([]float64, error) {
	return h.values.Get(h.offsets[geneIndex], h.width, buffer)
}

// HalveRows is ForEachRow for a dense matrix, but retains only the first half of each row as visit leaves it.
// The rows of m are invalid afterwards. A resident matrix is compacted on the way, and releases half its memory.
func (m *Matrix) HalveRows(
	ctx context.Context,
	workerCount int,
	visit func(worker, geneIndex int, row []float64) error,
) (*HalfRows, error) {
	h := &HalfRows{values: m.values, width: m.Stride() / 2, offsets: make([]int, len(m.Genes))}
	if !m.values.Resident() {
		return h, m.ForEachRow(ctx, workerCount, func(worker, gene int, row []float64) error {
			h.offsets[gene] = m.computeRowOffset(gene)
			return cmp.Or(visit(worker, gene, row), m.SetRow(gene, row[:h.width]))
		})
	}
	genes := m.RetainedGenes()
	slices.SortFunc(genes, func(a, b int32) int { return cmp.Compare(m.computeRowOffset(int(a)), m.computeRowOffset(int(b))) })
	// Row i moves to the storage of row i/2 or an earlier one, so a block may end at twice its start.
	for start, end := 0, 0; start < len(genes); start = end {
		end = min(len(genes), start+max(1, min(start, maxHalvingBytes/8/m.storageStride)))
		err := parallel.Ranges(ctx, workerCount, end-start, max(1, 16<<10/m.Stride()), func(worker, from, to int) (err error) {
			for i := start + from; i < start+to && err == nil; i++ {
				gene := int(genes[i])
				row, _ := m.Row(gene, nil) // Reading memory cannot fail.
				h.offsets[gene] = i * h.width
				err = cmp.Or(visit(worker, gene, row), m.values.Put(h.offsets[gene], row[:h.width]))
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		m.values.Release(len(genes)*h.width, m.computeRowOffset(int(genes[end-1])))
	}
	return h, nil
}

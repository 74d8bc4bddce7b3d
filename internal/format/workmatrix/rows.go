package workmatrix

import (
	"cmp"
	"context"
	"slices"

	"github.com/corank/corank/internal/scratch"
)

// batchValues is the number of values whose transfer outweighs the cost of a system call.
const batchValues = 4 << 10

// AppendRows appends to rows the Row of each of geneIndexes. Unless m is dense and resident, they
// occupy the first len(geneIndexes)·Stride values of buffer. Rows that are adjacent on disk are read together.
func (m *Matrix) AppendRows(rows [][]float64, geneIndexes []int32, buffer []float64) ([][]float64, error) {
	stride := m.Stride()
	if !m.IsSparse() && m.values.Resident() {
		for _, gene := range geneIndexes {
			row, _ := m.values.Get(m.computeRowOffset(int(gene)), stride, nil) // Memory cannot fail.
			rows = append(rows, row)
		}
		return rows, nil
	}
	buffer = buffer[:len(geneIndexes)*stride]
	for len(geneIndexes) > 0 {
		rowCount, err := m.readAdjacentRows(geneIndexes, buffer)
		if err != nil {
			return nil, err
		}
		for range rowCount {
			rows = append(rows, buffer[:stride:stride])
			buffer = buffer[stride:]
		}
		geneIndexes = geneIndexes[rowCount:]
	}
	return rows, nil
}

// readAdjacentRows reads a non-empty prefix of geneIndexes into buffer, Stride values apart, and returns its length.
func (m *Matrix) readAdjacentRows(geneIndexes []int32, buffer []float64) (rowCount int, err error) {
	stride := m.Stride()
	if m.IsSparse() {
		_, err := m.expandRow(int(geneIndexes[0]), buffer[:stride:stride])
		return 1, err
	}
	offset := m.computeRowOffset(int(geneIndexes[0]))
	rowCount = 1
	for rowCount < len(geneIndexes) && rowCount*m.storageStride+stride <= len(buffer) &&
		m.computeRowOffset(int(geneIndexes[rowCount])) == offset+rowCount*m.storageStride {
		rowCount++
	}
	if _, err := m.values.Get(offset, (rowCount-1)*m.storageStride+stride, buffer); err != nil {
		return 0, err
	}
	for row := 1; row < rowCount && stride < m.storageStride; row++ {
		copy(buffer[row*stride:][:stride], buffer[row*m.storageStride:])
	}
	return rowCount, nil
}

// sortStorage rewrites the scratch file of a matrix with short rows in gene order, in which every pass
// reads them, so that AppendRows can read many together. tempDir receives the new file.
func (m *Matrix) sortStorage(ctx context.Context, tempDir string) error {
	const minRowsPerBatch = 4
	rowsPerBatch := batchValues / m.storageStride
	if m.values.Resident() || rowsPerBatch < minRowsPerBatch || slices.IsSorted(m.rowIndexes) {
		return nil
	}
	sorted, err := scratch.RowsOnDisk[float64](ctx, tempDir, 1)
	if err != nil {
		return err
	}
	buffer := make([]float64, batchValues)
	for start := 0; start < len(m.Genes) && err == nil; start += rowsPerBatch {
		batch := buffer[:min(rowsPerBatch, len(m.Genes)-start)*m.storageStride]
		for row := 0; row*m.storageStride < len(batch) && err == nil; row++ {
			_, err = m.Row(start+row, batch[row*m.storageStride:])
		}
		err = cmp.Or(err, ctx.Err(), sorted.Put(start*m.storageStride, batch))
	}
	m.values.Close()
	m.values = sorted
	m.isStoredInGeneOrder = true
	return err
}

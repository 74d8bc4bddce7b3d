package workmatrix

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

// Matrix is a working copy whose rows can be read and modified in any order.
// Genes are indexed in the byte order of their IDs, whatever the order of the input.
type Matrix struct {
	matrix.Header
	// Name is the name of the matrix in messages.
	Name string
	// Genes holds the ID of each gene.
	Genes []string
	// ExclusionReasons holds, for each gene, why it is excluded from further processing, or "".
	ExclusionReasons []string
	// Lengths, if the input has them, holds the length of each gene in bases.
	Lengths []float64
	// Dropped lists the samples that DropSamples removed, in order of removal.
	Dropped []network.DroppedSample
	// SummedCells is nil unless the samples are sums. It then maps the name of each to the input samples that it sums.
	SummedCells map[string][]string
	// Offsets and Basis are nil unless m is sparse. If they are set, the value of gene g in sample s is that of
	// its SparseRow less Offsets[g]·Basis[s]. Row, ForEachRow, Reader and Densify include that term.
	Offsets, Basis []float64

	// rowIndexes holds the input row of each gene.
	rowIndexes []int32
	// values has a width of 1, so that any part of a row is addressable. Rows
	// start storageStride apart, which does not change when samples are dropped.
	values        *scratch.Rows[float64]
	storageStride int
	arena         scratch.Arena
	// isStoredInGeneOrder is set if the rows of values are in the order of Genes instead of that of the input.
	isStoredInGeneOrder bool
	// sparse replaces values in a sparse matrix.
	sparse *sparseValues
}

// Load reads all of from into a dense matrix. The values stay in memory if they take at most
// maxResidentBytes, and otherwise go to a scratch file in tempDir.
func Load(ctx context.Context, from *matrix.Reader, maxResidentBytes int64, tempDir string) (*Matrix, error) {
	m := &Matrix{Header: from.Header, Name: from.Name(), storageStride: from.Stride()}
	rowIDs, err := m.readValues(ctx, from, maxResidentBytes, tempDir)
	if err != nil {
		m.Close()
		return nil, err
	}
	m.indexGenes(rowIDs, from.Lengths)
	if err := m.sortStorage(ctx, tempDir); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// indexGenes sets the fields that describe the genes, from the ID and the optional length of each input row.
func (m *Matrix) indexGenes(rowIDs []string, rowLengths []float64) {
	m.Genes = make([]string, len(rowIDs))
	m.ExclusionReasons = make([]string, len(rowIDs))
	m.rowIndexes = make([]int32, len(rowIDs))
	for row := range m.rowIndexes {
		m.rowIndexes[row] = int32(row)
	}
	slices.SortFunc(m.rowIndexes, func(a, b int32) int { return strings.Compare(rowIDs[a], rowIDs[b]) })
	for gene, row := range m.rowIndexes {
		m.Genes[gene] = rowIDs[row]
		if len(rowLengths) > 0 {
			m.Lengths = append(m.Lengths, rowLengths[row])
		}
	}
}

// readValues sets m.values, and returns the gene IDs in input order.
func (m *Matrix) readValues(
	ctx context.Context, from *matrix.Reader, maxResidentBytes int64, tempDir string,
) (_ []string, err error) {
	defer parallel.Recover(&err)
	stride := m.Stride()
	window := m.allocateWindow(from, max(maxResidentBytes, matrixspec.StreamBytes))
	windowIDs, err := from.Read(ctx, window)
	if err != nil {
		return nil, err
	}
	if valueCount := len(windowIDs) * stride; valueCount < len(window) && 8*int64(valueCount) <= maxResidentBytes {
		m.values = scratch.RowsInMemory(window, 1)
		return windowIDs, nil
	}
	defer m.arena.Free()
	m.values, err = scratch.RowsOnDisk[float64](ctx, tempDir, 1)
	if err != nil {
		return nil, err
	}
	// The IDs are packed until the last row, so that rejecting too many genes takes little memory.
	var packedIDs []string
	for rowCount := 0; err == nil; windowIDs, err = from.Read(ctx, window) {
		if err := m.values.Put(rowCount*stride, window[:len(windowIDs)*stride]); err != nil {
			return nil, err
		}
		rowCount += len(windowIDs)
		packedIDs = append(packedIDs, strings.Join(windowIDs, "\n")) // An ID has no control character.
		if len(packedIDs) == 1 && from.PreferredWindowBytes == 0 {
			// The remaining rows only pass through memory, so a small window suffices.
			m.arena.Free()
			window = m.allocateWindow(from, matrixspec.StreamBytes)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	rowIDs := make([]string, 0, from.Genes())
	for _, packed := range packedIDs {
		rowIDs = slices.AppendSeq(rowIDs, strings.SplitSeq(packed, "\n"))
	}
	return rowIDs, nil
}

// allocateWindow returns a window for from of at most maxBytes, but of at least one row.
func (m *Matrix) allocateWindow(from *matrix.Reader, maxBytes int64) []float64 {
	return scratch.Make[float64](&m.arena, matrixspec.ComputeWindowLength(maxBytes, from.Stride(), from.MaxGeneCount))
}

// ResidentBytes returns the memory that the values take, in bytes. It is 0 if they are on disk.
func (m *Matrix) ResidentBytes() int64 {
	if m.IsSparse() {
		return m.sparse.countResidentBytes()
	}
	if !m.values.Resident() {
		return 0
	}
	return 8 * int64(len(m.Genes)) * int64(m.storageStride)
}

// Row returns the values of the gene at geneIndex, padded to Stride. They alias
// the matrix if it is dense and resident, and otherwise buffer, which must be Stride long.
func (m *Matrix) Row(geneIndex int, buffer []float64) ([]float64, error) {
	if m.IsSparse() {
		return m.expandRow(geneIndex, buffer)
	}
	return m.values.Get(m.computeRowOffset(geneIndex), m.Stride(), buffer)
}

// SetRow stores row, which Row returned for geneIndex and the caller modified.
func (m *Matrix) SetRow(geneIndex int, row []float64) error {
	if m.IsSparse() {
		return errNotDense
	}
	return m.values.Put(m.computeRowOffset(geneIndex), row)
}

func (m *Matrix) computeRowOffset(geneIndex int) int {
	if m.isStoredInGeneOrder {
		return geneIndex * m.storageStride
	}
	return int(m.rowIndexes[geneIndex]) * m.storageStride
}

// RetainedGenes returns the indexes of the genes that are not excluded, in ascending order.
func (m *Matrix) RetainedGenes() []int32 {
	geneIndexes := make([]int32, 0, len(m.Genes))
	for gene, reason := range m.ExclusionReasons {
		if reason == "" {
			geneIndexes = append(geneIndexes, int32(gene))
		}
	}
	return geneIndexes
}

// ForEachRow passes the Row of every gene that is not excluded to visit, on workerCount workers.
func (m *Matrix) ForEachRow(ctx context.Context, workerCount int, visit func(worker, geneIndex int, row []float64) error) error {
	return m.visitRows(ctx, workerCount, false, visit)
}

func (m *Matrix) visitRows(
	ctx context.Context,
	workerCount int,
	includesExcluded bool,
	visit func(worker, geneIndex int, row []float64) error,
) error {
	type workerBuffers struct {
		values      []float64
		geneIndexes []int32
		rows        [][]float64
	}
	workers := make([]workerBuffers, workerCount)
	rowsPerBatch := max(1, batchValues/m.Stride())
	return parallel.Ranges(ctx, workerCount, len(m.Genes), max(1, 64<<10/m.Stride()), func(worker, start, end int) (err error) {
		w := &workers[worker]
		if w.values == nil && (m.IsSparse() || !m.values.Resident()) {
			w.values = make([]float64, rowsPerBatch*m.Stride())
		}
		w.geneIndexes = w.geneIndexes[:0]
		for gene := start; gene < end; gene++ {
			if m.ExclusionReasons[gene] == "" || includesExcluded {
				w.geneIndexes = append(w.geneIndexes, int32(gene))
			}
		}
		for batch := range slices.Chunk(w.geneIndexes, rowsPerBatch) {
			if w.rows, err = m.AppendRows(w.rows[:0], batch, w.values); err != nil {
				return err
			}
			for i, row := range w.rows {
				if err := visit(worker, int(batch[i]), row); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// Reader streams the genes that are not excluded, in input order. It is valid until m is closed.
func (m *Matrix) Reader(threads int) (*matrix.Reader, error) {
	geneIndexes := m.RetainedGenes()
	slices.SortFunc(geneIndexes, func(a, b int32) int { return cmp.Compare(m.rowIndexes[a], m.rowIndexes[b]) })
	geneIDs := make([]string, len(geneIndexes))
	for i, gene := range geneIndexes {
		geneIDs[i] = m.Genes[gene]
	}
	if m.IsSparse() && m.Basis == nil {
		return m.newSparseReader(geneIndexes, geneIDs, threads)
	}
	r, err := matrix.Generate(m.Header, geneIDs, threads, func(i int, row []float64) error {
		if m.IsSparse() {
			values, err := m.expandRow(int(geneIndexes[i]), nil)
			copy(row, values)
			return err
		}
		values, err := m.values.Get(m.computeRowOffset(int(geneIndexes[i])), len(row), row)
		copy(row, values)
		return err
	})
	r.Lengths = matrixspec.SelectElements(m.Lengths, geneIndexes)
	return r, err
}

// Close frees the values. The exported fields stay valid.
func (m *Matrix) Close() {
	m.values.Close()
	m.sparse.close()
	m.arena.Free()
}

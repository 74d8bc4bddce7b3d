package workmatrix

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

var errNotDense = errors.New("the matrix is sparse, and this operation requires Densify first")

// sparseValues holds the non-zero values of a Matrix, by input row.
type sparseValues struct {
	// Both have a width of 1. Row i takes counts[i] elements from offsets[i] on, and may
	// not grow past offsets[i+1].
	sampleIndexes *scratch.Rows[int32]
	values        *scratch.Rows[float64]
	offsets       []int
	counts        []int32
	// valueType is a valueType that holds every value.
	valueType atomic.Int32
	arena     scratch.Arena
}

// LoadSparse is Load, except that it retains only the non-zero values if from.IsSparse.
// They take 12 bytes each.
func LoadSparse(ctx context.Context, from *matrix.Reader, maxResidentBytes int64, tempDir string) (*Matrix, error) {
	if !from.IsSparse() {
		return Load(ctx, from, maxResidentBytes, tempDir)
	}
	m := &Matrix{Header: from.Header, Name: from.Name(), sparse: &sparseValues{offsets: []int{0}}}
	rowIDs, err := m.sparse.readRows(ctx, from, maxResidentBytes, tempDir)
	if err != nil {
		m.Close()
		return nil, err
	}
	m.indexGenes(rowIDs, from.Lengths)
	return m, nil
}

// readRows stores the rows of from, and returns their gene IDs. It moves them to disk once they exceed maxResidentBytes.
func (s *sparseValues) readRows(
	ctx context.Context, from *matrix.Reader, maxResidentBytes int64, tempDir string,
) (rowIDs []string, err error) {
	defer parallel.Recover(&err)
	maxGeneCount := int64(matrixspec.MaxGenes)
	if from.MaxGeneCount > 0 {
		maxGeneCount = int64(from.MaxGeneCount)
	}
	capacity := int(min(max(0, maxResidentBytes)/matrixspec.SparseEntryBytes, maxGeneCount*int64(len(from.Samples))))
	memory := matrix.SparseRow{
		SampleIndexes: scratch.Make[int32](&s.arena, capacity),
		Values:        scratch.Make[float64](&s.arena, capacity),
	}
	s.sampleIndexes = scratch.RowsInMemory(memory.SampleIndexes, 1)
	s.values = scratch.RowsInMemory(memory.Values, 1)
	s.valueType.Store(int32(from.ValueType))
	err = from.ScanSparse(ctx, func(geneID string, row matrix.SparseRow) error {
		offset := s.offsets[len(rowIDs)]
		if s.values.Resident() && offset+len(row.Values) > capacity {
			if err := s.moveToDisk(ctx, truncateRow(memory, offset), tempDir); err != nil {
				return err
			}
		}
		rowIDs = append(rowIDs, strings.Clone(geneID))
		s.offsets = append(s.offsets, offset+len(row.Values))
		s.counts = append(s.counts, int32(len(row.Values)))
		return s.writeValues(offset, row)
	})
	return rowIDs, err
}

// truncateRow returns the first count values of row.
func truncateRow(row matrix.SparseRow, count int) matrix.SparseRow {
	return matrix.SparseRow{SampleIndexes: row.SampleIndexes[:count], Values: row.Values[:count]}
}

// moveToDisk replaces the memory of s, whose contents are resident, by scratch files in tempDir.
func (s *sparseValues) moveToDisk(ctx context.Context, resident matrix.SparseRow, tempDir string) (err error) {
	defer s.arena.Free()
	s.sampleIndexes, err = scratch.RowsOnDisk[int32](ctx, tempDir, 1)
	if err != nil {
		return err
	}
	s.values, err = scratch.RowsOnDisk[float64](ctx, tempDir, 1)
	if err != nil {
		return err
	}
	return s.writeValues(0, resident)
}

func (s *sparseValues) writeValues(offset int, row matrix.SparseRow) error {
	if err := s.sampleIndexes.Put(offset, row.SampleIndexes); err != nil {
		return err
	}
	return s.values.Put(offset, row.Values)
}

func (s *sparseValues) close() {
	if s != nil {
		s.sampleIndexes.Close()
		s.values.Close()
		s.arena.Free()
	}
}

// countResidentBytes is at least 1 for resident values, so that a matrix of zeros is resident too.
func (s *sparseValues) countResidentBytes() int64 {
	if !s.values.Resident() {
		return 0
	}
	return max(1, matrixspec.SparseEntryBytes*int64(s.offsets[len(s.counts)]))
}

// IsSparse reports whether m holds only its non-zero values. NonZeroCount and the methods
// for a SparseRow require that. SetRow and Columns require the opposite.
func (m *Matrix) IsSparse() bool { return m.sparse != nil }

// NonZeroCount returns the number of values in the SparseRow of the gene at geneIndex.
func (m *Matrix) NonZeroCount(geneIndex int) int {
	return int(m.sparse.counts[m.rowIndexes[geneIndex]])
}

// ReadSparseRow returns the non-zero values of the gene at geneIndex. They alias the
// matrix if it is resident, and otherwise buffer, which is grown as required.
func (m *Matrix) ReadSparseRow(geneIndex int, buffer *matrix.SparseRow) (row matrix.SparseRow, err error) {
	s := m.sparse
	count := m.NonZeroCount(geneIndex)
	if !s.values.Resident() {
		buffer.SampleIndexes = slices.Grow(buffer.SampleIndexes[:0], count)[:count]
		buffer.Values = slices.Grow(buffer.Values[:0], count)[:count]
		row = *buffer
	}
	offset := s.offsets[m.rowIndexes[geneIndex]]
	row.SampleIndexes, err = s.sampleIndexes.Get(offset, count, row.SampleIndexes)
	if err == nil {
		row.Values, err = s.values.Get(offset, count, row.Values)
	}
	return row, err
}

// SetSparseRow replaces the values of the gene at geneIndex by row, which must not have more of them.
func (m *Matrix) SetSparseRow(geneIndex int, row matrix.SparseRow) error {
	s := m.sparse
	if maxCount := m.NonZeroCount(geneIndex); len(row.Values) > maxCount {
		return fmt.Errorf("gene %q has capacity for %d values, got %d", m.Genes[geneIndex], maxCount, len(row.Values))
	}
	if err := matrixspec.CheckSparseRow(row.SampleIndexes, row.Values, len(m.Samples)); err != nil {
		return fmt.Errorf("%s: gene %q %w", m.Name, m.Genes[geneIndex], err)
	}
	for {
		current := s.valueType.Load()
		widened := int32(matrixspec.ValueType(current).Widen(row.Values))
		if widened == current || s.valueType.CompareAndSwap(current, widened) {
			break
		}
	}
	s.counts[m.rowIndexes[geneIndex]] = int32(len(row.Values))
	return s.writeValues(s.offsets[m.rowIndexes[geneIndex]], row)
}

// ForEachSparseRow passes the SparseRow of every gene that is not excluded to visit, on workerCount workers.
func (m *Matrix) ForEachSparseRow(
	ctx context.Context, workerCount int, visit func(worker, geneIndex int, row matrix.SparseRow) error,
) error {
	return m.visitSparseRows(ctx, workerCount, false, visit)
}

func (m *Matrix) visitSparseRows(
	ctx context.Context, workerCount int, includesExcluded bool, visit func(worker, geneIndex int, row matrix.SparseRow) error,
) error {
	buffers := make([]matrix.SparseRow, workerCount)
	taskGenes := max(1, 256<<10/len(m.Samples))
	return parallel.Ranges(ctx, workerCount, len(m.Genes), taskGenes, func(worker, start, end int) error {
		for gene := start; gene < end; gene++ {
			if m.ExclusionReasons[gene] != "" && !includesExcluded {
				continue
			}
			row, err := m.ReadSparseRow(gene, &buffers[worker])
			if err != nil {
				return err
			}
			if err := visit(worker, gene, row); err != nil {
				return err
			}
		}
		return nil
	})
}

// expandRow is Row for a sparse matrix.
func (m *Matrix) expandRow(geneIndex int, buffer []float64) ([]float64, error) {
	row, err := m.ReadSparseRow(geneIndex, new(matrix.SparseRow))
	if err != nil {
		return nil, err
	}
	if buffer == nil {
		buffer = make([]float64, m.Stride())
	}
	matrixspec.ExpandRow(buffer[:m.Stride()], row.SampleIndexes, row.Values)
	for sample, value := range m.Basis {
		buffer[sample] -= float64(m.Offsets[geneIndex] * value)
	}
	return buffer[:m.Stride()], nil
}

// retainSparseSamples removes the values of all samples but those in retained, which is ascending, and renumbers those.
func (m *Matrix) retainSparseSamples(ctx context.Context, workerCount int, retained []int32) error {
	// newNumbers holds the new 1-based number of each sample, or 0.
	newNumbers := make([]int32, len(m.Samples))
	for i, sample := range retained {
		newNumbers[sample] = int32(i + 1)
	}
	m.Basis = matrixspec.SelectElements(m.Basis, retained)
	return m.visitSparseRows(ctx, workerCount, true, func(_, geneIndex int, row matrix.SparseRow) error {
		count := 0
		for i, sample := range row.SampleIndexes {
			if newNumbers[sample] != 0 {
				row.SampleIndexes[count] = newNumbers[sample] - 1
				row.Values[count] = row.Values[i]
				count++
			}
		}
		return m.SetSparseRow(geneIndex, truncateRow(row, count))
	})
}

// Densify makes a sparse matrix dense, and does nothing to a dense one. The dense values stay in
// memory if they take at most maxResidentBytes, and otherwise go to a scratch file in tempDir.
// The sparse values are freed after that. On error m remains sparse.
func (m *Matrix) Densify(ctx context.Context, workerCount int, maxResidentBytes int64, tempDir string) (err error) {
	if !m.IsSparse() {
		return nil
	}
	defer parallel.Recover(&err)
	m.storageStride = m.Stride()
	if valueCount := len(m.Genes) * m.storageStride; 8*int64(valueCount) <= maxResidentBytes {
		m.values = scratch.RowsInMemory(scratch.Make[float64](&m.arena, valueCount), 1)
	} else {
		m.values, err = scratch.RowsOnDisk[float64](ctx, tempDir, 1)
		if err != nil {
			return err
		}
	}
	err = m.visitRows(ctx, workerCount, true, func(_, geneIndex int, row []float64) error {
		return m.values.Put(m.computeRowOffset(geneIndex), row)
	})
	if err != nil {
		m.values.Close()
		m.values = nil
		m.arena.Free()
		return err
	}
	m.sparse.close()
	m.sparse = nil
	m.Offsets = nil
	m.Basis = nil
	return nil
}

// newSparseReader streams the genes at geneIndexes, whose IDs are geneIDs.
func (m *Matrix) newSparseReader(geneIndexes []int32, geneIDs []string, threads int) (*matrix.Reader, error) {
	r, err := matrix.GenerateSparse(m.Header, geneIDs, threads, func(i int, out *matrix.SparseRow) error {
		row, err := m.ReadSparseRow(int(geneIndexes[i]), out)
		out.SampleIndexes = append(out.SampleIndexes[:0], row.SampleIndexes...)
		out.Values = append(out.Values[:0], row.Values...)
		return err
	})
	r.ValueType = matrixspec.ValueType(m.sparse.valueType.Load())
	r.Lengths = matrixspec.SelectElements(m.Lengths, geneIndexes)
	return r, err
}

package preprocess

import (
	"slices"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/resource"
	"gonum.org/v1/gonum/floats"
)

// densify makes the matrix dense if it is sparse. The dense values stay in memory if they take no
// more than a build allows a matrix, and otherwise go to a scratch file.
func (j *job) densify() error {
	m := j.matrix
	if !m.IsSparse() {
		return nil
	}
	totalBytes := j.Memory + m.ResidentBytes()
	maxResidentBytes := min(j.Memory/2, (totalBytes-resource.ProcessBytes)*2/5-8*int64(m.Stride()))
	denseBytes := 8 * int64(len(m.Genes)) * int64(m.Stride())
	if freeBytes, _, err := disk.GetFreeSpace(j.TempDir); err == nil && denseBytes > max(maxResidentBytes, freeBytes) {
		return j.errorf(
			"needs the matrix in dense form, which takes %s, but %s has %s free; start with the step metacells, or use another {TempDir}",
			resource.FormatBytes(denseBytes),
			j.TempDir,
			resource.FormatBytes(freeBytes),
		)
	}
	if err := m.Densify(j.ctx, j.Threads, maxResidentBytes, j.TempDir); err != nil {
		return err
	}
	j.Memory = totalBytes - m.ResidentBytes()
	j.Threads = max(1, int(min(int64(j.Threads), j.Memory/2/getWorkerBytes(m))))
	return nil
}

// requiresDense reports whether the step that text names must have dense rows from the start.
// Filters only read rows, and rewriteRows and forEachBlock call densify themselves.
func requiresDense(text string) bool {
	isSparseScale := slices.Contains([]string{depthStep, "cpm", log2Step, log2Step + "=1", residualsStep}, text)
	return hasEffect(text, ^geneFilter) && !isSparseScale
}

// readNonZeros returns the values of gene that are not 0, including missing ones. The result
// aliases the matrix or buffer. The matrix must have no Basis.
func (j *job) readNonZeros(gene int, buffer *nonZeroBuffer) (matrix.SparseRow, error) {
	if j.matrix.IsSparse() {
		return j.matrix.ReadSparseRow(gene, &buffer.sparse)
	}
	if buffer.dense == nil {
		buffer.dense = make([]float64, j.matrix.Stride())
	}
	dense, err := j.matrix.Row(gene, buffer.dense)
	row := matrix.SparseRow{SampleIndexes: buffer.sparse.SampleIndexes[:0], Values: buffer.sparse.Values[:0]}
	for sample, value := range dense {
		if value != 0 {
			row.SampleIndexes = append(row.SampleIndexes, int32(sample))
			row.Values = append(row.Values, value)
		}
	}
	buffer.sparse = row
	return row, err
}

// nonZeroBuffer holds one worker's memory for readNonZeros.
type nonZeroBuffer struct {
	sparse matrix.SparseRow
	dense  []float64
}

// hasImplicitZeros reports whether the matrix omits values, and those are 0.
func (j *job) hasImplicitZeros() bool { return j.matrix.IsSparse() && j.matrix.Basis == nil }

// forEachGeneValues is forEachGene for a visit that depends on neither the order of a row's values nor
// its zeros: values omits zeroCount zeros of the row.
func (j *job) forEachGeneValues(visit func(worker, gene int, values []float64, zeroCount int)) error {
	if !j.hasImplicitZeros() {
		return j.forEachGene(func(worker, gene int, row []float64) error {
			visit(worker, gene, row, 0)
			return nil
		})
	}
	return j.matrix.ForEachSparseRow(j.ctx, j.Threads, func(worker, gene int, row matrix.SparseRow) error {
		visit(worker, gene, row.Values, len(j.matrix.Samples)-len(row.Values))
		return nil
	})
}

// selectGenesByValues is selectGenes for a predicate that ignores zeros.
func (j *job) selectGenesByValues(predicate func(values []float64) bool) ([]int32, error) {
	passed := make([]bool, len(j.matrix.Genes))
	err := j.forEachGeneValues(func(_, gene int, values []float64, _ int) { passed[gene] = predicate(values) })
	return slices.DeleteFunc(j.matrix.RetainedGenes(), func(gene int32) bool { return !passed[gene] }), err
}

// sumOverSparseGenes is sumOverGenes for a matrix that has implicit zeros.
func (j *job) sumOverSparseGenes(width int, add func(sums []float64, row matrix.SparseRow)) ([]float64, error) {
	buffers := make([]matrix.SparseRow, j.Threads)
	return j.sumOverGeneIndexes(width, func(sums []float64, worker, gene int) error {
		row, err := j.matrix.ReadSparseRow(gene, &buffers[worker])
		if err == nil {
			add(sums, row)
		}
		return err
	})
}

// sumSparseGenesAbove is sumGenesAbove for a matrix that has implicit zeros.
func (j *job) sumSparseGenesAbove(minGeneTotal float64) ([]float64, error) {
	return j.sumOverSparseGenes(len(j.matrix.Samples), func(sums []float64, row matrix.SparseRow) {
		if floats.Sum(row.Values) > minGeneTotal {
			for i, sample := range row.SampleIndexes {
				sums[sample] += row.Values[i]
			}
		}
	})
}

// rewriteNonZeros replaces each stored value of the retained genes of a sparse matrix by the result of update.
func (j *job) rewriteNonZeros(update func(gene int, sample int32, value float64) float64) error {
	return j.matrix.ForEachSparseRow(j.ctx, j.Threads, func(_, gene int, row matrix.SparseRow) error {
		for i, sample := range row.SampleIndexes {
			row.Values[i] = update(gene, sample, row.Values[i])
		}
		return j.matrix.SetSparseRow(gene, row)
	})
}

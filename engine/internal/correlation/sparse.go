package correlation

import (
	"context"
	"math"
	"slices"

	"github.com/corank/corank/engine/internal/sparse"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/kernel"
)

// sparseMatrix adapts a sparse workmatrix.Matrix to sparse.Matrix.
type sparseMatrix struct{ *workmatrix.Matrix }

func (m sparseMatrix) SampleCount() int            { return len(m.Samples) }
func (m sparseMatrix) NonZeroCount(gene int32) int { return m.Matrix.NonZeroCount(int(gene)) }
func (m sparseMatrix) IsResident() bool            { return m.ResidentBytes() > 0 }

func (m sparseMatrix) ReadRow(gene int32, buffer sparse.Row) (sparse.Row, error) {
	row, err := m.ReadSparseRow(int(gene), (*matrix.SparseRow)(&buffer))
	return sparse.Row(row), err
}

// prepareSparse makes s compute Pearson's r from the non-zero values of its matrix, which it does not
// change. It excludes the constant genes. If it returns sparse.ErrImprecise, it has excluded none.
func (s *Source) prepareSparse(ctx context.Context) (err error) {
	m := s.matrix
	genes := m.RetainedGenes()
	if len(genes) == 0 {
		return nil
	}
	s.sparse, err = sparse.Prepare(ctx, sparseMatrix{m}, genes, sparse.Config{
		Offsets: m.Offsets, Basis: m.Basis, Absolute: s.Absolute, Kernels: s.Kernels, Workers: s.Workers, Memory: s.Memory,
	})
	if err != nil {
		return err
	}
	s.GeneIndexes = s.sparse.GeneIndexes
	for _, gene := range genes {
		if _, varies := slices.BinarySearch(s.GeneIndexes, gene); !varies {
			m.ExclusionReasons[gene] = constantReason
		}
	}
	s.Progress(1)
	return nil
}

// readSparseProfile is Profile for a sparse matrix, whose rows are not standardised.
func (s *Source) readSparseProfile(gene int32, out []float64) ([]float64, error) {
	row, err := s.matrix.Row(int(gene), out)
	if err != nil {
		return nil, err
	}
	row = row[:s.sampleCount]
	center(row)
	var squares float64
	for _, value := range row {
		squares += float64(value * value) // Without fusion, every processor gives the same bits.
	}
	kernel.ApplyAffine(row, 1/math.Sqrt(squares), 0)
	return row, nil
}

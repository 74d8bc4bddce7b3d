package correlation

import (
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/scratch"
)

// A source with Config.ReplacesRows stores each vector once: its limbs in the packed record, and
// the 32-bit remainders of the limbs in half of its row of the matrix. Together they are as precise
// as float64, and give the rotated vector, which has the same products.

// getVectorMatrix returns the matrix whose rows are the vectors. It panics if they were replaced.
func (s *Source) getVectorMatrix() *workmatrix.Matrix {
	if s.remainders != nil {
		panic("correlation: the rows of a source with Config.ReplacesRows were read")
	}
	return s.matrix
}

// copiesRows reports whether readRow requires a buffer.
func (s *Source) copiesRows() bool { return s.remainders != nil || s.matrix.ResidentBytes() == 0 }

// readRow returns the float64 vector of gene, padded to the stride. It may use buffer, which must be
// that long if copiesRows.
func (s *Source) readRow(worker int, gene int32, buffer []float64) ([]float64, error) {
	if s.remainders == nil {
		return s.matrix.Row(int(gene), buffer)
	}
	e := &s.exactBuffers[worker]
	if e.record == nil {
		e.record = make([]byte, s.recordBytes)
		e.remainders = make([]float64, s.stride/2)
	}
	limbs, err := s.packed.GetAt(int(gene), s.coarseBytes, s.recordBytes-s.coarseBytes, e.record)
	if err != nil {
		return nil, err
	}
	remainders, err := s.remainders.Row(int(gene), e.remainders)
	if err != nil {
		return nil, err
	}
	row := buffer[:s.stride]
	s.Kernels.UnpackLimbs(row, scratch.Cast[int16](limbs), scratch.Cast[int32](remainders), s.scales[gene].unit/(1<<kernel.LimbBits))
	return row, nil
}

// appendRows appends the readRow of each of genes to rows. buffer has a stride for each if copiesRows.
func (s *Source) appendRows(worker int, rows [][]float64, genes []int32, buffer []float64) ([][]float64, error) {
	if s.remainders == nil {
		return s.matrix.AppendRows(rows, genes, buffer)
	}
	for i, gene := range genes {
		row, err := s.readRow(worker, gene, buffer[i*s.stride:])
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

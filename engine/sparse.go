package engine

import (
	"context"
	"errors"

	"github.com/corank/corank/engine/internal/correlation"
	"github.com/corank/corank/engine/internal/sparse"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/scratch"
	"gonum.org/v1/gonum/floats"
)

// acceptsSparse reports whether the measure can be computed from the non-zero values alone.
func (o Options) acceptsSparse() bool {
	measure := o.getMeasure()
	return measure.IsDotProduct && measure.prepareVectors == nil
}

// measureShape returns the shape of m, without hasMissing.
func measureShape(m *workmatrix.Matrix) matrixShape {
	shape := matrixShape{geneIDs: m.Genes, sampleCount: len(m.Samples), isSpilled: m.ResidentBytes() == 0, isSparse: m.IsSparse()}
	shape.residentBytes = m.ResidentBytes()
	if shape.isSparse {
		for gene := range m.Genes {
			shape.nonZeroCount += int64(m.NonZeroCount(gene))
		}
	}
	return shape
}

// scanShape reads reader, and returns the shape in which a build would hold its matrix.
func (o Options) scanShape(ctx context.Context, reader *matrix.Reader) (shape matrixShape, err error) {
	shape = matrixShape{sampleCount: len(reader.Samples), isSparse: reader.IsSparse() && o.acceptsSparse()}
	if reader.IsSparse() {
		err = reader.ScanSparse(ctx, func(geneID string, row matrix.SparseRow) error {
			shape.geneIDs = append(shape.geneIDs, geneID)
			shape.nonZeroCount += int64(len(row.Values))
			return nil
		})
		return shape, err
	}
	var arena scratch.Arena
	defer arena.Free()
	window := scratch.Make[float64](&arena, reader.WindowLength(o.Limits))
	err = reader.Scan(ctx, window, func(geneID string, row []float64) error {
		shape.geneIDs = append(shape.geneIDs, geneID)
		shape.hasMissing = shape.hasMissing || floats.HasNaN(row)
		return nil
	})
	return shape, err
}

// getMatrixBytes returns the size of the values, and whether they stay in memory under memoryLimit.
func (s matrixShape) getMatrixBytes(memoryLimit int64) (byteCount int64, isResident bool) {
	if s.isSparse {
		byteCount = max(s.residentBytes, sparse.EntryBytes*s.nonZeroCount)
		return byteCount, !s.isSpilled && byteCount <= getMaxResidentBytes(memoryLimit)
	}
	rowBytes := problemSize{sampleCount: s.sampleCount}.getRowBytes()
	byteCount = max(s.residentBytes, int64(len(s.geneIDs))*rowBytes)
	return byteCount, byteCount+rowBytes <= getMaxResidentBytes(memoryLimit)
}

// getSparseBytes returns the minimum and the maximum useful memory of the source of a sparse matrix.
func (s matrixShape) getSparseBytes(memoryLimit int64, workerCount int) (minBytes, usefulBytes int64) {
	var diskEntries int64
	if _, isResident := s.getMatrixBytes(memoryLimit); !isResident {
		diskEntries = s.nonZeroCount
	}
	return sparse.Bytes(len(s.geneIDs), s.sampleCount, diskEntries, workerCount)
}

// getEquivalentSampleCount returns the number of samples of a dense matrix whose build takes as long.
func (s matrixShape) getEquivalentSampleCount() int {
	// A non-zero value costs about this many multiply-adds of the dense screen.
	const relativeCost = 5
	if !s.isSparse {
		return s.sampleCount
	}
	return int(relativeCost * s.nonZeroCount / int64(len(s.geneIDs)))
}

// replan sets b.plan for m, whose shape normalisation may have changed. If isDense is set, it then makes m dense.
func (b *builder) replan(ctx context.Context, m *workmatrix.Matrix, isDense bool) (err error) {
	shape := measureShape(m)
	if isDense && shape.isSparse {
		shape = matrixShape{geneIDs: m.Genes, sampleCount: len(m.Samples)}
	}
	b.plan, err = b.planBuild(shape, b.outputDirectory)
	if err != nil || !isDense {
		return err
	}
	return m.Densify(ctx, b.plan.Threads, getMaxResidentBytes(b.Memory), b.TempDir)
}

// prepareCorrelations is correlation.Prepare, but makes m dense if its sparse form would lose precision.
func (b *builder) prepareCorrelations(
	ctx context.Context, m *workmatrix.Matrix, config correlation.Config,
) (*correlation.Source, error) {
	source, err := correlation.Prepare(ctx, m, config)
	if !errors.Is(err, sparse.ErrImprecise) {
		return source, err
	}
	if err := b.replan(ctx, m, true); err != nil {
		return nil, err
	}
	if b.pool != nil {
		b.pool.SetLimit(b.plan.poolBytes)
	}
	return correlation.Prepare(ctx, m, b.newSourceConfig(len(m.Samples)))
}

package workmatrix

import (
	"context"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

// DropSamples removes each sample whose element of reasons is not "". At least one must remain.
func (m *Matrix) DropSamples(ctx context.Context, workerCount int, reasons []string) error {
	var retained []int32
	for sample, reason := range reasons {
		if reason == "" {
			retained = append(retained, int32(sample))
		} else {
			m.Dropped = append(m.Dropped, network.DroppedSample{Name: m.Samples[sample], Reason: reason})
		}
	}
	if len(retained) == len(m.Samples) {
		return nil
	}
	retainSamples := m.retainDenseSamples
	if m.IsSparse() {
		retainSamples = m.retainSparseSamples
	}
	err := retainSamples(ctx, workerCount, retained)
	m.Header = m.SelectSamples(retained)
	return err
}

// retainDenseSamples moves the values of the samples in retained, which is ascending, to the start of each row.
func (m *Matrix) retainDenseSamples(ctx context.Context, workerCount int, retained []int32) error {
	return m.visitRows(ctx, workerCount, true, func(_, geneIndex int, row []float64) error {
		for i, sample := range retained {
			row[i] = row[sample]
		}
		clear(row[len(retained):])
		return m.SetRow(geneIndex, row[:matrixspec.Stride(len(retained))])
	})
}

// Columns buffers consecutive samples of a matrix, each as one slice.
type Columns struct {
	// First is the index of the first buffered sample, and Count the number of them.
	First, Count int

	matrix      *Matrix
	geneIndexes []int32
	values      []float64
}

// NewColumns allocates from arena a buffer for sampleCount samples of the genes at
// geneIndexes. Each sample takes 8·Stride(len(geneIndexes)) bytes.
func (m *Matrix) NewColumns(arena *scratch.Arena, geneIndexes []int32, sampleCount int) *Columns {
	return &Columns{matrix: m, geneIndexes: geneIndexes,
		values: scratch.Make[float64](arena, sampleCount*matrixspec.Stride(len(geneIndexes)))}
}

// Sample returns the values of sample First+i.
func (c *Columns) Sample(i int) []float64 {
	return c.values[i*matrixspec.Stride(len(c.geneIndexes)):][:len(c.geneIndexes)]
}

// Read buffers as many samples as fit, starting at firstSample.
func (c *Columns) Read(ctx context.Context, workerCount, firstSample int) error {
	stride := matrixspec.Stride(len(c.geneIndexes))
	c.First = firstSample
	c.Count = min(len(c.values)/stride, len(c.matrix.Samples)-firstSample)
	return c.visitTiles(ctx, workerCount, c.matrix.values.Get, func(offset int, rows [][]float64) error {
		for sample := range c.Count {
			column := c.values[sample*stride+offset:][:len(rows)]
			for i, row := range rows {
				column[i] = row[sample]
			}
		}
		return nil
	})
}

// Write stores the buffered samples in the matrix.
func (c *Columns) Write(ctx context.Context, workerCount int) error {
	m := c.matrix
	stride := matrixspec.Stride(len(c.geneIndexes))
	getBlank := func(offset, count int, buffer []float64) ([]float64, error) {
		return m.values.Reserve(offset, count, buffer), nil
	}
	return c.visitTiles(ctx, workerCount, getBlank, func(offset int, rows [][]float64) error {
		for sample := range c.Count {
			for i, value := range c.values[sample*stride+offset:][:len(rows)] {
				rows[i][sample] = value
			}
		}
		for i, row := range rows {
			if err := m.values.Put(m.computeRowOffset(int(c.geneIndexes[offset+i]))+c.First, row); err != nil {
				return err
			}
		}
		return nil
	})
}

// ColumnTileGenes is the number of rows that each worker of Columns.Read and Columns.Write buffers.
// They fill one cache line of each sample.
const ColumnTileGenes = 8

// visitTiles passes visit up to ColumnTileGenes rows at a time, restricted to the buffered
// samples, with the offset of the first in c.geneIndexes. getValues provides each row.
func (c *Columns) visitTiles(
	ctx context.Context, workerCount int,
	getValues func(offset, count int, buffer []float64) ([]float64, error),
	visit func(offset int, rows [][]float64) error,
) error {
	const taskGenes = 64 * ColumnTileGenes
	if c.matrix.IsSparse() {
		return errNotDense
	}
	var arena scratch.Arena
	defer arena.Free()
	buffers := scratch.Make[float64](&arena, workerCount*ColumnTileGenes*c.Count)
	return parallel.Ranges(ctx, workerCount, len(c.geneIndexes), taskGenes, func(worker, start, end int) (err error) {
		var tile [ColumnTileGenes][]float64
		for offset := start; offset < end && err == nil; offset += ColumnTileGenes {
			rows := tile[:min(ColumnTileGenes, end-offset)]
			for i := range rows {
				rowOffset := c.matrix.computeRowOffset(int(c.geneIndexes[offset+i]))
				rows[i], err = getValues(rowOffset+c.First, c.Count, buffers[(worker*ColumnTileGenes+i)*c.Count:])
				if err != nil {
					return err
				}
			}
			err = visit(offset, rows)
		}
		return err
	})
}

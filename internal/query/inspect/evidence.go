package inspect

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/query"
	"gonum.org/v1/gonum/floats"
)

// AddEvidence returns result, a table of edges or neighbors of the joint network v, with a column
// r_NAME for each study, in name order: the pair's correlation in that study after its normalisation, or NaN if
// the study has no vector for one of the genes. paths and options are those of the build, as for
// engine.Join with Recorded, which AddEvidence sets.
func AddEvidence(
	ctx context.Context, view *query.View, result table.Batches, paths []string, options engine.JoinOptions,
) table.Batches {
	return func(yield func(table.Batch, error) bool) {
		options.Limits = options.WithDefaults("")
		m, err := loadStudies(ctx, view, paths, options)
		if err != nil {
			yield(nil, err)
			return
		}
		defer m.Close()
		for batch, err := range result {
			if err == nil {
				batch, err = appendCorrelations(ctx, batch, m, options.Threads)
			}
			if !yield(batch, err) || err != nil {
				return
			}
		}
	}
}

// loadStudies returns the joint matrix of v, which the caller must close.
func loadStudies(
	ctx context.Context, view *query.View, paths []string, options engine.JoinOptions,
) (*workmatrix.Matrix, error) {
	if view.Input == nil || view.Input.Joint == nil {
		return nil, option.Errorf("%s was not built from several studies, so {Matrix} has nothing to add; omit it", view.Path)
	}
	options.Recorded = view.Input.Joint
	reader, err := engine.Join(ctx, paths, options)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return workmatrix.Load(ctx, reader, options.Memory/4, options.TempDir)
}

// appendCorrelations returns batch followed by each study's correlations of the genes in its first two columns.
func appendCorrelations(ctx context.Context, batch table.Batch, m *workmatrix.Matrix, workerCount int) (table.Batch, error) {
	studies := m.Joint.Studies
	columns := make([]table.Numbers[float32], len(studies))
	extended := slices.Clip(batch)
	for i, study := range studies {
		columns[i] = make(table.Numbers[float32], batch.RowCount())
		extended = append(extended, table.Column{Name: "r_" + study.Name, Values: columns[i]})
	}
	slices.SortFunc(extended[len(batch):], func(a, b table.Column) int { return strings.Compare(a.Name, b.Name) })
	buffers := make([][]float64, 2*workerCount)
	return extended, parallel.Ranges(ctx, workerCount, batch.RowCount(), 256, func(worker, start, end int) (err error) {
		for pair := start; pair < end; pair++ {
			var rows [2][]float64
			for side := range rows {
				buffer := &buffers[2*worker+side]
				*buffer = slices.Grow((*buffer)[:0], m.Stride())[:m.Stride()]
				rows[side], err = readGeneRow(m, batch[side].Cell(pair), *buffer)
				if err != nil {
					return err
				}
			}
			offset := 0
			for i, study := range studies {
				columns[i][pair] = correlateVectors(rows[0][offset:][:study.SampleCount], rows[1][offset:][:study.SampleCount])
				offset += study.SampleCount
			}
		}
		return nil
	})
}

// readGeneRow returns the row of m for the gene ID in field.
func readGeneRow(m *workmatrix.Matrix, field any, buffer []float64) ([]float64, error) {
	id, _ := field.(string)
	gene, found := slices.BinarySearch(m.Genes, id)
	if !found {
		return nil, fmt.Errorf("no study has the gene %v; the table must start with two columns of the network's genes", field)
	}
	return m.Row(gene, buffer)
}

// correlateVectors returns the dot product of two unit vectors, or NaN if either is zero.
func correlateVectors(a, b []float64) float32 {
	product := floats.Dot(a, b)
	if product == 0 && (floats.Dot(a, a) == 0 || floats.Dot(b, b) == 0) {
		return float32(math.NaN())
	}
	return float32(product)
}

package engine

import (
	"context"

	"github.com/corank/corank/engine/internal/correlation"
	"github.com/corank/corank/engine/internal/selection"
	"github.com/corank/corank/engine/internal/significance"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/option"
)

// listExtraColumns returns the names of the network's columns beyond the standard ones.
func (o Options) listExtraColumns() []string {
	if o.PValues {
		return []string{"p_value", "fdr"}
	}
	return nil
}

// checkTestable returns an error if b.PValues is set, and the normalisation of m leaves no known null distribution.
func (b *builder) checkTestable(m *workmatrix.Matrix) error {
	if !b.PValues {
		return nil
	}
	if preprocess.Whitened(m.Steps) {
		return option.Errorf(
			"%s: its principal components were shrunk or removed, so its correlations have no p-values; omit {PValues}",
			m.Name,
		)
	}
	if preprocess.HasMetacells(m.Steps) {
		return option.Errorf(
			"%s: grouping similar cells correlates even independent genes, so metacells have no p-values; omit {PValues}",
			m.Name,
		)
	}
	batchCount, err := preprocess.CountBatches(m.Header)
	if err != nil {
		return option.Errorf("%s: {PValues} requires its degrees of freedom, but %w", m.Name, err)
	}
	if len(m.Samples) < batchCount+2 {
		return option.Errorf("%s: centring its %d samples in %d batches leaves no degrees of freedom for {PValues}; use larger batches",
			m.Name, len(m.Samples), batchCount)
	}
	return nil
}

// addPValues tests all pairs of source, and returns a sink that passes each edge to sink with its p-value and FDR.
func (b *builder) addPValues(ctx context.Context, source *correlation.Source, sink selection.Sink) (selection.Sink, error) {
	var centeredBatches []string
	if batchCount, _ := preprocess.CountBatches(b.matrix.Header); batchCount > 1 { // checkTestable has reported any error.
		centeredBatches = b.matrix.Batches
	}
	buffer := make([]float64, b.matrix.Stride())
	tests, err := significance.New(ctx, significance.Input{
		GeneCount:   len(source.GeneIndexes),
		SampleCount: len(b.matrix.Samples),
		ReadVector:  func(gene int) ([]float64, error) { return source.Profile(source.GeneIndexes[gene], buffer) },
		CountSharedSamples: func(geneA, geneB int) int {
			return source.SharedSampleCount(source.GeneIndexes[geneA], source.GeneIndexes[geneB])
		},
		CenteredBatches: centeredBatches,
		IsRanked:        source.Spearman,
		Depths:          b.confoundingDepths,
	}, source.Kernels, b.plan.Threads)
	if err != nil {
		return nil, err
	}
	b.addCleanup(tests.Close)
	config := b.newLinalgConfig("testing all pairs")
	if b.usesScreen() {
		config.Memory = source.Memory
	}
	err = source.Tiles(config)(ctx, linalg.RowBlock{To: len(source.GeneIndexes)}, func(worker int, tile *linalg.Tile) error {
		for row := range tile.Rows {
			column := findFirstUpperColumn(tile, row)
			tests.Count(worker, tile.Row+row, tile.Column+column, tile.RowValues(row)[column:])
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := tests.Adjust(ctx); err != nil {
		return nil, err
	}
	sourceIndexes := make([]int32, len(b.matrix.Genes))
	for i, gene := range source.GeneIndexes {
		sourceIndexes[gene] = int32(i)
	}
	return &pValueSink{
		Sink:          sink,
		tests:         tests,
		source:        source,
		sourceIndexes: sourceIndexes,
		buffers:       make([][]float32, b.plan.Threads),
	}, nil
}

// findFirstUpperColumn returns the first column of tile's row that lies above the diagonal, or tile.Columns if none does.
func findFirstUpperColumn(tile *linalg.Tile, row int) int {
	return min(tile.Columns, max(0, tile.Row+row+1-tile.Column))
}

// pValueSink adds the columns p_value and fdr to the edges that it passes to Sink.
type pValueSink struct {
	selection.Sink
	tests  *significance.Tests
	source *correlation.Source
	// sourceIndexes maps the index of a matrix row to its index in source.Genes.
	sourceIndexes []int32
	// buffers holds the extra columns of each worker.
	buffers [][]float32
}

// Add implements selection.Sink. It recomputes each value in float64, because a float32 near ±1 has too few digits.
func (s *pValueSink) Add(worker int, edges []network.Edge, _ []float32) error {
	extra := s.buffers[worker][:0]
	var neighbors [significance.MaxNeighbors]int32
	var values [significance.MaxNeighbors]float64
	for remaining := edges; len(remaining) > 0; {
		gene := remaining[0].A
		count := 0
		for count < min(len(remaining), len(neighbors)) && remaining[count].A == gene {
			neighbors[count] = remaining[count].B
			count++
		}
		if err := s.source.Exact(worker, gene, neighbors[:count], values[:count]); err != nil {
			return err
		}
		for i, neighbor := range neighbors[:count] {
			neighbors[i] = s.sourceIndexes[neighbor]
		}
		extra = s.tests.AppendPValues(extra, worker, int(s.sourceIndexes[gene]), neighbors[:count], values[:count])
		remaining = remaining[count:]
	}
	s.buffers[worker] = extra
	return s.Sink.Add(worker, edges, extra)
}

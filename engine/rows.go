package engine

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/corank/corank/engine/internal/correlation"
	"github.com/corank/corank/engine/internal/selection"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
)

// Rows computes rows of the gene × gene matrix on demand, in float64, including pairs that no network stores.
type Rows struct {
	// Genes holds the gene IDs in ascending byte order. The methods refer to genes by their index in it.
	Genes []string
	// ExclusionReasons holds, for each gene, the reason why it has no row, or "".
	ExclusionReasons []string
	// Labels holds the symbols and descriptions of the matrix, if it has any.
	Labels annotation.GeneLabels
	// Samples holds the names of the samples that normalisation retained.
	Samples []string
	// SummedCells is nil unless normalisation summed samples. It then maps the name of each sum to its input samples.
	SummedCells map[string][]string
	// Input identifies the matrix, as in a network's manifest.
	Input network.Input
	// Scoring corresponds to Options.Rank and Options.Absolute.
	Scoring network.Scoring
	// Workers is the number of workers of ForEach and ForEachTile.
	Workers int
	// Power and Shrinkage are those of Options, or the estimates that replaced them.
	Power     int
	Shrinkage float64

	source  *correlation.Source
	builder *builder
}

// OpenRows reads and closes reader, and prepares its matrix as Build would. It
// ignores options.Cut. The caller must close the result.
func OpenRows(ctx context.Context, reader *matrix.Reader, options Options) (rows *Rows, err error) {
	defer parallel.Recover(&err)
	defer reader.Close()
	if options.Probes != nil || options.PValues {
		return nil, option.Errorf("{Probes} and {PValues} require a build")
	}
	options.Cut = network.Cut{Top: "1"} // The plan then reserves no memory for edges.
	options.isRowsOnly = true
	options, err = options.resolve(reader, "")
	if err != nil {
		return nil, err
	}
	b := newBuilder(options)
	m, err := b.loadMatrix(ctx, reader, b.TempDir)
	if err != nil {
		return nil, err
	}
	source, err := b.prepareSource(ctx, m)
	if err != nil {
		m.Close()
		return nil, err
	}
	return &Rows{
		Genes:            m.Genes,
		ExclusionReasons: m.ExclusionReasons,
		Samples:          m.Samples,
		SummedCells:      m.SummedCells,
		Labels:           m.Labels,
		Input:            *b.describeInput(m),
		Scoring:          b.getScoring(),
		Workers:          b.plan.Threads,
		Power:            b.Power,
		Shrinkage:        b.Shrinkage,
		source:           source,
		builder:          b,
	}, nil
}

// Close frees the matrix.
func (r *Rows) Close() {
	r.source.Close()
	r.builder.matrix.Close()
}

// Row holds the values of one gene with every gene.
type Row struct {
	// Gene is an index into Rows.Genes.
	Gene int32
	// Values is NaN for Gene itself, and for each pair that has no value.
	Values []float64

	ranker selection.RowRanker
}

// Ranks returns each gene's rank among the neighbours of r.Gene, or 0 where r.Values is NaN.
func (r *Row) Ranks() []int32 { return r.ranker.Rank(r.Values) }

// ForEach passes the row of each of geneIndexes to visit, concurrently and in any order.
// A row is valid during the call. Calls of ForEach must not overlap.
func (r *Rows) ForEach(ctx context.Context, geneIndexes []int32, visit func(worker int, row *Row) error) error {
	if !r.builder.getMeasure().IsDotProduct {
		return option.Errorf("{Measure %s} cannot be computed on demand; build its network instead", r.builder.Measure)
	}
	if r.builder.Rank == CLR {
		return option.Errorf("{Rank clr} cannot be computed on demand; build its network instead")
	}
	for _, gene := range geneIndexes {
		if r.ExclusionReasons[gene] != "" {
			return r.newExcludedGeneError(gene)
		}
	}
	const maxTileBytes = 4 << 20
	neighbors := r.source.GeneIndexes
	tileRowCount := max(1, min(r.source.TileRows(), maxTileBytes/8/len(neighbors), len(geneIndexes)/r.Workers))
	rows := make([]Row, r.Workers)
	tiles := make([][]float64, r.Workers)
	return parallel.Ranges(ctx, r.Workers, len(geneIndexes), tileRowCount, func(worker, start, end int) error {
		row := &rows[worker]
		if row.Values == nil {
			row.Values = slices.Repeat([]float64{math.NaN()}, len(r.Genes))
			row.ranker = selection.RowRanker{Absolute: r.Scoring.Absolute, TiesMin: r.builder.Ties == TiesMin}
			tiles[worker] = make([]float64, tileRowCount*len(neighbors))
		}
		if err := r.source.Tile(worker, geneIndexes[start:end], neighbors, tiles[worker]); err != nil {
			return err
		}
		for i, gene := range geneIndexes[start:end] {
			for column, value := range tiles[worker][i*len(neighbors):][:len(neighbors)] {
				row.Values[neighbors[column]] = value
			}
			row.Gene = gene
			row.Values[gene] = math.NaN()
			if err := visit(worker, row); err != nil {
				return err
			}
		}
		return nil
	})
}

// ForEachTile passes to visit, concurrently, the value of every pair whose lower gene is in geneIndexes, or of
// every pair if geneIndexes is nil. values holds a row for each of genes and a column for each of
// neighbors, with NaN for no value. Each such pair occurs once; tiles on the diagonal also hold other pairs.
func (r *Rows) ForEachTile(
	ctx context.Context, geneIndexes []int32, visit func(worker int, genes, neighbors []int32, values []float64) error,
) error {
	var rowBlocks []linalg.RowBlock
	if geneIndexes == nil {
		rowBlocks = []linalg.RowBlock{{To: len(r.source.GeneIndexes)}}
	}
	for _, gene := range geneIndexes {
		index, found := slices.BinarySearch(r.source.GeneIndexes, gene)
		if !found {
			return r.newExcludedGeneError(gene)
		}
		rowBlocks = append(rowBlocks, linalg.RowBlock{From: index, To: index + 1})
	}
	defer r.builder.releaseTiles()
	tiles, err := r.builder.openTiles(ctx, r.source)
	for i := 0; i < len(rowBlocks) && err == nil; i++ {
		err = tiles(ctx, rowBlocks[i], func(worker int, tile *linalg.Tile) error {
			return visit(
				worker,
				r.source.GeneIndexes[tile.Row:][:tile.Rows],
				r.source.GeneIndexes[tile.Column:][:tile.Columns],
				tile.Values,
			)
		})
	}
	return err
}

func (r *Rows) newExcludedGeneError(gene int32) error {
	return fmt.Errorf("gene %q of %s has no correlations: %s", r.Genes[gene], r.builder.matrix.Name, r.ExclusionReasons[gene])
}

// ComputeSoftThresholds returns WGCNA's table for choosing Options.Power.
func (r *Rows) ComputeSoftThresholds(ctx context.Context) (_ []Threshold, err error) {
	b := r.builder
	if b.softThresholds == nil {
		b.softThresholds, err = newWeightedNetwork(b.newTileInput(r.source)).Thresholds(ctx)
	}
	return b.softThresholds, err
}

// ReadProfile returns the values (for Spearman, the ranks) of a gene that is not excluded, centred and scaled
// to length 1, with NaN for a missing value. It reuses buffer if its capacity is matrix.Stride of the sample count.
func (r *Rows) ReadProfile(gene int32, buffer []float64) ([]float64, error) {
	if r.source.Lengths != nil {
		return nil, option.Errorf("{Measure %s} has no profile of a single gene", r.builder.Measure)
	}
	stride := r.builder.matrix.Stride()
	return r.source.Profile(gene, slices.Grow(buffer[:0], stride)[:stride])
}

package engine

import (
	"context"

	"github.com/corank/corank/engine/internal/correlation"
	"github.com/corank/corank/engine/internal/symmetric"
	"github.com/corank/corank/engine/internal/topk"
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/linalg"
)

// usesScreen reports whether a build can skip weak pairs by a low-precision screen. Other builds compute every tile.
func (o Options) usesScreen() bool {
	return !o.isRowsOnly && o.getMeasure().IsDotProduct && o.Rank != CLR && o.Cutoffs == nil
}

// storesValues reports whether a build reads its values more than once, and they cost more to compute than to store.
func (o Options) storesValues() bool {
	return !o.isRowsOnly && !o.getMeasure().IsDotProduct && o.Rank != Unranked
}

// countStoredMatrices returns the number of gene × gene matrices that a build holds at once.
func (o Options) countStoredMatrices() int {
	if o.storesValues() {
		return o.getMeasure().storedMatrixCount + 1
	}
	return o.getMeasure().storedMatrixCount
}

// getTileBytes returns the minimum and the maximum useful memory for computing the tiles of the measure.
func (o Options) getTileBytes(size problemSize) (minBytes, maxBytes int64) {
	if tileBytes := o.getMeasure().tileBytes; tileBytes != nil {
		return tileBytes(o, size)
	}
	return size.getProductBytes(size.getRowBytes())
}

// problemSize holds the dimensions on which a measure's memory depends.
type problemSize struct{ geneCount, sampleCount, workerCount int }

// getRowBytes returns the size of a padded matrix row.
func (s problemSize) getRowBytes() int64 { return 8 * int64(matrixspec.Stride(s.sampleCount)) }

// getProductBytes returns the minimum and the maximum useful memory for multiplying all pairs of rows of rowBytes each.
func (s problemSize) getProductBytes(rowBytes int64) (minBytes, maxBytes int64) {
	return linalg.MinBytes(rowBytes, s.workerCount), linalg.UsefulBytes(rowBytes, s.geneCount, s.workerCount)
}

// newLinalgConfig returns the resources for a pass over tiles, which reports its progress as stageName.
func (b *builder) newLinalgConfig(stageName string) linalg.Config {
	return linalg.Config{Workers: b.plan.Threads, Memory: b.plan.tileBytes, Kernel: b.Kernel, Progress: b.progress.forStage(stageName)}
}

// newTileInput returns what a measure may use of b once source is prepared.
func (b *builder) newTileInput(source *correlation.Source) tileInput {
	geneIDs := make([]string, len(source.GeneIndexes))
	for i, gene := range source.GeneIndexes {
		geneIDs[i] = b.matrix.Genes[gene]
	}
	return tileInput{Options: b.Options, tileWorkspace: b, source: source, geneIDs: geneIDs, sampleNames: b.matrix.Samples}
}

// openTiles returns all values of the measure, indexed by position in b.geneIndexes. They are valid until releaseTiles.
func (b *builder) openTiles(ctx context.Context, source *correlation.Source) (symmetric.Tiles, error) {
	if openTiles := b.getMeasure().openTiles; openTiles != nil {
		return openTiles(ctx, b.newTileInput(source))
	}
	config := b.newLinalgConfig("correlating")
	if b.probeMap != nil {
		const tileRowCount = 8
		return correlation.PairwiseTiles(b.geneIndexes, tileRowCount, config, b.probeMap.Tile), nil
	}
	return source.Tiles(config), nil
}

// getVectors returns the vectors whose dot products are the values of the measure, or nil if there are none.
func (b *builder) getVectors(source *correlation.Source) *topk.Vectors {
	if !b.getMeasure().IsDotProduct || b.probeMap != nil || source.Missing || b.matrix.IsSparse() {
		return nil
	}
	vectors := &topk.Vectors{Rows: source.Rows(), Sign: 1, Config: b.newLinalgConfig("correlating")}
	vectors.Config.Progress = nil
	if source.Opposite {
		vectors.Sign = -1
	}
	return vectors
}

// storeMatrix implements tileWorkspace.
func (b *builder) storeMatrix(ctx context.Context, stageName string, tiles symmetric.Tiles) (*symmetric.Matrix, error) {
	if checkpointer := b.getCheckpointer(stageName); checkpointer != nil {
		tiles = symmetric.Checkpointed(checkpointer, len(b.geneIndexes), tiles)
	}
	isResident := b.storedMatrixCount < b.plan.residentMatrixCount
	stored, err := symmetric.Fill(ctx, len(b.geneIndexes), b.plan.Threads, isResident, b.TempDir, tiles)
	if err != nil {
		return nil, err
	}
	b.storedMatrixCount++
	b.addCleanup(stored.Close)
	return stored, nil
}

// addCleanup implements tileWorkspace.
func (b *builder) addCleanup(cleanup func()) { b.cleanups = append(b.cleanups, cleanup) }

// releaseTiles frees the memory and scratch files behind the result of openTiles.
func (b *builder) releaseTiles() {
	for _, cleanup := range b.cleanups {
		cleanup()
	}
	b.cleanups = nil
	b.storedMatrixCount = 0
}

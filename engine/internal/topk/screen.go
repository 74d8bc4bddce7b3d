package topk

import (
	"context"
	"math"

	"github.com/corank/corank/engine/internal/selection"
	"github.com/corank/corank/engine/internal/symmetric"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/scratch"
)

// Screen is a measure without negative values that can skip weak pairs.
type Screen interface {
	// Order returns the position in the job's GeneIndexes of each row and column of the tiles.
	Order() []int32
	// TilesAbove returns tiles that may omit any pair whose value is below an earlier result of getMinValue.
	TilesAbove(getMinValue func() float64) symmetric.Tiles
	// SampleTiles returns the tiles of all pairs of a representative sample of sampleSize genes.
	SampleTiles(sampleSize int) symmetric.Tiles
}

// RunScreened is Run, without a background, for the tiles of screen.
func RunScreened(ctx context.Context, job selection.Job, screen Screen, sink selection.Sink) (completeTo *float32, err error) {
	genes := make([]int32, len(job.GeneIndexes))
	for i, position := range screen.Order() {
		genes[i] = job.GeneIndexes[position]
	}
	job.GeneIndexes = genes
	estimates, err := estimateMinValues(ctx, job, screen)
	if err != nil {
		return nil, err
	}
	return runPasses(ctx, job, screen.TilesAbove, nil, estimates, sink)
}

// estimateMinValues returns descending values that more than job.Top pairs should reach, with
// increasing safety margins. It returns none if the job has too few genes, or retains most pairs.
func estimateMinValues(ctx context.Context, job selection.Job, screen Screen) (estimates []float32, err error) {
	const minSampleSize, maxSampleSize = 32, 1536
	geneCount := len(job.GeneIndexes)
	sampleSize := min(maxSampleSize, geneCount/8)
	if job.Top == netfile.KeepAll || sampleSize < minSampleSize {
		return nil, nil
	}
	var arena scratch.Arena
	defer arena.Free()
	threshold := newScoreThreshold(&arena, 0, 0)
	err = screen.SampleTiles(sampleSize)(ctx, linalg.RowBlock{To: sampleSize}, func(_ int, tile *linalg.Tile) error {
		for r := range tile.Rows {
			for _, value := range tile.RowValues(r)[min(tile.Columns, max(0, tile.Row+r+1-tile.Column)):] {
				if value >= 0 && (job.MinValue == nil || value >= *job.MinValue) {
					threshold.count(float32(value))
				}
			}
		}
		return nil
	})
	expectedCount := float64(job.Top) * float64(sampleSize*(sampleSize-1)) / (float64(geneCount) * float64(geneCount-1))
	for _, margin := range []float64{1.1, 3} {
		threshold.top = int64(margin * (expectedCount + float64(4*math.Sqrt(expectedCount)) + 4))
		threshold.minScore.Store(new(float32(0)))
		threshold.tighten()
		if estimate := *threshold.minScore.Load(); estimate > 0 {
			estimates = append(estimates, estimate)
		}
	}
	return estimates, err
}

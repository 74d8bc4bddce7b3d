package topk

import (
	"context"
	"math"

	"github.com/corank/corank/engine/internal/selection"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/scratch"
)

// estimateMinScore returns a score that about 1.5 × job.Top pairs reach, from the pairs of a
// sample of the genes. It returns −∞ if b is nil or has no vectors, or if a sample would not pay.
func (b *Background) estimateMinScore(ctx context.Context, job selection.Job) (float32, error) {
	const sampleSize, margin, minSampledEdges = 256, 1.5, 1000
	geneCount := len(job.GeneIndexes)
	// The sample holds each pair in two orders with equal probability.
	sampledEdges := margin * float64(job.Top) * 2 * sampleSize / float64(geneCount)
	if b == nil || b.vectors == nil || job.MinValue != nil || job.Top == netfile.KeepAll ||
		geneCount < 2*sampleSize || sampledEdges < minSampledEdges || sampledEdges > float64(sampleSize*geneCount)/2 {
		return float32(math.Inf(-1)), nil
	}
	getGene := func(row int) int { return row * geneCount / sampleSize }
	rows := b.vectors.Rows
	sample := rows
	sample.Len = sampleSize
	sample.Get = func(row int, buffer []float64) ([]float64, error) { return rows.Get(getGene(row), buffer) }

	var arena scratch.Arena
	defer arena.Free()
	threshold := newScoreThreshold(&arena, int64(sampledEdges), float32(math.Inf(-1)))
	err := linalg.Products(ctx, b.vectors.Config, sample, rows, func(_ int, tile *linalg.Tile) error {
		minScore := *threshold.minScore.Load()
		count := 0
		for row := range tile.Rows {
			gene := getGene(tile.Row + row)
			for column, product := range tile.RowValues(row) {
				neighbor := tile.Column + column
				if score := float32(b.score(gene, neighbor, b.vectors.Sign*product)); score >= minScore && neighbor != gene {
					threshold.count(score)
					count++
				}
			}
		}
		threshold.update(count)
		return nil
	})
	threshold.tighten()
	return *threshold.minScore.Load(), err
}

// Package topk selects the best edges of an unranked network with a streaming filter, in one
// pass over the tiles of a measure.
package topk

import (
	"context"
	"math"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/corank/corank/engine/internal/selection"
	"github.com/corank/corank/engine/internal/stage"
	"github.com/corank/corank/engine/internal/symmetric"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/scratch"
)

// Bytes returns the memory of Run and of a Background for geneCount genes, excluding the
// workers' buffers.
func Bytes(geneCount int) int64 { return 8<<(32-binShift) + 176*int64(geneCount) }

// Run is selection.Run for tiles. A pair's score is its CLR score in background, or its sort
// key if background is nil.
func Run(
	ctx context.Context,
	job selection.Job,
	tiles symmetric.Tiles,
	background *Background,
	sink selection.Sink,
) (completeTo *float32, err error) {
	estimate, err := background.estimateMinScore(ctx, job)
	if err != nil {
		return nil, err
	}
	var estimates []float32
	if !math.IsInf(float64(estimate), -1) {
		estimates = append(estimates, estimate)
	}
	return runPasses(ctx, job, func(func() float64) symmetric.Tiles { return tiles }, background, estimates, sink)
}

// tileSource returns tiles that may omit any pair whose score is below an earlier result of getMinScore.
type tileSource func(getMinScore func() float64) symmetric.Tiles

// runPasses filters the tiles of source with each of estimates as the initial minimum score, until
// more than job.Top edges pass, and finally with none.
func runPasses(
	ctx context.Context,
	job selection.Job,
	source tileSource,
	background *Background,
	estimates []float32,
	sink selection.Sink,
) (completeTo *float32, err error) {
	minValue := float32(math.Inf(-1))
	if job.MinValue != nil {
		minValue = float32(*job.MinValue)
	}
	if minPossible := -max(1, job.Bound); background == nil && float64(minValue) > minPossible && (minValue > 0 || !job.Scoring.Absolute) {
		completeTo = &minValue
	}
	for _, estimate := range estimates {
		if err := filterTiles(ctx, job, source, background, minValue, estimate, sink); err != nil || sink.Len() > job.Top {
			return completeTo, err
		}
		sink.Reset()
	}
	return completeTo, filterTiles(ctx, job, source, background, minValue, float32(math.Inf(-1)), sink)
}

// filterTiles adds to sink the pairs whose sort key reaches minValue and whose score reaches
// initialMinScore, or more than job.Top of the best of them.
func filterTiles(
	ctx context.Context,
	job selection.Job,
	source tileSource,
	background *Background,
	minValue, initialMinScore float32,
	sink selection.Sink,
) error {
	var arena scratch.Arena
	defer arena.Free()
	scoring := job.Scoring
	threshold := newScoreThreshold(&arena, job.Top, initialMinScore)
	candidates := make([][]int32, job.Workers)
	batches := make([][]network.Edge, job.Workers)
	getMinScore := func() float32 {
		if background == nil {
			return max(*threshold.minScore.Load(), minValue)
		}
		return *threshold.minScore.Load()
	}
	tiles := source(func() float64 { return float64(getMinScore()) })
	filterTile := func(worker int, tile *linalg.Tile) []network.Edge {
		edges := batches[worker][:0]
		candidates[worker] = slices.Grow(candidates[worker], tile.Columns)
		minScore := getMinScore()
		for r := range tile.Rows {
			a := tile.Row + r
			first := min(tile.Columns, max(0, a+1-tile.Column))
			values := tile.RowValues(r)[first:]
			for _, i := range background.findCandidates(candidates[worker], a, tile.Column+first, values, scoring.Absolute, minScore) {
				b := tile.Column + first + int(i)
				value := float32(values[i])
				score := netfile.GetSortKey(scoring, value)
				if score < minValue {
					continue
				}
				if background != nil {
					score = float32(background.score(a, b, values[i]))
				}
				if score >= minScore {
					threshold.count(score)
					edges = append(edges, network.Edge{
						A:      min(job.GeneIndexes[a], job.GeneIndexes[b]),
						B:      max(job.GeneIndexes[a], job.GeneIndexes[b]),
						RankAB: network.NoRank,
						RankBA: network.NoRank,
						Value:  value,
						Score:  score,
					})
				}
			}
		}
		batches[worker] = edges
		threshold.update(len(edges))
		return edges
	}
	// An edge that the threshold rejects is worse than Top recorded edges, whichever shard
	// computed them.
	return stage.Run(
		ctx,
		job.Checkpointer,
		symmetric.Stage(len(job.GeneIndexes), tiles, filterTile, func(worker int, edges []network.Edge) error {
			return sink.Add(worker, edges, nil)
		}),
	)
}

// Scores share a bin if they agree to about three digits.
const binShift = 12

// findBin returns the bin of score. Higher scores have lower bins.
func findBin(score float32) int {
	return int(netfile.EncodeScore(network.Scoring{}, score) >> binShift)
}

// findMinScore returns the lowest score of bin.
func findMinScore(bin int) float32 {
	// The bits of non-negative numbers ascend with their magnitudes.
	endBits := int(math.Float32bits(float32(math.Inf(1))))
	if bin <= findBin(0) {
		return math.Float32frombits(uint32(sort.Search(endBits, func(bits int) bool {
			return findBin(math.Float32frombits(uint32(bits))) <= bin
		})))
	}
	return -math.Float32frombits(uint32(sort.Search(endBits, func(bits int) bool {
		return findBin(-math.Float32frombits(uint32(bits+1))) > bin
	})))
}

// scoreThreshold tracks the lowest score that can still be among the top edges. It tightens as
// better pairs are counted.
type scoreThreshold struct {
	top          int64
	counts       []atomic.Int64
	minScore     atomic.Pointer[float32]
	pendingCount atomic.Int64 // counts added since the last update
}

func newScoreThreshold(arena *scratch.Arena, top int64, minScore float32) *scoreThreshold {
	threshold := &scoreThreshold{top: top, counts: scratch.Make[atomic.Int64](arena, 1<<(32-binShift))}
	threshold.minScore.Store(&minScore)
	return threshold
}

func (b *scoreThreshold) count(score float32) {
	if b.top != netfile.KeepAll {
		b.counts[findBin(score)].Add(1)
	}
}

// update records that added edges were counted, and periodically recomputes the threshold.
// Concurrent calls are safe, because a threshold that was once valid remains valid.
func (b *scoreThreshold) update(added int) {
	if b.pendingCount.Add(int64(added)) < max(b.top/8, 1<<16) {
		return
	}
	b.pendingCount.Store(0)
	b.tighten()
}

// tighten sets minScore to the start of the best bin down to which more than top edges were counted.
func (b *scoreThreshold) tighten() {
	betterCount := int64(0)
	for bin := range b.counts {
		betterCount += b.counts[bin].Load()
		if betterCount > b.top {
			b.minScore.Store(new(findMinScore(bin)))
			return
		}
	}
}

package selection

import (
	"context"
	"math"
	"slices"

	"github.com/corank/corank/engine/internal/stage"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
)

// selectByValue selects the edges of an unranked network, in which all genes have the same
// threshold.
func (j *Job) selectByValue(ctx context.Context, sink Sink) (*float32, error) {
	worstAllowed := float32(-1)
	if j.Scoring.Absolute {
		worstAllowed = 0
	}
	minThreshold := worstAllowed
	if j.MinValue != nil {
		minThreshold = max(minThreshold, float32(*j.MinValue))
	}
	for round, threshold := 0, float32(math.Inf(1)); ; round++ {
		estimate, err := stage.LoadOrEstimateValue(ctx, j.Checkpointer, func() (float32, error) { return j.estimateThreshold(ctx, round) })
		if err != nil {
			return nil, err
		}
		estimate = max(minThreshold, estimate)
		if estimate >= threshold {
			continue
		}
		threshold = estimate
		sink.Reset()
		if err := j.collectAbove(ctx, threshold, sink); err != nil || threshold == worstAllowed {
			return nil, err
		}
		if sink.Len() > j.Top || threshold == minThreshold {
			return &threshold, nil
		}
	}
}

// estimateThreshold returns a sort key that more than Top pairs should reach. The target count
// doubles with each round.
func (j *Job) estimateThreshold(ctx context.Context, round int) (float32, error) {
	const bins = 1 << 15
	target := 1.1 * float64(j.Top) * math.Pow(2, float64(round))
	if target >= j.pairCount() {
		return -1, nil
	}
	neighbors := sampleGenes(j.GeneIndexes, min(max(1024, len(j.GeneIndexes)/64), len(j.GeneIndexes), j.Source.MaxSampleSize()), 0)
	histograms := make([][]int64, j.Workers)
	err := j.Source.Sketch(ctx, j.GeneIndexes, neighbors, func(worker int, _ int32, keys []float32, noise float64) {
		if histograms[worker] == nil {
			histograms[worker] = make([]int64, bins)
		}
		for _, sortKey := range keys {
			histograms[worker][min(bins-1, max(0, int((1+float32(noise)-sortKey)*(bins/2))))]++
		}
	})
	// The sketch contains a known fraction of the pairs, and each sampled gene paired with
	// itself.
	expectedCount := 2 * target * float64(len(neighbors)) / float64(len(j.GeneIndexes))
	remaining := expectedCount + 4*math.Sqrt(expectedCount) + float64(len(neighbors)) + 8
	for bin := range bins {
		for _, histogram := range histograms {
			if histogram != nil {
				remaining -= float64(histogram[bin])
			}
		}
		if remaining <= 0 {
			return 1 - float32(bin+1)/(bins/2), err
		}
	}
	return -1, err
}

// collectAbove adds to sink every pair whose stored sort key is at least threshold.
func (j *Job) collectAbove(ctx context.Context, threshold float32, sink Sink) error {
	thresholds := slices.Repeat([]float64{float64(threshold) - storedValueMargin}, j.Universe)
	batches := make([][]network.Edge, j.Workers)
	tolerance := j.Source.Tolerance()
	return j.runSweep(
		ctx,
		"correlating",
		Sweep{GeneIndexes: j.GeneIndexes, Thresholds: thresholds, OneWay: true},
		func(worker int, pairs []Pair) error {
			edges := batches[worker][:0]
			for _, pair := range pairs {
				value := toStoredValue(pair.Value, tolerance)
				if score := netfile.GetSortKey(j.Scoring, value); score >= threshold {
					edges = append(edges, network.Edge{RankAB: network.NoRank, RankBA: network.NoRank})
					e := &edges[len(edges)-1]
					e.A = min(pair.A, pair.B)
					e.B = max(pair.A, pair.B)
					e.Value = value
					e.Score = score
				}
			}
			batches[worker] = edges
			return sink.Add(worker, edges, nil)
		},
	)
}

package overlap

import (
	"context"
	"math"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/query"
)

// rankCorrelator accumulates the scores of two networks' shared edges, and gives their Spearman correlation.
type rankCorrelator interface {
	// add adds the scores of one task, which it may overwrite. It is safe for concurrent use.
	add(task int, scores [][2]float32) error
	computeRho(ctx context.Context, workers int) (float64, error)
}

func newRankCorrelator(pool *scratch.Pool, x, y *query.View) rankCorrelator {
	maxScore := max(getMaxIntegerScore(x), getMaxIntegerScore(y))
	if maxScore > math.MaxUint16 {
		return newSpearman(pool, x, y)
	}
	return &countingSpearman{scratch.NewBuckets[[2]uint16](pool, max(1, len(x.Groups))), maxScore}
}

// getMaxIntegerScore returns the largest score of view, or math.MaxInt unless all are known to be positive integers.
func getMaxIntegerScore(view *query.View) int {
	if view.Origin != netfile.Built || view.Scoring.Name != network.HRR || len(view.Groups) == 0 {
		return math.MaxInt
	}
	return int(view.Groups[len(view.Groups)-1].WorstScore)
}

// countingSpearman is the rankCorrelator of small integer scores. A histogram gives their
// ranks, so it needs no partitioning or sorting, and half the memory of spearman.
type countingSpearman struct {
	// scores has several buckets only so that workers rarely wait for each other.
	scores   *scratch.Buckets[[2]uint16]
	maxScore int
}

func (s *countingSpearman) add(task int, scores [][2]float32) error {
	packed := scratch.Cast[[2]uint16](scores)[:len(scores)]
	for i, pair := range scores {
		packed[i] = [2]uint16{uint16(pair[0]), uint16(pair[1])}
	}
	return s.scores.Append(task%s.scores.Count(), packed)
}

func (s *countingSpearman) computeRho(ctx context.Context, workers int) (float64, error) {
	defer s.scores.DropAll()
	histograms := make([][][2]int, workers)
	for worker := range histograms {
		histograms[worker] = make([][2]int, s.maxScore+1)
	}
	err := s.scanScores(ctx, workers, func(worker int, scores [][2]uint16) {
		histogram := histograms[worker]
		for _, pair := range scores {
			histogram[pair[0]][0]++
			histogram[pair[1]][1]++
		}
	})
	if err != nil {
		return 0, err
	}
	var rankers [2]binRanker
	doubledRanks := make([][2]int64, s.maxScore+1)
	for side := range rankers {
		for bucket := range s.scores.Count() {
			rankers[side].totalCount += s.scores.Len(bucket)
		}
		for score := range doubledRanks {
			tieCount := 0
			for _, histogram := range histograms {
				tieCount += histogram[score][side]
			}
			doubledRanks[score][side] = int64(rankers[side].assignTieRank(tieCount) >> 32)
		}
	}
	parts := make([]uint128, workers)
	err = s.scanScores(ctx, workers, func(worker int, scores [][2]uint16) {
		part := parts[worker]
		for _, pair := range scores {
			difference := doubledRanks[pair[0]][0] - doubledRanks[pair[1]][1]
			part.add(0, uint64(difference*difference))
		}
		parts[worker] = part
	})
	var differences uint128
	for _, part := range parts {
		differences.add(part.high, part.low)
	}
	return computeRankCorrelation(rankers[0].sumOfSquares, rankers[1].sumOfSquares, differences), err
}

// scanScores passes all scores to visit in chunks, concurrently for different values of worker.
func (s *countingSpearman) scanScores(ctx context.Context, workers int, visit func(worker int, scores [][2]uint16)) error {
	const chunkSize = 8 << 10
	return parallel.For(ctx, workers, s.scores.Count(), func(worker, bucket int) error {
		return s.scores.Scan(bucket, make([][2]uint16, chunkSize), func(scores [][2]uint16) error {
			visit(worker, scores)
			return nil
		})
	})
}

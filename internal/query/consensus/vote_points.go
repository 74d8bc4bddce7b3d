package consensus

import (
	"context"
	"fmt"
	"math"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/functional"
	"github.com/corank/corank/internal/stats"
	"gonum.org/v1/gonum/floats"
)

// assignPoints sets the points of each network, and the scoring of the result.
func (e *aggregator) assignPoints(ctx context.Context) (err error) {
	scoring := &e.description.Scoring
	var assign func(ctx context.Context, i int, s scoreStatistics) error
	switch e.Method {
	case methodVotes:
		scoring.Name = "votes"
		for i := range e.contributions {
			e.contributions[i].points = constantPoints(1)
		}
		return nil
	case methodWeighted:
		scoring.Name = "weighted votes"
		return e.assignWeights(ctx)
	case methodMeanRank:
		scoring.Name = "mean rank"
		scoring.LowerIsBetter = true
		assign = e.assignRanks
	case methodRankFusion:
		scoring.Name = "fused rank"
		assign = e.assignReciprocalRanks
	case methodMeanLogit:
		scoring.Name = "mean logit"
		assign = e.assignLogits
	case methodTwoStep:
		scoring.Name = "confidence"
		assign = e.assignRescaledScores
	case methodMeanScore:
		scoring.Name = "mean score"
		assign = e.assignRescaledScores
		e.description.Parameters["rescale"] = e.Rescale
		if !e.Rescale {
			scoring.LowerIsBetter = e.Sources[0].Scoring.LowerIsBetter
			assign = e.assignScores
		}
	}
	if e.Absolute {
		e.description.Parameters["magnitudes"] = true
	}
	for i := range e.Sources {
		if err := e.checkScoring(i); err != nil {
			return err
		}
	}
	for i := range e.Sources {
		e.ReportProgress("reading", float64(i)/float64(len(e.Sources)))
		s, err := e.scanScores(ctx, i)
		if err == nil {
			err = assign(ctx, i, s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func constantPoints(points float64) func(float32) float64 {
	return func(float32) float64 { return points }
}

// checkScoring returns an error if the scores of network i do not suit the method.
func (e *aggregator) checkScoring(i int) error {
	first := &e.Sources[0]
	source := &e.Sources[i]
	switch {
	case e.Method == methodMeanLogit && netfile.GetScoreKind(source.Scoring) != network.MR:
		return option.Errorf(
			"{Method mean-logit} needs mutual ranks, but %s is scored by %s; build it with {Rank mr}",
			source.Path,
			netfile.GetScoreKind(source.Scoring),
		)
	case e.Absolute && source.Scoring.LowerIsBetter:
		return option.Errorf("{Absolute} does not suit %s, whose lowest scores are its best", source.Path)
	case e.Method != methodMeanScore || e.Rescale:
	case netfile.GetScoreKind(source.Scoring) != netfile.GetScoreKind(first.Scoring) ||
		source.Scoring.LowerIsBetter != first.Scoring.LowerIsBetter:
		return option.Errorf("%s is scored by %s and %s by %s, which have no mean; give {Rescale}, or {Method mean-rank}",
			first.Path, netfile.GetScoreKind(first.Scoring), source.Path, netfile.GetScoreKind(source.Scoring))
	case source.Scoring.LowerIsBetter && e.contributions[i].isEmpty:
		return option.Errorf(
			"%s has no edges, so no worst score can stand for the pairs that it lacks; leave it out, or give {Rescale}",
			source.Path,
		)
	}
	return nil
}

// effectiveScore returns score, or its magnitude if Absolute is set.
func (e *aggregator) effectiveScore(score float32) float64 {
	if e.Absolute {
		return math.Abs(float64(score))
	}
	return float64(score)
}

// scoreStatistics summarises the scores of one network.
type scoreStatistics struct {
	edgeCount int64
	low, high float64 // range of the effective scores
	// spanningTies holds the ties that reach the end of a block, by score.
	spanningTies map[float32]tieRange
}

// tieRange is the range [start, end) of edge positions that have the same score.
type tieRange struct{ start, end int64 }

// scanScores computes the statistics of network i in one pass.
func (e *aggregator) scanScores(ctx context.Context, i int) (scoreStatistics, error) {
	s := scoreStatistics{low: math.Inf(1), high: math.Inf(-1), spanningTies: map[float32]tieRange{}}
	var last float32
	var current tieRange
	var spans bool
	for block, err := range e.Sources[i].WithThreads(netfile.CountReadThreads(e.Memory)).Blocks(ctx) {
		if err != nil {
			return s, err
		}
		for _, score := range block.Score {
			if s.edgeCount == 0 || score != last {
				if spans {
					s.spanningTies[last] = current
				}
				last = score
				current.start = s.edgeCount
				spans = false
				s.low = min(s.low, e.effectiveScore(score))
				s.high = max(s.high, e.effectiveScore(score))
			}
			s.edgeCount++
			current.end = s.edgeCount
		}
		s.spanningTies[last] = current
		spans = true
	}
	return s, nil
}

// assignScores counts each edge's score. An absent pair gets the worst score, or 0 if that is
// worse.
func (e *aggregator) assignScores(_ context.Context, i int, s scoreStatistics) error {
	v := &e.contributions[i]
	v.points = e.effectiveScore
	v.absentPoints = min(0, s.low)
	if e.Sources[i].Scoring.LowerIsBetter {
		v.absentPoints = s.high
	}
	return nil
}

// assignRescaledScores counts each edge's score, mapped linearly to [0, 1].
func (e *aggregator) assignRescaledScores(_ context.Context, i int, s scoreStatistics) error {
	worst, best := s.low, s.high
	if e.Sources[i].Scoring.LowerIsBetter {
		worst, best = best, worst
	}
	e.contributions[i].points = constantPoints(1)
	if best != worst {
		e.contributions[i].points = func(score float32) float64 { return (e.effectiveScore(score) - worst) / (best - worst) }
	}
	return nil
}

// assignLogits counts the logit of each edge's mutual rank. An absent pair gets the midpoint of the
// mutual ranks beyond the stored ones.
func (e *aggregator) assignLogits(_ context.Context, i int, s scoreStatistics) error {
	source := &e.Sources[i]
	genes := float64(source.Counts.Genes - source.Counts.Excluded)
	if s.low <= 0 || s.high >= genes {
		return option.Errorf(
			"%s has mutual ranks from %v to %v, which cannot be among its %v genes; import it with all of its genes as {Measured}",
			source.Path,
			float32(s.low),
			float32(s.high),
			genes,
		)
	}
	logit := func(rank float64) float64 { return math.Log2((genes - rank) / rank) }
	e.contributions[i].points = func(score float32) float64 { return logit(float64(score)) }
	e.contributions[i].absentPoints = logit((max(0, s.high) + genes) / 2)
	return nil
}

// assignRanks counts each edge's position. An absent pair gets the midpoint of the remaining
// positions. Positions are scaled from the network's own pair count to that of all genes, so
// that a small study does not dominate a large one.
func (e *aggregator) assignRanks(ctx context.Context, i int, s scoreStatistics) error {
	source := &e.Sources[i]
	all := 0
	for _, reason := range e.ComputeExclusionReasons(1) {
		if reason == "" {
			all++
		}
	}
	pairs := float64(stats.CountPairs(source.Counts.Genes - source.Counts.Excluded))
	scaleFactor := float64(stats.CountPairs(all)) / max(1, pairs)
	e.contributions[i].points = func(rank float32) float64 { return float64(scaleFactor * float64(rank)) }
	e.contributions[i].absentPoints = scaleFactor * (float64(s.edgeCount) + 1 + pairs) / 2
	return e.replaceByRanks(ctx, source, s)
}

// assignWeights gives each edge of a network that network's fraction of the total weight.
func (e *aggregator) assignWeights(ctx context.Context) error {
	gold, err := e.Standard(e.GeneIDs)
	if err != nil {
		return err
	}
	weights := make([]float64, len(e.Sources))
	for i := range weights {
		e.ReportProgress("weighing", float64(i)/float64(len(weights)))
		if weights[i], err = e.weightOf(ctx, i, gold); err != nil {
			return err
		}
	}
	total := floats.Sum(weights)
	if total == 0 {
		return option.Errorf(
			"no network has an edge in the positive standard, so none has a weight; give more {Standard} or {Links}, or use {Method votes}",
		)
	}
	for i, weight := range weights {
		e.contributions[i].points = constantPoints(weight / total)
	}
	e.description.Parameters["weights"] = weights
	return nil
}

// weightOf returns the fold enrichment of network i in the positive standard, divided by that
// in the negative one.
func (e *aggregator) weightOf(ctx context.Context, i int, gold *functional.GoldStandard) (float64, error) {
	if gold.PositiveCount == 0 || gold.NegativeCount == 0 {
		return 0, option.Errorf(
			"weights need both standards, but there are %d positive and %d negative pairs; give a fuller {Standard}, or use {Method votes}",
			gold.PositiveCount,
			gold.NegativeCount,
		)
	}
	var positives, negatives float64
	hits := make([][2]int64, e.workerCount())
	err := e.forEachGene(ctx, "", []int{i}, func(worker int, t *accumulator, gene int32) error {
		edges, err := t.edgesOf(i, gene)
		var found [2]int64
		for _, edge := range edges {
			if gold.IsNegative(gene, edge.B) {
				found[1]++
			} else if gold.IsPositive(gene, edge.B) {
				found[0]++
			}
		}
		hits[worker] = [2]int64{hits[worker][0] + found[0], hits[worker][1] + found[1]}
		return err
	})
	if err != nil {
		return 0, err
	}
	for _, found := range hits {
		positives = positives + float64(found[0])
		negatives = negatives + float64(found[1])
	}
	// The edge count and the pair count cancel in the ratio.
	weight := positives / float64(gold.PositiveCount) / (max(1, negatives) / float64(gold.NegativeCount))
	message := fmt.Sprintf(
		"%s has the weight %.4g, from %.0f positive and %.0f negative edges",
		e.Sources[i].Path,
		weight,
		positives,
		negatives,
	)
	if negatives == 0 {
		message += ", which count as 1"
	}
	e.Info(message)
	return weight, nil
}

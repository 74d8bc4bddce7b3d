package clustering

import (
	"fmt"
	"math"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/query/graph"
)

// Weighting is the name of a rule for edge weights:
//
//   - "steps": those of Mutwil et al. (2010), 1/5 up to rank 10, 1/15 up to 20, 1/25 up to 30
//     and so on, scaled so that the first three are 15, 5 and 3.
//   - "score": the edge's score.
//   - "value": the edge's value, or its magnitude in an absolute network.
//   - "none": 1.
//   - "auto" or "": steps for ranks, score if the highest score is the best and all are positive, and otherwise none.
type Weighting string

const (
	weightingAuto  Weighting = "auto"
	weightingSteps Weighting = "steps"
	weightingScore Weighting = "score"
	weightingValue Weighting = "value"
	weightingNone  Weighting = "none"
)

// weightsParameter is shared by the network methods that use weights.
var weightsParameter = Parameter{
	Name: "Weights", Placeholder: "KIND", Usage: "derive edge weights by this rule",
	Default: string(weightingAuto),
	Choices: []string{string(weightingAuto), string(weightingSteps), string(weightingScore), string(weightingValue), string(weightingNone)},
}

// RequiredWeights returns the numbers that a graph must be loaded with.
func (w Weighting) RequiredWeights() graph.Weights {
	switch w {
	case weightingNone:
		return graph.Unweighted
	case weightingValue:
		return graph.Values
	}
	return graph.Scores
}

// resolveAuto returns the weighting that "auto" or "" selects for g, and any other w unchanged.
func (w Weighting) resolveAuto(g *graph.Graph, scoring network.Scoring) Weighting {
	switch {
	case w != weightingAuto && w != "":
		return w
	case scoring.IsRanked():
		return weightingSteps
	case scoring.LowerIsBetter || slices.ContainsFunc(g.Scores, isInvalidWeight):
		return weightingNone
	}
	return weightingScore
}

func isInvalidWeight(weight float32) bool { return !(weight > 0 && weight <= math.MaxFloat32) }

// ComputeWeights returns the positive weight of each edge of g, by edge index, or nil if all are 1.
func (w Weighting) ComputeWeights(g *graph.Graph, scoring network.Scoring) ([]float32, error) {
	w = w.resolveAuto(g, scoring)
	if err := weightsParameter.checkValue(string(w)); err != nil {
		return nil, err
	}
	numbers := g.Scores
	toWeight := func(score float32) float32 { return score }
	switch {
	case w == weightingNone:
		return nil, nil
	case w == weightingValue:
		numbers = g.Values
		toWeight = func(value float32) float32 { return netfile.GetSortKey(scoring, value) }
	case w == weightingSteps && !scoring.LowerIsBetter:
		return nil, option.Errorf("{Weights steps} requires scores that are ranks; use {Weights score}, value or none")
	case w == weightingSteps:
		toWeight = computeStepWeight
	case scoring.LowerIsBetter:
		return nil, option.Errorf(
			"{Weights score} would favour the worst edges, since the lowest score is the best; use {Weights steps}, value or none",
		)
	}
	if len(numbers) != g.EdgeCount() {
		return nil, fmt.Errorf("the graph was loaded without the numbers that the weighting %q requires", w)
	}
	weights := make([]float32, len(numbers))
	for edgeIndex, number := range numbers {
		weights[edgeIndex] = toWeight(number)
		if isInvalidWeight(weights[edgeIndex]) {
			return nil, option.Errorf(
				"{Weights %s} requires positive numbers, got %v; cut with {MinValue}, or use {Weights none}",
				w,
				number,
			)
		}
	}
	return weights, nil
}

// computeStepWeight returns 15 / (2⌈rank/10⌉ − 1).
func computeStepWeight(rank float32) float32 {
	return float32(15 / (2*max(1, math.Ceil(float64(rank)/10)) - 1))
}

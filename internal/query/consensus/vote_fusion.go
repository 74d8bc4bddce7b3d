package consensus

import (
	"context"

	"gonum.org/v1/gonum/floats"
)

// halfWeightEdgesPerGene times a network's gene count is the position at which an edge has half of its weight.
const halfWeightEdgesPerGene = 5

// assignReciprocalRanks gives the edge at position p of network i the points w·k/(k + p), where w is the
// network's fraction of all weights, and k is halfWeightEdgesPerGene for each of its genes.
func (e *aggregator) assignReciprocalRanks(ctx context.Context, i int, s scoreStatistics) error {
	weight := 1 / float64(len(e.Sources))
	if e.Weights != nil {
		weight = e.Weights[i] / floats.Sum(e.Weights)
		e.description.Parameters["weights"] = e.Weights
	}
	source := &e.Sources[i]
	offset := halfWeightEdgesPerGene * float64(source.Counts.Genes-source.Counts.Excluded)
	e.contributions[i].points = func(position float32) float64 { return weight * offset / (offset + float64(position)) }
	return e.replaceByRanks(ctx, source, s)
}

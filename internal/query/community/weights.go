package community

import (
	"fmt"
	"math"

	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/query/graph"
)

// GetWeight returns the weight of the edge with index edgeIndex, which is 1 if weights is nil.
func GetWeight(weights []float32, edgeIndex int32) float64 {
	if weights == nil {
		return 1
	}
	return float64(weights[edgeIndex])
}

// ComputeWeightedDegrees returns, for each gene of g, the sum of the weights of its edges.
func ComputeWeightedDegrees(g *graph.Graph, weights []float32) []float64 {
	weightedDegrees := make([]float64, len(g.Genes))
	for gene := range int32(len(g.Genes)) {
		if weights == nil {
			weightedDegrees[gene] = float64(g.Degree(gene))
			continue
		}
		for _, edgeIndex := range g.EdgeIndexes(gene) {
			weightedDegrees[gene] += float64(weights[edgeIndex])
		}
	}
	return weightedDegrees
}

// CheckWeights returns an error unless weights is nil or has a finite, non-negative element for each edge of g.
func CheckWeights(g *graph.Graph, weights []float32) error {
	if weights == nil {
		return nil
	}
	if len(weights) != g.EdgeCount() {
		return fmt.Errorf("weight count must equal the edge count %d, got %d", g.EdgeCount(), len(weights))
	}
	for edge := range workgraph.AllEdges(g) {
		if weight := weights[edge.Index]; !(weight >= 0 && weight <= math.MaxFloat32) {
			return fmt.Errorf("weights must be finite and non-negative, got %v for the edge from %s to %s",
				weight, g.Genes[edge.A], g.Genes[edge.B])
		}
	}
	return nil
}

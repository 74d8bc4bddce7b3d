// Package community computes the modularity of a partition of a graph, and maximises it greedily.
//
// A partition assigns each gene a label from 1, or 0 if it is unassigned.
// Weights are indexed by edge index, like graph.Graph.Values; nil means all ones.
//
// Explicit float64 conversions of products prevent fused multiply-adds, so that
// results are identical on every architecture.
package community

import (
	"math"
	"slices"

	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/query/graph"
)

// ComputeModularity returns Newman's Q = Σ [in(c)/W − (S(c)/2W)²], where W is the total
// weight, in(c) the weight inside community c and S(c) the summed weighted degree of its
// genes. Each gene with label 0 is a community of its own. Q is NaN if W is 0.
func ComputeModularity(g *graph.Graph, labels []int32, weights []float32) float64 {
	var totalWeight, internalWeight float64
	for edge := range workgraph.AllEdges(g) {
		weight := GetWeight(weights, edge.Index)
		totalWeight += weight
		if labels[edge.A] != 0 && labels[edge.A] == labels[edge.B] {
			internalWeight += weight
		}
	}
	if totalWeight == 0 {
		return math.NaN()
	}
	var sumOfSquares float64
	communityVolumes := make([]float64, slices.Max(labels)+1)
	for gene, weightedDegree := range ComputeWeightedDegrees(g, weights) {
		if labels[gene] == 0 {
			sumOfSquares += float64(weightedDegree * weightedDegree)
		} else {
			communityVolumes[labels[gene]] += weightedDegree
		}
	}
	for _, weightedDegree := range communityVolumes {
		sumOfSquares += float64(weightedDegree * weightedDegree)
	}
	return internalWeight/totalWeight - sumOfSquares/(4*totalWeight*totalWeight)
}

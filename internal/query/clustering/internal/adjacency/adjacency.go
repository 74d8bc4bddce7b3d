// Package adjacency builds the mutable, weighted adjacency lists that the clustering algorithms work on.
//
// Weights are positive and indexed by edge index; nil means all ones.
package adjacency

import (
	"math"
	"slices"

	"github.com/corank/corank/internal/query/clustering/internal/indexes"
	"github.com/corank/corank/internal/query/community"
	"github.com/corank/corank/query/graph"
)

// HalfEdge is an edge as seen from one endpoint. It stores the weight next to the target for cache locality.
type HalfEdge[W int32 | float32] struct {
	Target int32
	Weight W
}

// BuildFloatLists returns each gene's half-edges in ascending order of target. Weights
// are scaled into [2⁻⁶⁰, 1), so that their sums neither overflow nor underflow.
func BuildFloatLists(g *graph.Graph, weights []float32) [][]HalfEdge[float32] {
	scale := computeUnitScale(weights)
	return buildLists(g, weights, indexes.NewSequence(len(g.Genes)), func(weight float64) float32 {
		return max(0x1p-60, float32(weight*scale))
	})
}

// BuildIntegerLists returns each gene's half-edges in ascending order of target, with the gene order[i] of g
// renumbered to i. Weights are scaled and rounded into [1, 2²⁴], so that their sums are exact in any order.
func BuildIntegerLists(g *graph.Graph, weights []float32, order []int32) [][]HalfEdge[int32] {
	scale := computeUnitScale(weights) * (1 << 24)
	return buildLists(g, weights, order, func(weight float64) int32 { return max(1, int32(weight*scale+0.5)) })
}

func buildLists[W int32 | float32](g *graph.Graph, weights []float32, order []int32, convert func(float64) W) [][]HalfEdge[W] {
	lists := make([][]HalfEdge[W], len(g.Genes))
	buffer := make([]HalfEdge[W], 2*g.EdgeCount())
	// cursors holds the next free offset of each list in buffer.
	cursors := make([]uint32, len(lists))
	offset := 0
	for gene := range lists {
		degree := g.Degree(order[gene])
		lists[gene] = buffer[offset : offset+degree : offset+degree]
		cursors[gene] = uint32(offset)
		offset += degree
	}
	newIndexes := indexes.Invert(order)
	// Each step is a short loop over a batch, so that its cache misses overlap.
	const batchSize = 1024
	var sources, neighbors, edgeIndexes []int32
	var batchWeights []float64
	for gene := range int32(len(lists)) {
		neighbors = append(neighbors, g.Neighbors(order[gene])...)
		edgeIndexes = append(edgeIndexes, g.EdgeIndexes(order[gene])...)
		for len(sources) < len(neighbors) {
			sources = append(sources, gene)
		}
		if len(neighbors) < batchSize && int(gene) < len(lists)-1 {
			continue
		}
		for _, edgeIndex := range edgeIndexes {
			batchWeights = append(batchWeights, community.GetWeight(weights, edgeIndex))
		}
		for i, neighbor := range neighbors {
			neighbors[i] = newIndexes[neighbor]
		}
		for i, neighbor := range neighbors {
			buffer[cursors[neighbor]] = HalfEdge[W]{sources[i], convert(batchWeights[i])}
			cursors[neighbor]++
		}
		sources, neighbors, edgeIndexes, batchWeights = sources[:0], neighbors[:0], edgeIndexes[:0], batchWeights[:0]
	}
	return lists
}

// computeUnitScale returns the power of two that scales the maximum of weights into [½, 1). Scaling by it is exact.
func computeUnitScale(weights []float32) float64 {
	maxWeight := float32(1)
	if len(weights) > 0 {
		maxWeight = slices.Max(weights)
	}
	_, exponent := math.Frexp(float64(maxWeight))
	return math.Ldexp(1, -exponent)
}

package compare

import (
	"cmp"
	"math"
	"slices"

	"github.com/corank/corank/internal/query/growth"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/query/geneid"
	"github.com/corank/corank/query/graph"
)

// extractPathways returns the edges that query.View.Pathway selects from g for guides, at each of
// vertexCounts, which is in ascending order. The edges of each pathway are sorted by compareEndpoints.
func extractPathways(g *graph.Graph, guides []int32, minGuides int, vertexCounts []int) [][]workgraph.Edge {
	guides = geneid.Distinct(guides)
	var guideEdges []workgraph.Edge
	for _, guide := range guides {
		for i, neighbor := range g.Neighbors(guide) {
			edge := workgraph.Edge{A: min(guide, neighbor), B: max(guide, neighbor), Index: g.EdgeIndexes(guide)[i]}
			guideEdges = append(guideEdges, edge)
		}
	}
	slices.SortFunc(guideEdges, func(a, b workgraph.Edge) int { return cmp.Compare(a.Index, b.Index) })
	guideEdges = slices.Compact(guideEdges)

	pathway := growth.New(len(g.Genes), guides, minGuides)
	pathways := make([][]workgraph.Edge, len(vertexCounts))
	var lastIndex int32
	for i, vertexCount := range vertexCounts {
		for ; len(guideEdges) > 0 && len(pathway.Vertices()) < vertexCount; guideEdges = guideEdges[1:] {
			pathway.Add(guideEdges[0].A, guideEdges[0].B)
			lastIndex = guideEdges[0].Index
		}
		if len(pathway.Vertices()) < vertexCount {
			lastIndex = math.MaxInt32
		}
		pathways[i] = induceEdges(g, pathway.Vertices(), lastIndex)
	}
	return pathways
}

// induceEdges returns the edges of g among genes whose index is at most lastIndex, sorted by compareEndpoints.
func induceEdges(g *graph.Graph, genes []int32, lastIndex int32) (edges []workgraph.Edge) {
	isMember := make([]bool, len(g.Genes))
	for _, gene := range genes {
		isMember[gene] = true
	}
	for _, a := range slices.Sorted(slices.Values(genes)) {
		first := len(edges)
		edgeIndexes := g.EdgeIndexes(a)
		for i, b := range g.Neighbors(a) {
			if edgeIndexes[i] > lastIndex {
				break
			}
			if isMember[b] && a < b {
				edges = append(edges, workgraph.Edge{A: a, B: b, Index: edgeIndexes[i]})
			}
		}
		slices.SortFunc(edges[first:], compareEndpoints)
	}
	return edges
}

// compareEndpoints orders edges by A, and then by B.
func compareEndpoints(x, y workgraph.Edge) int {
	return cmp.Compare(int64(x.A)<<32|int64(x.B), int64(y.A)<<32|int64(y.B))
}

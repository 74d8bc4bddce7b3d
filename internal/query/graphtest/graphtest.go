// Package graphtest builds small graphs for tests.
package graphtest

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/query/graph"
)

// NewGraph returns the graph of edges among geneCount genes, with their scores and values.
func NewGraph(t testing.TB, geneCount int, edges []network.Edge) *graph.Graph {
	t.Helper()
	geneIDs := make([]string, geneCount)
	for gene := range geneIDs {
		geneIDs[gene] = fmt.Sprintf("g%05d", gene)
	}
	g, err := graph.FromEdges(t.Context(), geneIDs, edges, graph.Scores|graph.Values, 1)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// GenerateEdges returns edges among geneCount genes in random order, with integer values
// in [1, 3]. The pair a < b is an edge with the given probability.
func GenerateEdges(random *rand.Rand, geneCount int, probability func(a, b int32) float64) []network.Edge {
	var edges []network.Edge
	for b := range int32(geneCount) {
		for a := range b {
			if random.Float64() < probability(a, b) {
				edges = append(edges, network.Edge{A: a, B: b, Value: float32(1 + random.IntN(3))})
			}
		}
	}
	random.Shuffle(len(edges), func(i, j int) { edges[i], edges[j] = edges[j], edges[i] })
	return edges
}

// BuildAdjacency returns the adjacency matrix of edges. It holds their values if isWeighted, and otherwise ones.
func BuildAdjacency(geneCount int, edges []network.Edge, isWeighted bool) [][]float64 {
	adjacency := make([][]float64, geneCount)
	for gene := range adjacency {
		adjacency[gene] = make([]float64, geneCount)
	}
	for _, edge := range edges {
		weight := 1.0
		if isWeighted {
			weight = float64(edge.Value)
		}
		adjacency[edge.A][edge.B] = weight
		adjacency[edge.B][edge.A] = weight
	}
	return adjacency
}

package workgraph

import (
	"iter"

	"github.com/corank/corank/query/graph"
)

// Edge is an edge between the genes A < B, with its edge index.
type Edge struct{ A, B, Index int32 }

// AllEdges yields each edge once, in ascending order of A.
func AllEdges(g *graph.Graph) iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		for gene := range int32(len(g.Genes)) {
			edgeIndexes := g.EdgeIndexes(gene)
			for i, neighbor := range g.Neighbors(gene) {
				if gene < neighbor && !yield(Edge{gene, neighbor, edgeIndexes[i]}) {
					return
				}
			}
		}
	}
}

package graph

import "slices"

// Graph is an undirected graph without loops or parallel edges. Only Renumber
// modifies it; all other methods are safe for concurrent use.
type Graph struct {
	// Genes holds the gene IDs in ascending byte order.
	Genes []string
	// ExclusionReasons is query.View.ExclusionReasons of the loaded view, and must not be modified.
	// A gene with a reason could not have had an edge. Nil excludes no gene.
	ExclusionReasons []string
	// Scores and Values are indexed by edge index. Each is nil unless it was requested.
	Scores, Values []float32
	// MaxThreads is the largest number of threads that may work on the graph within the
	// memory limit of LoadWithin. It is 0 for a graph that was loaded without a limit.
	MaxThreads int

	edgeCount int
	// A gene's adjacency list is [starts[gene], ends[gene]) in neighbors and edgeIndexes.
	starts, ends           []int
	neighbors, edgeIndexes []int32
}

// Weights selects the per-edge numbers that a graph retains. Values combine with |.
type Weights int

// The kinds of weight.
const (
	Unweighted Weights = 0
	Scores     Weights = 1
	Values     Weights = 2
)

// EdgeCount returns the number of edges.
func (g *Graph) EdgeCount() int { return g.edgeCount }

// Degree returns the number of edges of gene.
func (g *Graph) Degree(gene int32) int { return g.ends[gene] - g.starts[gene] }

// Neighbors returns the neighbors of gene, best edge first. The caller must not modify them.
func (g *Graph) Neighbors(gene int32) []int32 {
	return g.neighbors[g.starts[gene]:g.ends[gene]:g.ends[gene]]
}

// EdgeIndexes returns the index of the edge to each element of Neighbors(gene). The indexes ascend.
func (g *Graph) EdgeIndexes(gene int32) []int32 {
	return g.edgeIndexes[g.starts[gene]:g.ends[gene]:g.ends[gene]]
}

// Vertices returns the genes that have an edge, in ascending order.
func (g *Graph) Vertices() []int32 {
	var vertices []int32
	for gene := range int32(len(g.Genes)) {
		if g.Degree(gene) > 0 {
			vertices = append(vertices, gene)
		}
	}
	return vertices
}

// Prefix returns the subgraph of the best maxEdges edges. It shares g's memory.
func (g *Graph) Prefix(maxEdges int) *Graph {
	prefix := *g
	prefix.edgeCount = min(maxEdges, g.edgeCount)
	prefix.ends = make([]int, len(g.ends))
	for gene := range prefix.ends {
		degree, _ := slices.BinarySearch(g.EdgeIndexes(int32(gene)), int32(prefix.edgeCount))
		prefix.ends[gene] = g.starts[gene] + degree
	}
	prefix.Scores = g.Scores[:min(prefix.edgeCount, len(g.Scores))]
	prefix.Values = g.Values[:min(prefix.edgeCount, len(g.Values))]
	return &prefix
}

// Renumber makes g a graph over geneIDs, a superset of g.Genes in ascending byte
// order. The added genes are excluded. Neither g nor a prefix of it may be in use.
func (g *Graph) Renumber(geneIDs []string) {
	if len(geneIDs) == len(g.Genes) {
		return
	}
	newIndexes := make([]int32, len(g.Genes))
	starts := make([]int, len(geneIDs))
	ends := make([]int, len(geneIDs))
	reasons := slices.Repeat([]string{"not in the network"}, len(geneIDs))
	for oldIndex, id := range g.Genes {
		newIndex, _ := slices.BinarySearch(geneIDs, id)
		newIndexes[oldIndex] = int32(newIndex)
		starts[newIndex] = g.starts[oldIndex]
		ends[newIndex] = g.ends[oldIndex]
		reasons[newIndex] = ""
		if g.ExclusionReasons != nil {
			reasons[newIndex] = g.ExclusionReasons[oldIndex]
		}
	}
	for i, neighbor := range g.neighbors {
		g.neighbors[i] = newIndexes[neighbor]
	}
	g.Genes = geneIDs
	g.ExclusionReasons = reasons
	g.starts = starts
	g.ends = ends
}

package mcode

import (
	"slices"

	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query/graph"
)

// subgraph is an induced subgraph that can be reduced to its k-cores. It is not safe for concurrent use.
type subgraph struct {
	graph          *graph.Graph
	genes, removed []int32
	marks          []uint8
	// degrees counts each member's neighbors in the subgraph. It is at most 0 for other genes.
	degrees []int
}

func newSubgraph(g *graph.Graph) *subgraph {
	return &subgraph{graph: g, marks: make([]uint8, len(g.Genes)), degrees: make([]int, len(g.Genes))}
}

// setGenes makes s the subgraph that is induced by genes and extraGenes.
func (s *subgraph) setGenes(genes []int32, extraGenes ...int32) {
	for _, gene := range s.genes {
		s.degrees[gene] = 0
	}
	s.genes = append(append(s.genes[:0], genes...), extraGenes...)
	marks := s.marks
	for _, gene := range s.genes {
		marks[gene] = 1
	}
	for _, gene := range s.genes {
		degree := 0
		for _, neighbor := range s.graph.Neighbors(gene) {
			degree += int(marks[neighbor])
		}
		s.degrees[gene] = degree
	}
	for _, gene := range s.genes {
		marks[gene] = 0
	}
}

// computeDensity returns the fraction of gene pairs that are edges.
func (s *subgraph) computeDensity() float64 {
	degreeSum := 0
	for _, gene := range s.genes {
		degreeSum += s.degrees[gene]
	}
	return float64(degreeSum/2) / float64(stats.CountPairs(len(s.genes)))
}

func (s *subgraph) findMinDegree() int {
	return s.degrees[slices.MinFunc(s.genes, func(a, b int32) int { return s.degrees[a] - s.degrees[b] })]
}

// reduceToCore reduces s to its k-core, for k ≥ 1.
func (s *subgraph) reduceToCore(k int) {
	removed := s.removed[:0]
	degrees := s.degrees
	for _, gene := range s.genes {
		if degrees[gene] < k {
			removed = append(removed, gene)
			degrees[gene] = 0
		}
	}
	for i := 0; i < len(removed) && len(removed) < len(s.genes); i++ {
		for _, neighbor := range s.graph.Neighbors(removed[i]) {
			degrees[neighbor]--
			if degrees[neighbor] == k-1 {
				removed = append(removed, neighbor)
				degrees[neighbor] = 0
			}
		}
	}
	s.removed = removed
	s.genes = slices.DeleteFunc(s.genes, func(gene int32) bool { return degrees[gene] <= 0 })
}

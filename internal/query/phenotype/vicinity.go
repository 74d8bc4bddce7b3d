package phenotype

import (
	"slices"

	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/query/graph"
)

// defaultHops is the default radius of a vicinity, in edges.
const defaultHops = 2

// searcher finds vicinities by breadth-first search. It is not safe for concurrent use.
type searcher struct {
	graph *graph.Graph
	// isVisited is 1 for the genes of the last vicinity and 0 for the others.
	isVisited []uint8
	// vicinity is the result of the last search. Its capacity has an extra element for findVicinity to write to.
	vicinity []int32
}

// searcherBytesPerGene is the memory of a searcher.
const searcherBytesPerGene = 5

// findVicinity returns the genes within hops edges of seeds, nearest first. seeds must be
// distinct, and may be the previous result. The result is valid until the next call.
func (s *searcher) findVicinity(hops int, seeds ...int32) []int32 {
	if s.isVisited == nil {
		s.isVisited = make([]uint8, len(s.graph.Genes))
		s.vicinity = make([]int32, 0, len(s.graph.Genes)+1)
	}
	isVisited := s.isVisited
	for _, gene := range s.vicinity {
		isVisited[gene] = 0
	}
	for _, seed := range seeds {
		isVisited[seed] = 1
	}
	queue := s.vicinity[:cap(s.vicinity)]
	length := copy(queue, seeds)
	for head := 0; hops > 0 && head < length; hops-- {
		for levelEnd := length; head < levelEnd && length < len(isVisited); head++ {
			// Whether a neighbor is new is unpredictable, so the loop does not branch on it.
			for _, neighbor := range s.graph.Neighbors(queue[head]) {
				queue[length] = neighbor
				length += int(1 - isVisited[neighbor])
				isVisited[neighbor] = 1
			}
		}
	}
	s.vicinity = queue[:length]
	return s.vicinity
}

// contains reports whether gene is in the last vicinity.
func (s *searcher) contains(gene int32) bool { return s.isVisited[gene] != 0 }

// blockedRegion is the set of genes within hops edges of a growing set of sources. A gene is expanded only
// when its distance to the sources decreases, so all calls together visit each edge at most 2·hops times.
type blockedRegion struct {
	graph *graph.Graph
	hops  int32
	// distances holds each gene's distance to the nearest source, or hops + 1 if that is less.
	distances []int32
	queue     []int32
}

// blockedRegionBytesPerGene is the memory of a blockedRegion.
const blockedRegionBytesPerGene = 8

func newBlockedRegion(g *graph.Graph, hops int) *blockedRegion {
	limit := int32(min(hops, len(g.Genes)))
	return &blockedRegion{g, limit, slices.Repeat([]int32{limit + 1}, len(g.Genes)), make([]int32, len(g.Genes)+1)}
}

func (r *blockedRegion) contains(gene int32) bool { return r.distances[gene] <= r.hops }

// addSources adds genes, which must be distinct, to the sources.
func (r *blockedRegion) addSources(genes []int32) {
	distances := r.distances
	queue := r.queue
	length := copy(queue, genes)
	for _, gene := range genes {
		distances[gene] = 0
	}
	for head := 0; head < length && distances[queue[head]] < r.hops; head++ {
		distance := distances[queue[head]] + 1
		for _, neighbor := range r.graph.Neighbors(queue[head]) {
			previous := distances[neighbor]
			queue[length] = neighbor
			length += numeric.BoolToInt(distance < previous)
			distances[neighbor] = min(distance, previous)
		}
	}
}

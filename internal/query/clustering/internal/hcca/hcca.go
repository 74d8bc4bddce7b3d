// Package hcca implements the Heuristic Cluster Chiseling Algorithm of Mutwil et al. (2010).
//
// In each round, every unclustered ("active") gene seeds a vicinity, which is pruned
// to a candidate cluster. The best disjoint candidates are accepted as cores and
// removed from the graph. The remaining genes finally join the adjacent cores.
package hcca

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/clustering/internal/adjacency"
	"github.com/corank/corank/internal/query/clustering/internal/indexes"
	"github.com/corank/corank/internal/query/clustering/internal/leiden"
	"github.com/corank/corank/query/graph"
)

// Options configures Run.
type Options struct {
	// Steps is the radius of a vicinity, in edges.
	Steps int
	// MinSize and MaxSize are exclusive bounds on the size of a core.
	MinSize, MaxSize int
	// MaxEdgeVisits, if positive, is the maximum of EstimateEdgeVisits for which Run proceeds.
	MaxEdgeVisits float64
	// Threads is the number of workers, at least 1.
	Threads int
	event.Listener
}

// ErrTooManyVisits reports a graph that exceeds Options.MaxEdgeVisits.
var ErrTooManyVisits = errors.New("the vicinities have too many edges")

// Core describes a cluster as it was accepted, before the remaining genes joined it.
type Core struct {
	// Round is 1-based. CandidateCount is the number of distinct candidates in that round.
	Round, CandidateCount int
	Size                  int
	// ExternalRatio is c_SPC: the weight from the core's genes to other genes, divided by that to each other.
	ExternalRatio float64
}

// candidate is the cluster that a seed proposes.
type candidate struct {
	// members holds graph indexes, in ascending order. It is nil if the seed proposes no cluster.
	members       []int32
	externalRatio float64
}

// state is the state of one run. It renumbers the genes so that neighbors have close indexes, which
// affects only the speed: ties follow the graph's indexes. Slices are indexed by gene unless noted.
type state struct {
	Options
	// graphIndexes holds each gene's index in the graph, and stateIndexes is its inverse.
	graphIndexes, stateIndexes []int32
	// activeEdges[gene] is the prefix of edges[gene] whose targets are active.
	edges, activeEdges [][]halfEdge
	// weightedDegrees and activeWeightedDegrees are the summed weights of edges and activeEdges.
	weightedDegrees, activeWeightedDegrees []int64
	labels                                 []int32
	// cores is indexed by label − 1.
	cores      []Core
	candidates []candidate
	// componentSizes is the size of each gene's component in the active graph.
	componentSizes []int32
	// spansComponent is true if a gene's vicinity is known to be its entire component.
	spansComponent []bool
	shared         traversal
	pruners        adjacency.PerWorker[pruner]
}

// newState returns the initial state, in which gene i is the gene order[i] of g.
func newState(g *graph.Graph, weights []float32, order []int32, options Options) *state {
	geneCount := len(g.Genes)
	s := &state{
		Options:         options,
		graphIndexes:    order,
		stateIndexes:    indexes.Invert(order),
		edges:           adjacency.BuildIntegerLists(g, weights, order),
		weightedDegrees: make([]int64, geneCount),
		labels:          make([]int32, geneCount),
		candidates:      make([]candidate, geneCount),
		componentSizes:  make([]int32, geneCount),
		spansComponent:  make([]bool, geneCount),
		shared:          newTraversal(geneCount),
	}
	for gene, edges := range s.edges {
		for _, edge := range edges {
			s.weightedDegrees[gene] += int64(edge.Weight)
		}
	}
	s.activeEdges = slices.Clone(s.edges)
	s.activeWeightedDegrees = slices.Clone(s.weightedDegrees)
	s.pruners = adjacency.NewPerWorker(options.Threads, func() *pruner { return newPruner(s) })
	return s
}

// Run returns each gene's label, or 0 if it is unassigned. Labels 1 to len(cores) are the cores in order
// of acceptance. Later labels are islands (components of at most MaxSize genes) in order of lowest gene.
func Run(ctx context.Context, g *graph.Graph, weights []float32, options Options) (labels []int32, cores []Core, err error) {
	// Ordering a dense graph takes seconds, so it is checked first.
	const minDenseEdgesPerGene = 64
	maxVisits := cmp.Or(options.MaxEdgeVisits, math.Inf(1))
	if g.EdgeCount() >= minDenseEdgesPerGene*len(g.Genes) && EstimateEdgeVisits(g, options) > maxVisits {
		return nil, nil, ErrTooManyVisits
	}
	order, err := leiden.ComputeLocalityOrder(ctx, adjacency.BuildFloatLists(g, weights), options.Threads)
	if err != nil {
		return nil, nil, err
	}
	s := newState(g, weights, order, options)
	islands, active := s.splitIslands()
	if s.estimateEdgeVisits(active) > maxVisits {
		return nil, nil, ErrTooManyVisits
	}
	staleSeeds := active
	for round := 1; ; round++ {
		if err := s.updateCandidates(ctx, round, staleSeeds); err != nil {
			return nil, nil, err
		}
		clustered := s.acceptCandidates(round, active)
		if clustered == nil {
			break
		}
		active = slices.DeleteFunc(active, func(gene int32) bool { return s.labels[gene] != 0 })
		staleSeeds = s.deactivateGenes(clustered)
		s.findComponents(active)
	}
	if err := s.assignRemaining(ctx, active); err != nil {
		return nil, nil, err
	}
	for i, island := range islands {
		for _, gene := range island {
			s.labels[gene] = int32(len(s.cores) + i + 1)
		}
	}
	labels = make([]int32, len(order))
	for gene, label := range s.labels {
		labels[order[gene]] = label
	}
	return labels, s.cores, nil
}

// EstimateEdgeVisits estimates, from a sample of seeds, the number of half-edges in all vicinities of the first round.
func EstimateEdgeVisits(g *graph.Graph, options Options) float64 {
	s := newState(g, nil, indexes.NewSequence(len(g.Genes)), options)
	_, active := s.splitIslands()
	return s.estimateEdgeVisits(active)
}

func (s *state) estimateEdgeVisits(active []int32) float64 {
	const sampleSize = 64
	stride := len(active)/sampleSize + 1
	visitCount := 0
	for i := 0; i < len(active); i += stride {
		if !s.canPropose(active[i]) {
			continue
		}
		componentSize := int(s.componentSizes[active[i]])
		vicinity := s.shared.search(s.activeEdges, s.Steps, componentSize, active[i])
		s.shared.clearMarks(vicinity)
		if len(vicinity) == componentSize {
			continue // Nothing is pruned.
		}
		for _, gene := range vicinity {
			visitCount += len(s.activeEdges[gene])
		}
	}
	return float64(visitCount) * float64(stride)
}

// splitIslands returns the components of at most MaxSize genes, and the genes of all other
// components. Both are in the graph's order.
func (s *state) splitIslands() (islands [][]int32, active []int32) {
	vertices := slices.DeleteFunc(slices.Clone(s.stateIndexes), func(gene int32) bool { return len(s.edges[gene]) == 0 })
	islands = slices.DeleteFunc(s.findComponents(vertices), func(genes []int32) bool { return len(genes) > s.MaxSize })
	active = slices.DeleteFunc(vertices, func(gene int32) bool { return int(s.componentSizes[gene]) <= s.MaxSize })
	return islands, active
}

// findComponents returns the components of the active graph in order of their first
// gene in active, and updates componentSizes and spansComponent.
func (s *state) findComponents(active []int32) [][]int32 {
	var components [][]int32
	for _, gene := range active {
		if s.shared.marks[gene] == 0 {
			components = append(components, slices.Clone(s.shared.search(s.activeEdges, unlimited, unlimited, gene)))
		}
	}
	s.shared.clearMarks(active)
	for _, genes := range components {
		for _, gene := range genes {
			s.componentSizes[gene] = int32(len(genes))
			s.spansComponent[gene] = false
		}
		// If a hub reaches every gene in Steps − 1 edges, its neighbors do in Steps.
		// In stars and cliques this avoids a search from each gene.
		hub := slices.MaxFunc(genes, func(a, b int32) int { return len(s.activeEdges[a]) - len(s.activeEdges[b]) })
		reached := s.shared.search(s.activeEdges, s.Steps-1, len(genes), hub)
		s.shared.clearMarks(reached)
		if len(reached) == len(genes) {
			for _, edge := range s.activeEdges[hub] {
				s.spansComponent[edge.Target] = true
			}
		}
	}
	return components
}

// canPropose reports false if the component of seed is too small for a cluster, or if its vicinity is known to
// be an entire component that is too large.
func (s *state) canPropose(seed int32) bool {
	componentSize := int(s.componentSizes[seed])
	return componentSize > max(s.MinSize, minPrunedSize) && (!s.spansComponent[seed] || componentSize < s.MaxSize)
}

// updateCandidates recomputes the candidates of seeds, in batches of seeds that are close in the graph.
func (s *state) updateCandidates(ctx context.Context, round int, seeds []int32) error {
	var proposers []int32
	for _, seed := range seeds {
		s.candidates[seed] = candidate{}
		if s.canPropose(seed) {
			proposers = append(proposers, seed)
		}
	}
	slices.Sort(proposers)
	stage := fmt.Sprintf("HCCA, round %d", round)
	return parallel.Ranges(ctx, s.Threads, len(proposers), laneCount, func(worker, start, end int) error {
		s.ReportProgress(stage, float64(start)/float64(len(proposers)))
		s.pruners.Get(worker).updateBatch(proposers[start:end])
		return nil
	})
}

// acceptCandidates labels the best candidate, and then each one that is disjoint from
// those accepted and has an external ratio below 1. It returns the genes that it labelled.
func (s *state) acceptCandidates(round int, active []int32) []int32 {
	var ranked []candidate
	for _, seed := range active {
		if s.candidates[seed].members != nil {
			ranked = append(ranked, s.candidates[seed])
		}
	}
	slices.SortFunc(ranked, func(a, b candidate) int {
		if a.externalRatio != b.externalRatio {
			return cmp.Compare(a.externalRatio, b.externalRatio)
		}
		return slices.Compare(a.members, b.members)
	})
	ranked = slices.CompactFunc(ranked, func(a, b candidate) bool { return slices.Equal(a.members, b.members) })
	isClustered := func(member int32) bool { return s.labels[s.stateIndexes[member]] != 0 }
	var clustered []int32
	for i, c := range ranked {
		if i > 0 && (c.externalRatio >= 1 || slices.ContainsFunc(c.members, isClustered)) {
			continue
		}
		s.cores = append(s.cores, Core{Round: round, CandidateCount: len(ranked), Size: len(c.members), ExternalRatio: c.externalRatio})
		for _, member := range c.members {
			gene := s.stateIndexes[member]
			s.labels[gene] = int32(len(s.cores))
			clustered = append(clustered, gene)
		}
	}
	return clustered
}

// deactivateGenes removes the clustered genes from the active graph. It returns the
// seeds whose candidates may change: those whose vicinity has a gene that lost an edge.
func (s *state) deactivateGenes(clustered []int32) []int32 {
	neighborhood := s.shared.search(s.activeEdges, 1, unlimited, clustered...)
	s.shared.clearMarks(neighborhood)
	boundary := slices.Clone(neighborhood[len(clustered):])
	for _, gene := range boundary {
		// activeEdges aliases edges, so inactive edges are swapped to the end, not overwritten.
		edges := s.activeEdges[gene]
		activeCount := 0
		for i, edge := range edges {
			if s.labels[edge.Target] != 0 {
				s.activeWeightedDegrees[gene] -= int64(edge.Weight)
				continue
			}
			edges[i] = edges[activeCount]
			edges[activeCount] = edge
			activeCount++
		}
		s.activeEdges[gene] = edges[:activeCount]
	}
	staleSeeds := slices.Clone(s.shared.search(s.activeEdges, s.Steps, unlimited, boundary...))
	s.shared.clearMarks(staleSeeds)
	return staleSeeds
}

// assignRemaining passes over the active genes in order, and adds each to the cluster to which it has
// the most weight, until a pass assigns none. Ties go to the smaller cluster, then to the lower label.
func (s *state) assignRemaining(ctx context.Context, active []int32) error {
	sizes := make([]int, len(s.cores)+1)
	weightByLabel := make([]int64, len(s.cores)+1)
	for i, core := range s.cores {
		sizes[i+1] = core.Size
	}
	hasAssignedNeighbor := make([]bool, len(s.labels))
	for _, gene := range active {
		hasAssignedNeighbor[gene] = len(s.activeEdges[gene]) < len(s.edges[gene])
	}
	for previousCount := -1; len(active) != previousCount && ctx.Err() == nil; {
		previousCount = len(active)
		deferred := active[:0]
		for _, gene := range active {
			if !hasAssignedNeighbor[gene] {
				deferred = append(deferred, gene)
				continue
			}
			for _, edge := range s.edges[gene] {
				weightByLabel[s.labels[edge.Target]] += int64(edge.Weight)
				hasAssignedNeighbor[edge.Target] = true
			}
			weightByLabel[0] = 0
			var best int32
			for _, edge := range s.edges[gene] {
				label := s.labels[edge.Target]
				if cmp.Or(cmp.Compare(weightByLabel[label], weightByLabel[best]), sizes[best]-sizes[label], int(best-label)) > 0 {
					best = label
				}
			}
			for _, edge := range s.edges[gene] {
				weightByLabel[s.labels[edge.Target]] = 0
			}
			s.labels[gene] = best
			sizes[best]++
		}
		active = deferred
	}
	return ctx.Err()
}

// Package leiden implements the Leiden algorithm of Traag, Waltman and van Eck (2019) for modularity.
// Its refinement step takes the best merge, where the paper samples one.
//
// Explicit float64 conversions of products prevent fused multiply-adds, so that
// results are identical on every architecture.
package leiden

import (
	"cmp"
	"context"
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/clustering/internal/adjacency"
	"github.com/corank/corank/internal/query/clustering/internal/indexes"
	"github.com/corank/corank/internal/query/community"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/query/graph"
)

// Passes repeat until one increases modularity by less than minModularityGain, at most maxPasses times.
const (
	minModularityGain = 1e-4
	maxPasses         = 20
)

// Options configures Run.
type Options struct {
	// Resolution scales the null-model term of modularity.
	Resolution float64
	Seed       uint64
	// Threads is the number of workers, at least 1.
	Threads int
	event.Listener
}

type halfEdge = adjacency.HalfEdge[float32]

// level is a graph whose nodes are genes, or groups of the previous level's nodes.
// It omits the edges within a node. Its slices are indexed by node.
type level struct {
	edges [][]halfEdge
	// volumes holds, for each node, the summed weighted degree of its genes.
	volumes []float64
	// communities holds IDs below the node count. parents holds nodes of the next level.
	communities, parents []int32
	edgeBuffer           []halfEdge
}

// state is the state of one run.
type state struct {
	levels []*level
	// topLevel is the index of the last level that the latest pass used.
	topLevel    int
	threadCount int
	// totalVolume is twice the total weight, and penalty is the resolution divided by it.
	totalVolume, penalty float64
	random               *rand.Rand
	accumulators         adjacency.PerWorker[accumulator]

	// The remaining slices are reused by each level in turn.
	nodeBuffer, indexBuffer []int32
	isQueued                []bool
	// sizes counts the nodes of each community after moveNodes, and of each group after refineCommunity.
	sizes            []int32
	communityVolumes []float64
	// groups holds each node's refined group, which is identified by one of its nodes.
	groups       []int32
	groupVolumes []float64
	// cutWeights holds the weight from each group to the rest of its community.
	cutWeights []float64
}

func newState(edges [][]halfEdge, options Options) *state {
	geneCount := len(edges)
	base := &level{
		edges:       edges,
		volumes:     make([]float64, geneCount),
		communities: indexes.NewSequence(geneCount),
		parents:     make([]int32, geneCount),
	}
	var totalVolume float64
	for gene := range edges {
		for _, edge := range edges[gene] {
			base.volumes[gene] += float64(edge.Weight)
		}
		totalVolume += base.volumes[gene]
	}
	return &state{
		levels:           []*level{base},
		threadCount:      options.Threads,
		totalVolume:      totalVolume,
		penalty:          options.Resolution / totalVolume,
		random:           rand.New(rand.NewPCG(options.Seed, 0)),
		accumulators:     adjacency.NewPerWorker(options.Threads, func() *accumulator { return newAccumulator(geneCount) }),
		nodeBuffer:       make([]int32, geneCount),
		indexBuffer:      make([]int32, geneCount),
		isQueued:         make([]bool, geneCount),
		sizes:            make([]int32, geneCount),
		communityVolumes: make([]float64, geneCount),
		groups:           make([]int32, geneCount),
		groupVolumes:     make([]float64, geneCount),
		cutWeights:       make([]float64, geneCount),
	}
}

// Run returns each gene's label: 1 + the lowest gene of its cluster, or 0 if it has no edge. Every cluster is connected.
func Run(ctx context.Context, g *graph.Graph, weights []float32, options Options) ([]int32, error) {
	s := newState(adjacency.BuildFloatLists(g, weights), options)
	for pass := 0; pass < maxPasses && s.totalVolume > 0; pass++ {
		options.ReportProgress("Leiden", float64(pass)/maxPasses)
		gain, err := s.runPass(ctx)
		if err != nil {
			return nil, err
		}
		if 2*gain/s.totalVolume < minModularityGain {
			break
		}
	}
	communities := s.levels[0].communities
	components := community.NewDisjointSets(len(g.Genes))
	for edge := range workgraph.AllEdges(g) {
		if communities[edge.A] == communities[edge.B] {
			components.Union(edge.A, edge.B)
		}
	}
	labels := make([]int32, len(g.Genes))
	for _, gene := range g.Vertices() {
		labels[gene] = components.FindRoot(gene) + 1
	}
	return labels, nil
}

// ComputeLocalityOrder returns a permutation of the genes in which the groups of every level of one pass are contiguous.
func ComputeLocalityOrder(ctx context.Context, edges [][]adjacency.HalfEdge[float32], threadCount int) ([]int32, error) {
	s := newState(edges, Options{Resolution: 1, Seed: 1, Threads: threadCount})
	if _, err := s.runPass(ctx); err != nil {
		return nil, err
	}
	order := indexes.NewSequence(len(s.levels[s.topLevel].edges))
	for _, fine := range slices.Backward(s.levels[:s.topLevel]) {
		parentRanks := indexes.Invert(order)
		order = indexes.NewSequence(len(fine.edges))
		slices.SortFunc(order, func(a, b int32) int {
			return int(cmp.Or(parentRanks[fine.parents[a]]-parentRanks[fine.parents[b]], a-b))
		})
	}
	return order, nil
}

// runPass improves the communities of the first level, and returns the increase in modularity times the total weight.
func (s *state) runPass(ctx context.Context) (float64, error) {
	var gain float64
	depth := 0
	for ; ; depth++ {
		if depth+1 == len(s.levels) {
			s.levels = append(s.levels, &level{})
		}
		fine := s.levels[depth]
		coarse := s.levels[depth+1]
		gain += s.moveNodes(fine)
		communities := s.shuffleCommunities(fine)
		err := parallel.For(ctx, s.countWorkers(fine), len(communities), func(worker, i int) error {
			s.refineCommunity(s.accumulators.Get(worker), fine, communities[i])
			return nil
		})
		if err != nil {
			return 0, err
		}
		groups := s.collectGroups(fine, communities)
		if len(groups) == len(fine.edges) {
			break
		}
		if err := s.aggregateGroups(ctx, fine, coarse, groups); err != nil {
			return 0, err
		}
	}
	s.topLevel = depth
	for ; depth > 0; depth-- {
		fine := s.levels[depth-1]
		coarse := s.levels[depth]
		for node, parent := range fine.parents {
			fine.communities[node] = coarse.communities[parent]
		}
	}
	return gain, nil
}

// countWorkers returns the number of workers that are worth starting for the size of l.
func (s *state) countWorkers(l *level) int {
	const minNodesPerWorker = 512
	return min(s.threadCount, len(l.edges)/minNodesPerWorker+1)
}

// prefetchNodes is the number of nodes whose edges are prefetched together.
const prefetchNodes = 32

// prefetchEdges loads the first, middle and last edge of each of nodes, so that their cache misses overlap.
func (l *level) prefetchEdges(nodes []int32) {
	const maxCachedNodes = 32 << 10
	if len(l.edges) <= maxCachedNodes {
		return
	}
	var sum int32
	for _, node := range nodes {
		if edges := l.edges[node]; len(edges) > 0 {
			sum += edges[0].Target + edges[len(edges)/2].Target + edges[len(edges)-1].Target
		}
	}
	runtime.KeepAlive(sum)
}

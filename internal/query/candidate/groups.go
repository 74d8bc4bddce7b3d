package candidate

import (
	"cmp"
	"context"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/query/community"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query/graph"
)

const (
	// minGroupSize is the smallest number of guides that is a group.
	minGroupSize = 3
	// mergeRatio is the mean weight between two communities, over the lower of
	// their internal means, from which they are parts of one group.
	mergeRatio = 0.4
)

// FindGroups partitions guides, which are ascending, by the modularity of the edges among them.
// Modularity also divides a homogeneous graph, so communities that are about as close to each other
// as internally are merged. It returns the groups of at least minGroupSize, largest first.
func (networks Networks) FindGroups(ctx context.Context, guides []int32) ([][]int32, error) {
	edges := networks.induceEdges(guides)
	if len(edges) == 0 {
		return nil, nil
	}
	g, err := graph.FromEdges(ctx, make([]string, len(guides)), edges, graph.Values, 1)
	if err != nil {
		return nil, err
	}
	labels, err := community.FastGreedy(ctx, g, g.Values)
	if err != nil {
		return nil, err
	}
	merged := mergeCommunities(labels, edges)
	groups := make([][]int32, len(merged))
	for i, label := range labels {
		if label != 0 {
			root := merged.FindRoot(label)
			groups[root] = append(groups[root], guides[i])
		}
	}
	groups = slices.DeleteFunc(groups, func(group []int32) bool { return len(group) < minGroupSize })
	slices.SortStableFunc(groups, func(a, b []int32) int { return cmp.Compare(len(b), len(a)) })
	return groups, nil
}

// induceEdges returns the edges among guides, by their indexes there. A value is the sum of the weights in all networks.
func (networks Networks) induceEdges(guides []int32) (edges []network.Edge) {
	weights := make([]float32, len(guides))
	for b, guide := range guides {
		for _, n := range networks {
			for _, neighbor := range n.getNeighbors(guide) {
				if a, found := slices.BinarySearch(guides[:b], neighbor.Gene()); found {
					weights[a] += rankWeights[neighbor.Rank()]
				}
			}
		}
		for a, weight := range weights[:b] {
			if weight > 0 {
				edges = append(edges, network.Edge{A: int32(a), B: int32(b), Value: weight})
			}
		}
		clear(weights[:b])
	}
	return edges
}

// mergeCommunities joins each pair of labels that reaches mergeRatio.
func mergeCommunities(labels []int32, edges []network.Edge) community.DisjointSets {
	sizes := make([]int, slices.Max(labels)+1)
	for _, label := range labels {
		sizes[label]++
	}
	weightSums := map[[2]int32]float64{}
	for _, edge := range edges {
		weightSums[[2]int32{min(labels[edge.A], labels[edge.B]), max(labels[edge.A], labels[edge.B])}] += float64(edge.Value)
	}
	computeInternalMean := func(label int32) float64 {
		return weightSums[[2]int32{label, label}] / float64(max(1, stats.CountPairs(sizes[label])))
	}
	merged := community.NewDisjointSets(len(sizes))
	for pair, weightSum := range weightSums {
		mean := weightSum / float64(sizes[pair[0]]*sizes[pair[1]])
		if mean >= mergeRatio*min(computeInternalMean(pair[0]), computeInternalMean(pair[1])) {
			merged.Union(pair[0], pair[1])
		}
	}
	return merged
}

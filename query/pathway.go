package query

import (
	"context"
	"slices"
	"sort"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/growth"
	"github.com/corank/corank/query/geneid"
)

// PathwayOptions configures View.Pathway.
type PathwayOptions struct {
	// MinGuides is the number of guides to which another gene must be adjacent.
	// The default is 2 (Liesecke et al. 2018).
	MinGuides int
	// Vertices, if positive, selects the shortest prefix of the edge order that gives at least that many vertices.
	Vertices int
}

// Pathway is the subgraph around a set of guide genes.
type Pathway struct {
	// View holds the subgraph's edges, with the gene indexes of the source network.
	*View
	// Vertices is the number of genes with an edge, and Guides the number of guides among them.
	Vertices, Guides int
	// SourceEdges is the length of the prefix of the stored edges that gave PathwayOptions.Vertices.
	// It is 0 if that option was not set, or its value was not reached.
	SourceEdges int64
}

// Pathway extracts pathway-level co-expression (Liesecke et al. 2018): the subgraph
// induced by guides and the genes that are adjacent to options.MinGuides of them.
// Elements of guides that equal geneid.Missing are ignored.
func (v *View) Pathway(ctx context.Context, guides []int32, options PathwayOptions) (*Pathway, error) {
	if options.MinGuides < 0 || options.Vertices < 0 {
		return nil, option.Errorf("{MinGuides} and {Vertices} must be at least 0; got %d and %d", options.MinGuides, options.Vertices)
	}
	guides = geneid.Distinct(guides)
	grown := growth.New(len(v.Genes), guides, options.MinGuides)
	newPathway := func(source *View, sourceEdgeCount int64) *Pathway {
		return &Pathway{source.InduceSubgraph(grown.Vertices()), len(grown.Vertices()), grown.GuideCount(), sourceEdgeCount}
	}
	// An edge between two guides is incident to both, but must be added once.
	isFirstVisit := func(guide, neighbor int32) bool { return !grown.IsGuide(neighbor) || guide < neighbor }
	for groupIndex := range v.groupCount {
		edges, err := v.readIncidentEdges(ctx, guides, groupIndex, isFirstVisit)
		if err != nil {
			return nil, err
		}
		if options.Vertices > 0 {
			netfile.SortEdges(v.Scoring, edges)
		}
		for _, edge := range edges {
			grown.Add(edge.A, edge.B)
			if options.Vertices > 0 && len(grown.Vertices()) >= options.Vertices {
				prefix, err := v.truncateAfter(edge, groupIndex)
				if err != nil {
					return nil, err
				}
				return newPathway(prefix, prefix.lastPosition+1), nil
			}
		}
	}
	return newPathway(v, 0), nil
}

// truncateAfter returns the prefix of v that ends with lastEdge, which is in the row group groupIndex.
func (v *View) truncateAfter(lastEdge network.Edge, groupIndex int) (*View, error) {
	var block network.Block
	if err := v.stored.ReadGroup(groupIndex, v.Groups[groupIndex].Edges, &block); err != nil {
		return nil, err
	}
	row := sort.Search(block.Len(), func(row int) bool { return netfile.CompareEdges(v.Scoring, block.Edge(row), lastEdge) >= 0 })
	prefix := *v
	prefix.endAt(lastEdge, groupIndex, row)
	return &prefix, nil
}

// ExtractVicinity returns the subgraph induced by the genes within hopCount edges of a gene of seeds.
func (v *View) ExtractVicinity(ctx context.Context, seeds []int32, hopCount int) (*View, error) {
	reached := geneid.Distinct(seeds)
	isReached := make([]bool, len(v.Genes))
	for _, gene := range reached {
		isReached[gene] = true
	}
	isNew := func(_, neighbor int32) bool { return !isReached[neighbor] }
	visitedCount := 0
	for hop := 0; hop < hopCount && visitedCount < len(reached); hop++ {
		frontier := reached[visitedCount:]
		slices.Sort(frontier)
		visitedCount = len(reached)
		for groupIndex := range v.groupCount {
			edges, err := v.readIncidentEdges(ctx, frontier, groupIndex, isNew)
			if err != nil {
				return nil, err
			}
			for _, edge := range edges {
				for _, gene := range [2]int32{edge.A, edge.B} {
					if !isReached[gene] {
						reached = append(reached, gene)
						isReached[gene] = true
					}
				}
			}
		}
	}
	return v.InduceSubgraph(reached), nil
}

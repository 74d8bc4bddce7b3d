package clustering

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/corank/corank/internal/query/community"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/graph"
)

// Overview holds the modules of a network, their links and its hubs.
type Overview struct {
	// Meta has every link between two modules.
	*Meta
	// Method is the name of the method that found the modules, or "" if they were provided.
	Method string
	// LabelsBySize holds the label of each non-empty module, by descending size.
	LabelsBySize []int32
	// Hubs holds each gene that has an edge, by descending degree, then by descending strength.
	Hubs []Hub
	// ModuleHubs holds, by label, the gene with the highest strength within the module, or -1 if that has no edge.
	ModuleHubs []int32
}

// Hub is the connectivity of one gene.
type Hub struct {
	Gene   int32
	Degree int
	// Strength is the sum of the magnitudes of its edges' values. An edge without a value adds its
	// weight under Weighting "auto". Unlike the degree, it differs between the genes at the limit of a cut by rank.
	Strength float64
}

// ComputeOverview describes all the edges of view. If partition is nil, it finds modules with the default
// parameters of hcca, or of leiden if hcca does not suit the network. It ignores options.Method and options.Parameters.
func ComputeOverview(ctx context.Context, view *query.View, partition *Partition, options Options) (*Overview, error) {
	work := workgraph.Work{PerEdge: 8, Fixed: 64 * int64(len(view.Genes))}
	g, err := workgraph.LoadWithin(ctx, view, graph.Scores|graph.Values, work, options.Limits)
	if err != nil {
		return nil, err
	}
	o := &Overview{}
	if partition == nil {
		partition, o.Method, err = FindWithFallback(ctx, g, view.Scoring, options)
		if err != nil {
			return nil, err
		}
	}
	weights, err := weightingAuto.ComputeWeights(g, view.Scoring)
	if err != nil {
		return nil, err
	}
	if o.Meta, err = BuildMetaNetwork(g, weights, partition, 0); err != nil {
		return nil, err
	}
	members := partition.Members()
	for label := 1; label < len(members); label++ {
		if len(members[label]) > 0 {
			o.LabelsBySize = append(o.LabelsBySize, int32(label))
		}
	}
	slices.SortStableFunc(o.LabelsBySize, func(a, b int32) int { return len(members[b]) - len(members[a]) })
	o.rankHubs(g, weights)
	return o, nil
}

// rankHubs sets Hubs and ModuleHubs. weights, which is nil for weights of 1, replaces missing values.
func (o *Overview) rankHubs(g *graph.Graph, weights []float32) {
	labels := o.Partition.Labels
	o.ModuleHubs = slices.Repeat([]int32{-1}, o.Partition.ClusterCount()+1)
	maxModuleStrengths := make([]float64, len(o.ModuleHubs))
	for _, gene := range g.Vertices() {
		hub := Hub{Gene: gene, Degree: g.Degree(gene)}
		moduleStrength := 0.0
		for i, edge := range g.EdgeIndexes(gene) {
			magnitude := math.Abs(float64(g.Values[edge]))
			if math.IsNaN(magnitude) {
				magnitude = community.GetWeight(weights, edge)
			}
			hub.Strength += magnitude
			if labels[g.Neighbors(gene)[i]] == labels[gene] {
				moduleStrength += magnitude
			}
		}
		o.Hubs = append(o.Hubs, hub)
		if label := labels[gene]; label != 0 && moduleStrength > maxModuleStrengths[label] {
			maxModuleStrengths[label] = moduleStrength
			o.ModuleHubs[label] = gene
		}
	}
	slices.SortStableFunc(o.Hubs, func(a, b Hub) int {
		return cmp.Or(cmp.Compare(b.Degree, a.Degree), cmp.Compare(b.Strength, a.Strength))
	})
}

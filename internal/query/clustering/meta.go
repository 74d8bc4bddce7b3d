package clustering

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/query/community"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query/graph"
)

// DefaultConnectivity is the minimum connectivity at which Mutwil et al. (2010) connect two clusters.
const DefaultConnectivity = 0.02

// Meta is a network whose vertices are the clusters of a partition.
type Meta struct {
	Partition *Partition
	// Edges is in descending order of connectivity.
	Edges []MetaEdge
	// Outgoing holds, by label, the weight of a cluster's edges to other clusters.
	Outgoing []float64

	minConnectivity float64
}

// MetaEdge is an edge between the clusters with the labels A < B.
type MetaEdge struct {
	A, B int32
	// Weight is the total weight between them. Connectivity is (Weight/Outgoing[A] + Weight/Outgoing[B]) / 2.
	Weight, Connectivity float64
}

// BuildMetaNetwork connects the adjacent clusters of partition whose connectivity in g is at
// least minConnectivity. weights is from Weighting.Weights. Unassigned genes take no part.
func BuildMetaNetwork(g *graph.Graph, weights []float32, partition *Partition, minConnectivity float64) (*Meta, error) {
	const tolerance = 1e-12 // Rounding must not drop a pair that is exactly at the threshold.
	if !slices.Equal(g.Genes, partition.Genes) {
		return nil, errors.New("the graph and the partition must have the same genes")
	}
	m := &Meta{Partition: partition, Outgoing: make([]float64, partition.ClusterCount()+1), minConnectivity: minConnectivity}
	weightByPair := map[[2]int32]float64{}
	for edge := range workgraph.AllEdges(g) {
		labelA := partition.Labels[edge.A]
		labelB := partition.Labels[edge.B]
		if labelA != labelB && labelA != 0 && labelB != 0 {
			weight := community.GetWeight(weights, edge.Index)
			weightByPair[[2]int32{min(labelA, labelB), max(labelA, labelB)}] += weight
			m.Outgoing[labelA] += weight
			m.Outgoing[labelB] += weight
		}
	}
	for pair, weight := range weightByPair {
		connectivity := (weight/m.Outgoing[pair[0]] + weight/m.Outgoing[pair[1]]) / 2
		if connectivity >= minConnectivity-tolerance {
			m.Edges = append(m.Edges, MetaEdge{A: pair[0], B: pair[1], Weight: weight, Connectivity: connectivity})
		}
	}
	slices.SortFunc(m.Edges, func(x, y MetaEdge) int {
		return cmp.Or(cmp.Compare(y.Connectivity, x.Connectivity), cmp.Compare(x.A, y.A), cmp.Compare(x.B, y.B))
	})
	return m, nil
}

// Table returns one row per edge.
func (m *Meta) Table() table.Batches {
	return table.Of(tabulate.BatchOf(m.Edges,
		tabulate.Text("cluster_a", func(edge MetaEdge) string { return m.Partition.Name(edge.A) }),
		tabulate.Text("cluster_b", func(edge MetaEdge) string { return m.Partition.Name(edge.B) }),
		tabulate.Number("connectivity", func(edge MetaEdge) float64 { return edge.Connectivity }),
		tabulate.Number("weight", func(edge MetaEdge) float64 { return edge.Weight }),
		tabulate.Number("outgoing_a", func(edge MetaEdge) float64 { return m.Outgoing[edge.A] }),
		tabulate.Number("outgoing_b", func(edge MetaEdge) float64 { return m.Outgoing[edge.B] }),
	)...)
}

// Save stores at target a network whose genes are the cluster names, and whose value and score are the connectivity.
func (m *Meta) Save(ctx context.Context, target disk.Target, limits resource.Limits) (*network.Manifest, error) {
	description := network.Description{
		Origin:     "meta",
		Parameters: map[string]any{"min_connectivity": m.minConnectivity},
		Scoring:    network.Scoring{Name: network.Value},
		Extra:      []string{"weight"},
	}
	pending, err := netfile.NewWriter(ctx, target, limits, len(description.Extra))
	if err != nil {
		return nil, err
	}
	defer pending.Discard()
	names := make([]string, len(m.Outgoing)-1)
	for i := range names {
		names[i] = m.Partition.Name(int32(i + 1))
	}
	slices.Sort(names)
	edges := make([]network.Edge, len(m.Edges))
	weights := make([]float32, len(m.Edges))
	for i, edge := range m.Edges {
		indexA, _ := slices.BinarySearch(names, m.Partition.Name(edge.A))
		indexB, _ := slices.BinarySearch(names, m.Partition.Name(edge.B))
		edges[i] = network.Edge{
			A: int32(min(indexA, indexB)), B: int32(max(indexA, indexB)),
			RankAB: network.NoRank, RankBA: network.NoRank,
			Value: float32(edge.Connectivity), Score: float32(edge.Connectivity),
		}
		weights[i] = float32(edge.Weight)
	}
	if err := pending.Edges.Add(0, edges, weights); err != nil {
		return nil, err
	}
	return pending.Finish(ctx, description, names, nil)
}

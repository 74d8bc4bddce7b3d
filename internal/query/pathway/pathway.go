// Package pathway scores how well a subgraph recovers a pathway (Liesecke et al. 2018).
package pathway

import (
	"context"
	"fmt"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/query/community"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneid"
	"github.com/corank/corank/query/graph"
)

// Scores measures how well a subgraph recovers a pathway.
type Scores struct {
	// Guides counts the complete list, and Recovered the guides that have an edge.
	Guides, Recovered  int
	Edges, Communities int
	Modularity         float64
	Agreement
	// Vertices is in gene order.
	Vertices []Vertex
	// Absent lists the guides that have no edge, or are not in the network.
	Absent []query.Guide
}

// Vertex is one gene of a scored subgraph.
type Vertex struct {
	Gene       string
	Guide      bool
	Subpathway string
	Degree     int
	Community  int32
}

// CheckGuides returns an error if two guides were matched to one gene.
func CheckGuides(guides []query.Guide, genes []int32) error {
	idsByGene := map[int32]string{}
	for i, gene := range genes {
		if first, repeated := idsByGene[gene]; repeated && gene != geneid.Missing {
			return fmt.Errorf("the guides %q and %q are one gene; list it once", first, guides[i].ID)
		}
		idsByGene[gene] = guides[i].ID
	}
	return nil
}

// ScoreEdges is ScoreGraph for subgraphEdges, which index genes.
func ScoreEdges(
	ctx context.Context, genes []string, subgraphEdges []workgraph.Edge, guides []query.Guide, guideGenes []int32, seed uint64,
) (*Scores, error) {
	// Indexing only the guides and the vertices saves passes over all the genes.
	localIndexes := make([]int32, len(genes))
	for _, edge := range subgraphEdges {
		localIndexes[edge.A] = 1
		localIndexes[edge.B] = 1
	}
	for _, gene := range geneid.Distinct(guideGenes) {
		localIndexes[gene] = 1
	}
	var localIDs []string
	for gene, used := range localIndexes {
		if used == 1 {
			localIndexes[gene] = int32(len(localIDs))
			localIDs = append(localIDs, genes[gene])
		}
	}
	edges := make([]network.Edge, len(subgraphEdges))
	guideGenes = slices.Clone(guideGenes)
	for i, edge := range subgraphEdges {
		edges[i].A = localIndexes[edge.A]
		edges[i].B = localIndexes[edge.B]
	}
	for i, gene := range guideGenes {
		if gene != geneid.Missing {
			guideGenes[i] = localIndexes[gene]
		}
	}
	g, err := graph.FromEdges(ctx, localIDs, edges, graph.Unweighted, 1)
	if err != nil {
		return nil, err
	}
	return ScoreGraph(ctx, g, guides, guideGenes, seed)
}

// ScoreGraph scores the fast greedy communities of g. genes holds the index in g of each of
// guides, or geneid.Missing. seed determines the permutations.
func ScoreGraph(ctx context.Context, g *graph.Graph, guides []query.Guide, genes []int32, seed uint64) (*Scores, error) {
	labels, err := community.FastGreedy(ctx, g, nil)
	if err != nil {
		return nil, err
	}
	s := &Scores{
		Guides:      len(guides),
		Edges:       g.EdgeCount(),
		Communities: int(slices.Max(labels)),
		Modularity:  community.ComputeModularity(g, labels, nil),
	}
	guidesByGene := map[int32]query.Guide{}
	for i, gene := range genes {
		if gene == geneid.Missing || g.Degree(gene) == 0 {
			s.Absent = append(s.Absent, guides[i])
		} else {
			guidesByGene[gene] = guides[i]
		}
	}
	// Gene order keeps the p-value from depending on the order of the list.
	var subpathways []string
	var communities []int32
	for _, gene := range g.Vertices() {
		guide, isGuide := guidesByGene[gene]
		s.Vertices = append(s.Vertices, Vertex{g.Genes[gene], isGuide, guide.Subpathway, g.Degree(gene), labels[gene]})
		if isGuide {
			subpathways = append(subpathways, guide.Subpathway)
			communities = append(communities, labels[gene])
		}
	}
	for _, guide := range s.Absent {
		subpathways = append(subpathways, guide.Subpathway)
		communities = append(communities, 0)
	}
	s.Recovered = len(guidesByGene)
	s.Agreement, err = testAgreement(ctx, subpathways, communities, seed)
	return s, err
}

// Metrics returns the summary of a pathway.
func (s *Scores) Metrics() (m table.Metrics) {
	m.Add("guides", s.Guides)
	m.Add("guides_recovered", s.Recovered)
	m.Add("pathway_vertices", len(s.Vertices))
	m.Add("pathway_edges", s.Edges)
	m.Add("communities", s.Communities)
	m.Add("modularity", s.Modularity)
	m.Add("chi2", s.Score)
	m.Add("chi2_p", s.P)
	m.Add("chi2_raw", s.ChiSquare)
	m.Add("chi2_max", s.MaxChiSquare)
	return m
}

// CommunityTable returns a row for each vertex, and then one with community 0 for each absent guide.
func (s *Scores) CommunityTable() table.Batches {
	rows := slices.Clone(s.Vertices)
	for _, guide := range s.Absent {
		rows = append(rows, Vertex{Gene: guide.ID, Guide: true, Subpathway: guide.Subpathway})
	}
	return table.Of(tabulate.BatchOf(rows,
		tabulate.Text("gene", func(v Vertex) string { return v.Gene }),
		tabulate.Count("community", func(v Vertex) int32 { return v.Community }),
		tabulate.Count("degree", func(v Vertex) int { return v.Degree }),
		tabulate.Count("guide", func(v Vertex) int { return numeric.BoolToInt(v.Guide) }),
		tabulate.Text("subpathway", func(v Vertex) string { return v.Subpathway }),
	)...)
}

package figure

import (
	"context"
	"slices"

	"github.com/corank/corank/cmd/internal/scene"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/function"
)

// Candidates draws the best candidates of result with their strongest guides, and labels every gene.
// guides holds gene IDs, getLabel returns the label of an ID, and seed selects the layout.
func Candidates(
	ctx context.Context, result *function.Candidates, guides query.Guides, getLabel func(id string) string, seed uint64,
) (*Figure, error) {
	edges := func(yield func(network.Edge, error) bool) {
		for _, edge := range result.Evidence {
			if !yield(edge, nil) {
				return
			}
		}
	}
	scene, err := scene.Compose(ctx, edges, scene.Limits{Nodes: MaxNodes, Edges: maxEdges}, seed)
	if err != nil {
		return nil, err
	}
	if len(scene.Edges) == 0 {
		return nil, NoFigureError("has no candidate to draw")
	}
	subpathways := map[int32]string{}
	for _, guide := range guides.List {
		if gene, found := slices.BinarySearch(result.GeneIDs, guide.ID); found {
			subpathways[int32(gene)] = guide.Subpathway
		}
	}
	hasSubpathways := slices.ContainsFunc(guides.List, func(guide query.Guide) bool { return guide.Subpathway != "" })
	n := newSceneNetwork(scene, false)
	n.Outlines = nil
	n.Title = "The best candidates and their guides"
	n.Note = "Each candidate is joined to its three strongest guides."
	legend := Subgraph{Guides: guides}.markGuides(&n, scene, subpathways, hasSubpathways)
	if hasSubpathways && legend.Keys[len(legend.Keys)-1].Label == otherGenesLabel {
		legend.Keys[len(legend.Keys)-1].Label = "Candidates"
	} else {
		legend.Keys = append(legend.Keys, Key{Label: "Candidates"})
	}
	for i, gene := range scene.Nodes {
		_, isGuide := subpathways[gene]
		n.Nodes[i].Label = getLabel(result.GeneIDs[gene])
		n.Nodes[i].Prominent = !isGuide
	}
	scoring := network.Scoring{Name: network.HRR, LowerIsBetter: true}
	n.Legends = []Legend{legend, n.addShadedEdges(scene.Edges, scoring, "reciprocal rank")}
	return n.Figure(), nil
}

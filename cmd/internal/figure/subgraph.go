package figure

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/corank/corank/cmd/internal/scene"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneid"
)

// MaxNodes and maxEdges bound the part of a network that is drawn, so that it stays legible.
const MaxNodes, maxEdges = 1500, 3000

const (
	// Up to maxFullyLabeledNodes nodes, each gets a label. Beyond that, at most maxPriorityLabels guides or hubs do.
	maxFullyLabeledNodes = 90
	maxPriorityLabels    = 40
	// minOutlinedSize is the smallest community that gets an outline.
	minOutlinedSize = 4
	otherGenesLabel = "Other genes"
)

// Subgraph is the given edges of a network to draw, and what is known of their genes.
type Subgraph struct {
	Title string
	View  *query.View
	// Guides are marked. Those that the network lacks are only counted.
	Guides query.Guides
	// Label returns what to call a gene.
	Label  func(id string) string
	Seed   uint64
	Limits resource.Limits
}

// Figure lays the subgraph out, and draws it with its communities outlined.
// Colours are the guides' sub-pathways, or without any the communities.
func (s Subgraph) Figure(ctx context.Context) (*Figure, error) {
	guides := map[int32]string{}
	if len(s.Guides.List) > 0 {
		genes, _, err := s.View.IDs().ResolveAll(s.Guides.IDs(), s.Guides.Name)
		if err != nil {
			return nil, err
		}
		for i, gene := range genes {
			if gene != geneid.Missing {
				guides[gene] = s.Guides.List[i].Subpathway
			}
		}
	}
	limits := scene.Limits{Nodes: MaxNodes, Edges: maxEdges}
	scene, err := scene.ComposeView(ctx, s.View, slices.Sorted(maps.Keys(guides)), limits, s.Limits, s.Seed)
	if err != nil {
		return nil, err
	}
	if len(scene.Edges) == 0 {
		return nil, NoFigureError("has no edge to draw; try other genes or a wider cut")
	}
	hasSubpathways := slices.ContainsFunc(s.Guides.List, func(guide query.Guide) bool { return guide.Subpathway != "" })
	n := newSceneNetwork(scene, !hasSubpathways)
	n.Title = s.Title
	n.Note = formatSceneNote(scene, NodeKind(s.View.Description), "edges")
	if len(guides) > 0 {
		n.Legends = slices.Insert(n.Legends, 0, s.markGuides(&n, scene, guides, hasSubpathways))
	}
	s.assignLabels(&n, scene, guides)
	n.Note += " " + FormatCutNote(s.View)
	n.Legends = append(n.Legends, n.addShadedEdges(scene.Edges, s.View.Scoring, ScoreLabel(s.View.Description)))
	return n.Figure(), nil
}

// newSceneNetwork returns a scene's nodes, sized by degree, and the outlines of its communities.
func newSceneNetwork(scene *scene.Scene, colored bool) (n Network) {
	maxDegree := float64(slices.Max(scene.Degrees))
	outlines := make([]Outline, slices.Max(scene.Communities)+1)
	for i, community := range scene.Communities {
		node := Node{At: scene.Points[i], Size: 0.4 + 0.45*math.Sqrt(float64(scene.Degrees[i])/maxDegree)}
		n.Nodes = append(n.Nodes, node)
		outlines[community].Nodes = append(outlines[community].Nodes, int32(i))
	}
	n.Outlines = slices.DeleteFunc(outlines, func(o Outline) bool { return len(o.Nodes) < minOutlinedSize })
	for i := range n.Outlines {
		outline := &n.Outlines[i]
		outline.Color = EdgeBands[1]
		if colored {
			outline.Color = Categories[i%(len(Categories)-1)] // Black would hide the edges.
			for _, node := range outline.Nodes {
				n.Nodes[node].Color = outline.Color
			}
		}
	}
	if len(n.Outlines) > 0 {
		n.Legends = []Legend{{
			Title: "Outline",
			Keys:  []Key{{Label: "Community (fast greedy)", Color: EdgeBands[1], Shape: patch}},
		}}
		if colored {
			n.Legends[0].Title = "Outline and colour"
		}
	}
	return n
}

// formatSceneNote returns the counts of the whole network of scene, and of the part that is drawn.
// nodes and edges are plural nouns.
func formatSceneNote(scene *scene.Scene, nodes, edges string) string {
	note := fmt.Sprintf("%s %s and %s %s", formatCount(len(scene.Nodes)+scene.OmittedNodeCount), nodes,
		formatCount(len(scene.Edges)+scene.OmittedEdgeCount), edges)
	switch {
	case scene.OmittedNodeCount > 0:
		note += fmt.Sprintf(", of which %s and %s are drawn", formatCount(len(scene.Nodes)), formatCount(len(scene.Edges)))
	case scene.OmittedEdgeCount > 0:
		note += fmt.Sprintf(", with the best %s %s drawn", formatCount(len(scene.Edges)), edges)
	}
	return note + " in a Fruchterman-Reingold layout. Larger nodes have more " + edges + "."
}

// markGuides colours the guides by sub-pathway, the commonest first, and returns their legend.
func (s Subgraph) markGuides(n *Network, scene *scene.Scene, guides map[int32]string, hasSubpathways bool) Legend {
	listedCounts := map[string]int{}
	drawnNodes := map[string][]int{}
	for _, guide := range s.Guides.List {
		listedCounts[guide.Subpathway]++
	}
	otherCount := 0
	for i, gene := range scene.Nodes {
		if subpathway, isGuide := guides[gene]; isGuide {
			drawnNodes[subpathway] = append(drawnNodes[subpathway], i)
		} else {
			otherCount++
			n.Nodes[i].Size *= 0.8
		}
	}
	legend := Legend{Title: "Guide genes (drawn/listed)"}
	order := slices.SortedFunc(maps.Keys(drawnNodes), func(a, b string) int {
		return cmp.Or(cmp.Compare(listedCounts[b], listedCounts[a]), cmp.Compare(a, b))
	})
	for rank, subpathway := range order {
		key := Key{
			Label: cmp.Or(subpathway, "Guides"),
			Color: Category(rank),
			Shape: Shape(rank / len(Categories) % int(Line)),
		}
		if !hasSubpathways {
			key.Color = Black
			key.Shape = Diamond
		}
		key.detail = fmt.Sprintf("(%d/%d)", len(drawnNodes[subpathway]), listedCounts[subpathway])
		for _, i := range drawnNodes[subpathway] {
			n.Nodes[i].Color = key.Color
			n.Nodes[i].Shape = key.Shape
			n.Nodes[i].Size = min(1, n.Nodes[i].Size+0.25)
		}
		legend.Keys = append(legend.Keys, key)
	}
	if otherCount > 0 && hasSubpathways {
		legend.Keys = append(legend.Keys, Key{Label: otherGenesLabel, detail: fmt.Sprintf("(%d)", otherCount)})
	}
	return legend
}

// assignLabels names every node of a small scene, and otherwise the highest-degree guides or genes.
func (s Subgraph) assignLabels(n *Network, scene *scene.Scene, guides map[int32]string) {
	var labeled []int
	for i, gene := range scene.Nodes {
		if _, isGuide := guides[gene]; isGuide || len(guides) == 0 || len(scene.Nodes) <= maxFullyLabeledNodes {
			labeled = append(labeled, i)
		}
	}
	if len(scene.Nodes) > maxFullyLabeledNodes && len(labeled) > maxPriorityLabels {
		slices.SortStableFunc(labeled, func(i, j int) int { return cmp.Compare(scene.Degrees[j], scene.Degrees[i]) })
		rankInCommunity := map[int]int{}
		seen := map[int32]int{}
		for _, i := range labeled {
			rankInCommunity[i] = seen[scene.Communities[i]]
			seen[scene.Communities[i]]++
		}
		// Communities share the labels by size, so that the densest does not get them all.
		slices.SortStableFunc(labeled, func(i, j int) int {
			return cmp.Compare((4*rankInCommunity[i]+1)*seen[scene.Communities[j]],
				(4*rankInCommunity[j]+1)*seen[scene.Communities[i]])
		})
		n.labelOrder = labeled
		n.maxLabelCount = maxPriorityLabels
		kind := NodeKind(s.View.Description)
		if len(guides) > 0 {
			kind = "guides"
		}
		n.Note += " Labels name well-linked " + kind + " of the larger communities, where they fit."
	}
	for _, i := range labeled {
		n.Nodes[i].Label = s.Label(s.View.Genes[scene.Nodes[i]])
		n.Nodes[i].Prominent = true
	}
}

// addShadedEdges adds edges in three shades of strength, and returns their legend.
func (n *Network) addShadedEdges(edges []network.Edge, scoring network.Scoring, title string) Legend {
	best := float64(edges[0].Score)
	worst := float64(edges[len(edges)-1].Score)
	relation := "≥"
	round := func(x float64) float64 { return roundToSpan(x, math.Abs(best-worst), math.Floor) }
	if scoring.LowerIsBetter {
		relation = "≤"
		round = func(x float64) float64 { return roundToSpan(x, math.Abs(best-worst), math.Ceil) }
	}
	if scoring.IsRanked() {
		best = 0
		worst = 3 * math.Ceil(worst/3)
		round = math.Round
	}
	var limits [len(EdgeBands)]float64
	for i := range limits {
		limits[i] = round(best + (worst-best)*float64(i+1)/float64(len(limits)))
	}
	var used [len(EdgeBands)]bool
	negative := false
	for _, e := range edges {
		shade := 0
		for shade < len(limits)-1 && !scoring.MeetsThreshold(e.Score, float32(limits[shade])) {
			shade++
		}
		edge := Edge{A: e.A, B: e.B, Color: EdgeBands[shade]}
		if len(edges) > 600 {
			edge.Width = 0.35
		}
		used[shade] = true
		if e.Value < 0 && scoring.Absolute {
			edge.Color = blend(Vermilion, white, 0.3*float64(shade))
			negative = true
		}
		n.Edges = append(n.Edges, edge)
	}
	legend := Legend{Title: "Edges by " + title}
	for shade, limit := range limits {
		if used[shade] {
			legend.Keys = append(legend.Keys, Key{
				Label: relation + " " + formatCompact(limit),
				Color: EdgeBands[shade],
				Shape: Line,
			})
		}
	}
	if negative {
		legend.Keys = append(legend.Keys, Key{Label: "Negative value", Color: Vermilion, Shape: Line})
	}
	return legend
}

// roundToSpan rounds x with round, to one decimal digit below the magnitude of span.
func roundToSpan(x, span float64, round func(float64) float64) float64 {
	step := math.Pow(10, math.Floor(math.Log10(cmp.Or(span, math.Abs(x), 1)))-1)
	return round(x/step) * step
}

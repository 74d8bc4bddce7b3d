package scene

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/query/community"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/graph"
	"github.com/corank/corank/query/layout"
)

// Limits bounds a scene.
type Limits struct{ Nodes, Edges int }

// maxSprings is the maximum number of edges that shape a scene. Fewer are drawn.
const maxSprings = 200_000

// Scene is as much of a network as one picture can show, laid out by community.
type Scene struct {
	// Nodes holds the network's number of each node, in ascending order. Everything else is indexed like it.
	Nodes  []int32
	Points []layout.Point
	// Communities are those of fast greedy, numbered from 0 by descending size.
	Communities []int32
	// Degrees count each node's edges, drawn or not.
	Degrees []int
	// Edges are the ones to draw, best first.
	Edges []network.Edge
	// OmittedNodeCount and OmittedEdgeCount count what the limits excluded.
	OmittedNodeCount, OmittedEdgeCount int
}

// Compose lays out a prefix of edges, which must be ordered best first: the longest prefix
// within limits.Nodes. It retains each node's best edge, and then the best others up to
// limits.Edges.
func Compose(ctx context.Context, edges iter.Seq2[network.Edge, error], limits Limits, seed uint64) (*Scene, error) {
	s := &Scene{}
	selected, err := s.selectEdges(edges, limits.Nodes)
	if err != nil || len(selected) == 0 {
		return s, err
	}
	g, err := graph.FromEdges(ctx, make([]string, len(s.Nodes)), selected, graph.Unweighted, 1)
	if err != nil {
		return nil, err
	}
	return s, s.layOut(ctx, g, g.Vertices(), selected, limits.Edges, seed)
}

// ComposeView lays out view, whose communities and degrees are those of all its edges, whatever limits omits.
// If view has more than limits.Nodes vertices, the scene has those that are nearest to the genes in seeds.
func ComposeView(
	ctx context.Context, view *query.View, seeds []int32, limits Limits, resources resource.Limits, seed uint64,
) (*Scene, error) {
	work := community.GreedyWork
	work.PerEdge += 64 // the edge list and the springs
	g, err := workgraph.LoadWithin(ctx, view, graph.Scores|graph.Values, work, resources)
	if err != nil {
		return nil, err
	}
	isSelected := selectVertices(g, seeds, limits.Nodes)
	var edges []workgraph.Edge
	s := &Scene{}
	for e := range workgraph.AllEdges(g) {
		if isSelected[e.A] && isSelected[e.B] {
			edges = append(edges, e)
		}
	}
	if len(edges) == 0 {
		return s, nil
	}
	slices.SortFunc(edges, func(a, b workgraph.Edge) int { return cmp.Compare(a.Index, b.Index) })
	s.Nodes = slices.DeleteFunc(g.Vertices(), func(gene int32) bool { return !isSelected[gene] })
	selected := make([]network.Edge, len(edges))
	for i, e := range edges {
		selected[i] = network.Edge{A: e.A, B: e.B, Score: g.Scores[e.Index], Value: g.Values[e.Index]}
	}
	s.renumberEdges(selected)
	s.OmittedNodeCount = len(g.Vertices()) - len(s.Nodes)
	s.OmittedEdgeCount = g.EdgeCount() - len(selected)
	return s, s.layOut(ctx, g, s.Nodes, selected, limits.Edges, seed)
}

// selectVertices marks at most maxCount vertices of g, each of which has a marked neighbor: all if they fit.
// Otherwise it marks seeds with their best neighbors, and then further vertices in breadth-first order.
func selectVertices(g *graph.Graph, seeds []int32, maxCount int) (isSelected []bool) {
	isSelected = make([]bool, len(g.Genes))
	var queue []int32
	add := func(gene int32) {
		if !isSelected[gene] && len(queue) < maxCount {
			isSelected[gene] = true
			queue = append(queue, gene)
		}
	}
	vertices := g.Vertices()
	if len(vertices) <= maxCount {
		for _, gene := range vertices {
			add(gene)
		}
		return isSelected
	}
	addComponents := func(roots []int32) {
		next := len(queue)
		for _, gene := range roots {
			if g.Degree(gene) > 0 && len(queue)+2 <= maxCount {
				add(gene)
				add(g.Neighbors(gene)[0])
			}
		}
		for ; next < len(queue); next++ {
			for _, neighbor := range g.Neighbors(queue[next]) {
				add(neighbor)
			}
		}
	}
	addComponents(seeds)
	for i := range vertices {
		addComponents(vertices[i : i+1])
	}
	return isSelected
}

// layOut sets the fields of s that follow Nodes. vertices holds the index in g of each node,
// and selected the edges among the nodes in the scene's numbering, best first.
func (s *Scene) layOut(
	ctx context.Context, g *graph.Graph, vertices []int32, selected []network.Edge, maxEdges int, seed uint64,
) error {
	labels, err := community.FastGreedy(ctx, g, nil)
	if err != nil {
		return err
	}
	for _, vertex := range vertices {
		s.Communities = append(s.Communities, labels[vertex])
		s.Degrees = append(s.Degrees, g.Degree(vertex))
	}
	s.Communities = renumberBySize(s.Communities)
	s.Edges = pruneEdges(selected, len(vertices), maxEdges)
	s.OmittedEdgeCount += len(selected) - len(s.Edges)
	springs := pruneEdges(selected, len(vertices), maxSprings)
	s.Points, err = layout.Place(ctx, len(vertices), springs, layout.Options{Seed: seed, Groups: s.Communities})
	return err
}

// selectEdges sets the nodes, and returns the edges among them in the scene's numbering.
func (s *Scene) selectEdges(edges iter.Seq2[network.Edge, error], maxNodes int) (selected []network.Edge, _ error) {
	var seen []bool
	var encountered []int32
	nodeCount := 0
	for e, err := range edges {
		if err != nil {
			return nil, err
		}
		seen = append(seen, make([]bool, max(0, int(max(e.A, e.B))+1-len(seen)))...)
		for _, node := range [...]int32{e.A, e.B} {
			if !seen[node] {
				seen[node] = true
				encountered = append(encountered, node)
			}
		}
		if len(encountered) <= maxNodes && len(selected) < maxSprings {
			selected = append(selected, e)
			nodeCount = len(encountered)
		} else {
			s.OmittedEdgeCount++
		}
	}
	s.Nodes = slices.Sorted(slices.Values(encountered[:nodeCount]))
	s.OmittedNodeCount = len(encountered) - nodeCount
	s.renumberEdges(selected)
	return selected, nil
}

// renumberEdges replaces the endpoints of selected by their indexes in Nodes.
func (s *Scene) renumberEdges(selected []network.Edge) {
	for i, e := range selected {
		a, _ := slices.BinarySearch(s.Nodes, min(e.A, e.B))
		b, _ := slices.BinarySearch(s.Nodes, max(e.A, e.B))
		selected[i].A = int32(a)
		selected[i].B = int32(b)
	}
}

// pruneEdges returns the best edge of each of nodeCount nodes, and the best other edges up to a total of maxEdges.
// edges and the result are ordered best first.
func pruneEdges(edges []network.Edge, nodeCount, maxEdges int) (retained []network.Edge) {
	isRequired := make([]bool, len(edges))
	hasEdge := make([]bool, nodeCount)
	remainingCount := maxEdges
	for i, e := range edges {
		if !hasEdge[e.A] || !hasEdge[e.B] {
			isRequired[i] = true
			hasEdge[e.A] = true
			hasEdge[e.B] = true
			remainingCount--
		}
	}
	for i, e := range edges {
		if !isRequired[i] {
			remainingCount--
		}
		if isRequired[i] || remainingCount >= 0 {
			retained = append(retained, e)
		}
	}
	return retained
}

// renumberBySize renumbers labels from 0, the commonest first.
func renumberBySize(labels []int32) []int32 {
	sizes := make([]int, slices.Max(labels)+1)
	for _, label := range labels {
		sizes[label]++
	}
	order := slices.Compact(slices.Sorted(slices.Values(labels)))
	slices.SortStableFunc(order, func(a, b int32) int { return cmp.Compare(sizes[b], sizes[a]) })
	renumbered := make([]int32, len(labels))
	for i, label := range labels {
		renumbered[i] = int32(slices.Index(order, label))
	}
	return renumbered
}

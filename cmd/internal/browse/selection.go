package browse

import (
	"slices"
	"strings"

	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/query/layout"
)

// These limits keep a drawing legible and its layout fast. They apply to nothing else.
const (
	maxNodes = layout.MaxNodes
	// A drawing has up to edgesPerNode edges for each node, or minEdgeLimit if that is more.
	edgesPerNode = 10
	minEdgeLimit = 2000
)

func computeEdgeLimit(nodeCount int) int { return max(minEdgeLimit, edgesPerNode*nodeCount) }

// selectedEdge is an edge between two genes, or two cluster labels.
type selectedEdge struct {
	a, b       int32
	score      float32
	isNegative bool
	// isRequired exempts the edge from the edge limit.
	isRequired bool
}

// drawingSelector selects the nodes and edges to draw from a stream of edges, best first, in bounded memory.
//
// If there are too many nodes, it selects the preferred ones and then those of the best edges.
// Each selected node that has an edge retains its best one among the selected nodes, and the
// center retains all of its own. The best of the other edges fill the edge limit.
type drawingSelector struct {
	nodes []int32
	// center is a node, or negative if there is none.
	center int32
	// degrees counts all edges so far, and is indexed by node like isSelected and hasEdge.
	degrees             []int
	isSelected, hasEdge []bool
	// hasReservation marks the nodes whose best neighbor is selected regardless of capacity.
	hasReservation []bool
	// capacity is the number of further nodes to select.
	capacity  int
	edges     []selectedEdge
	edgeCount int
	// optionalCount counts the retained edges that are not required, up to maxOptionalCount.
	optionalCount, maxOptionalCount int
}

// newDrawingSelector returns a selector among nodes, which are below indexLimit and include preferred.
// If center is a node, it is the first of preferred, and adjacent to the others.
func newDrawingSelector(indexLimit int, nodes, preferred []int32, center int32) *drawingSelector {
	s := &drawingSelector{
		nodes:          nodes,
		center:         center,
		degrees:        make([]int, indexLimit),
		isSelected:     make([]bool, indexLimit),
		hasEdge:        make([]bool, indexLimit),
		hasReservation: make([]bool, indexLimit),
	}
	s.maxOptionalCount = computeEdgeLimit(min(len(nodes), maxNodes))
	switch {
	case len(nodes) <= maxNodes:
		preferred = nodes
	case center >= 0:
		preferred = truncate(preferred, maxNodes)
		s.capacity = maxNodes - len(preferred)
	default:
		preferred = truncate(preferred, maxNodes/2)
		s.capacity = maxNodes - 2*len(preferred)
		for _, node := range preferred {
			s.hasReservation[node] = true
		}
	}
	for _, node := range preferred {
		s.isSelected[node] = true
	}
	return s
}

// addEdge counts edge, and retains it if it may be drawn.
func (s *drawingSelector) addEdge(edge selectedEdge) {
	s.edgeCount++
	s.degrees[edge.a]++
	s.degrees[edge.b]++
	requiredCapacity := numeric.BoolToInt(!s.isSelected[edge.a]) + numeric.BoolToInt(!s.isSelected[edge.b])
	if s.hasReservation[edge.a] && s.degrees[edge.a] == 1 || s.hasReservation[edge.b] && s.degrees[edge.b] == 1 {
		requiredCapacity = 0
	}
	if requiredCapacity > s.capacity {
		return
	}
	s.capacity -= requiredCapacity
	edge.isRequired = !s.hasEdge[edge.a] || !s.hasEdge[edge.b] || edge.a == s.center || edge.b == s.center
	if !edge.isRequired {
		if s.optionalCount == s.maxOptionalCount {
			return
		}
		s.optionalCount++
	}
	for _, node := range [2]int32{edge.a, edge.b} {
		s.isSelected[node] = true
		s.hasEdge[node] = true
	}
	s.edges = append(s.edges, edge)
}

// finishSelection returns the nodes to draw, in their original order, and the edges, best first.
func (s *drawingSelector) finishSelection() (nodes []int32, edges []selectedEdge) {
	isOmitted := func(node int32) bool { return !s.isSelected[node] }
	nodeCount := len(slices.DeleteFunc(slices.Clone(s.nodes), isOmitted))
	for _, node := range s.nodes {
		if nodeCount < maxNodes && isOmitted(node) && s.degrees[node] == 0 {
			s.isSelected[node] = true
			nodeCount++
		}
	}
	optionalLimit := computeEdgeLimit(nodeCount) - (len(s.edges) - s.optionalCount)
	for _, edge := range s.edges {
		if edge.isRequired {
			edges = append(edges, edge)
		} else if optionalLimit > 0 {
			edges = append(edges, edge)
			optionalLimit--
		}
	}
	return slices.DeleteFunc(slices.Clone(s.nodes), isOmitted), edges
}

// setEdges sets the edges of d, whose nodes are those at the same index in nodes, and classifies them by scale.
func (d *Drawing) setEdges(nodes []int32, edges []selectedEdge, scale scoreScale, threshold float32) {
	nodeIndexes := make(map[int32]int32, len(nodes))
	for index, node := range nodes {
		nodeIndexes[node] = int32(index)
	}
	d.EdgeLegend = scale.buildLegend(threshold)
	for _, edge := range edges {
		d.Edges = append(d.Edges, Edge{nodeIndexes[edge.a], nodeIndexes[edge.b], scale.getClass(edge.score), edge.isNegative})
	}
}

// noteOmissions reports what the drawing of p omits of nodeCount nodes and edgeCount edges, which the nouns name.
func (p *Page) noteOmissions(nodeCount int, nodeNoun string, edgeCount int, edgeNoun string) {
	var omitted []string
	if count := nodeCount - len(p.Drawing.Nodes); count > 0 {
		omitted = append(omitted, formatCount(count, nodeNoun))
	}
	if count := edgeCount - len(p.Drawing.Edges); count > 0 {
		omitted = append(omitted, formatCount(count, edgeNoun))
	}
	if omitted != nil {
		p.addNote("The drawing leaves out %s. Counts, tables, tests, TSV and GraphML are complete.",
			strings.Join(omitted, " and "))
	}
}

package browse

import (
	"context"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/query"
)

func (s *drawingSelector) addNetworkEdge(edge network.Edge) {
	s.addEdge(selectedEdge{a: edge.A, b: edge.B, score: edge.Score, isNegative: edge.Value < 0})
}

// addSubgraph is addEdge for every edge of subgraph, whose members are the nodes of s. It reads the
// edges in order only until the drawing is full, and then counts them through the index, on threadCount threads.
func (s *drawingSelector) addSubgraph(ctx context.Context, subgraph *query.View, threadCount int) error {
	remainingBlocks := len(subgraph.Extent().Groups)
	for block, err := range subgraph.Blocks(ctx) {
		if err != nil {
			return err
		}
		for row := range block.Len() {
			s.addNetworkEdge(block.Edge(row))
		}
		remainingBlocks--
		if remainingBlocks > 1 && block.Len() > 0 {
			if isPending := s.findPendingNodes(); isPending != nil {
				return s.addRemainder(ctx, subgraph, block.Edge(block.Len()-1), isPending, threadCount)
			}
		}
	}
	return nil
}

// findPendingNodes marks nodes such that any further edge to draw has one of them. It returns nil
// unless those are few.
func (s *drawingSelector) findPendingNodes() (isPending []bool) {
	const maxPendingCount = 1000
	if s.capacity > 0 || s.optionalCount < s.maxOptionalCount {
		return nil
	}
	isPending = make([]bool, len(s.isSelected))
	pendingCount := 0
	for _, node := range s.nodes {
		if s.isSelected[node] && !s.hasEdge[node] || node == s.center {
			isPending[node] = true
			pendingCount++
		}
	}
	if pendingCount > maxPendingCount {
		return nil
	}
	return isPending
}

// addRemainder is addEdge for every edge of subgraph after lastEdge. isPending is from findPendingNodes.
func (s *drawingSelector) addRemainder(
	ctx context.Context, subgraph *query.View, lastEdge network.Edge, isPending []bool, threadCount int,
) error {
	const nodesPerTask = 64
	scanners := make([]degreeScanner, min(threadCount, netfile.MaxReadThreads))
	err := parallel.Ranges(ctx, len(scanners), len(s.nodes), nodesPerTask, func(worker, start, end int) error {
		return scanners[worker].scanGenes(subgraph, s.nodes[start:end], isPending)
	})
	if err != nil {
		return err
	}
	var edges []network.Edge
	for _, scanner := range scanners {
		edges = append(edges, scanner.pendingEdges...)
	}
	edges = slices.DeleteFunc(edges, func(edge network.Edge) bool {
		return netfile.CompareEdges(subgraph.Scoring, edge, lastEdge) <= 0
	})
	netfile.SortEdges(subgraph.Scoring, edges)
	for _, edge := range edges {
		s.addNetworkEdge(edge)
	}
	clear(s.degrees)
	s.edgeCount = 0
	for _, scanner := range scanners {
		s.edgeCount += scanner.edgeCount
		for gene, degree := range scanner.degrees {
			s.degrees[gene] += int(degree)
		}
	}
	return nil
}

// degreeScanner holds one worker's counts of a subgraph's edges, and those edges that have a pending gene.
type degreeScanner struct {
	load                 func(start, end int32) error
	appendEdges          func(edges []network.Edge, gene, minNeighbor int32) []network.Edge
	degrees              []int32
	edgeCount            int
	pendingEdges, buffer []network.Edge
}

// scanGenes adds the edges of subgraph from genes, which ascend, to neighbors of higher index.
func (d *degreeScanner) scanGenes(subgraph *query.View, genes []int32, isPending []bool) error {
	// Skipping maxGap cells costs about as much as a system call.
	const maxGap = 8
	if d.degrees == nil {
		d.degrees = make([]int32, len(isPending))
		d.load, d.appendEdges = subgraph.NewIndexScanner()
	}
	for len(genes) > 0 {
		count := 1
		for count < len(genes) && genes[count]-genes[count-1] <= maxGap {
			count++
		}
		if err := d.load(genes[0], genes[count-1]+1); err != nil {
			return err
		}
		for _, gene := range genes[:count] {
			d.buffer = d.appendEdges(d.buffer[:0], gene, gene+1)
			d.countEdges(gene, d.buffer, isPending)
		}
		genes = genes[count:]
	}
	return nil
}

// countEdges adds edges, whose A is gene.
func (d *degreeScanner) countEdges(gene int32, edges []network.Edge, isPending []bool) {
	degrees := d.degrees
	degrees[gene] += int32(len(edges))
	d.edgeCount += len(edges)
	for i := range edges {
		degrees[edges[i].B]++
		if isPending[gene] || isPending[edges[i].B] {
			d.pendingEdges = append(d.pendingEdges, edges[i])
		}
	}
}

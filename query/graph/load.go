package graph

import (
	"context"
	"math"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/query"
)

// blockScanner calls visit, possibly concurrently, for every block of edges. It can be called repeatedly.
type blockScanner func(visit func(blockIndex int, block *network.Block)) error

// Load returns the graph of view's edges, with the requested weights.
func Load(ctx context.Context, view *query.View, weights Weights) (*Graph, error) {
	reasons, err := view.ExclusionReasons()
	if err != nil {
		return nil, err
	}
	g, err := buildGraph(view.Genes, len(view.Extent().Groups), weights, func(visit func(int, *network.Block)) error {
		return view.VisitBlocks(ctx, func(_, blockIndex int, block *network.Block) error {
			visit(blockIndex, block)
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	g.ExclusionReasons = reasons
	return g, nil
}

// FromEdges returns the graph of edges, whose endpoints are indexes into geneIDs.
// An edge keeps its index in edges. A threadCount of 0 uses every processor.
func FromEdges(ctx context.Context, geneIDs []string, edges []network.Edge, weights Weights, threadCount int) (*Graph, error) {
	const edgesPerBlock = 256 << 10
	buffers := make([]network.Block, min(parallel.Workers(threadCount), netfile.MaxReadThreads))
	blockCount := (len(edges) + edgesPerBlock - 1) / edgesPerBlock
	return buildGraph(geneIDs, blockCount, weights, func(visit func(int, *network.Block)) error {
		return parallel.Ranges(ctx, len(buffers), len(edges), edgesPerBlock, func(worker, start, end int) error {
			netfile.FillBlock(&buffers[worker], edges[start:end])
			visit(start/edgesPerBlock, &buffers[worker])
			return nil
		})
	})
}

// buildGraph scans the blocks twice, to count and then to insert the edges, so that it needs no copy of them.
func buildGraph(geneIDs []string, blockCount int, weights Weights, scan blockScanner) (*Graph, error) {
	// offsets[block][gene] is first the gene's degree in the block, and then the
	// offset of the block's edges in the gene's adjacency list.
	offsets := make([][]int32, blockCount)
	firstEdges := make([]int, blockCount+1)
	err := scan(func(blockIndex int, block *network.Block) {
		degrees := make([]int32, len(geneIDs))
		for i, geneA := range block.A {
			degrees[geneA]++
			degrees[block.B[i]]++
		}
		offsets[blockIndex] = degrees
		firstEdges[blockIndex+1] = block.Len()
	})
	if err != nil {
		return nil, err
	}
	degrees := make([]int32, len(geneIDs))
	for blockIndex, blockDegrees := range offsets {
		firstEdges[blockIndex+1] += firstEdges[blockIndex]
		for gene, degree := range blockDegrees {
			blockDegrees[gene] = degrees[gene]
			degrees[gene] += degree
		}
	}
	edgeCount := firstEdges[blockCount]
	if edgeCount > math.MaxInt32 {
		return nil, option.Errorf("%d edges exceed the capacity of a graph; cut them with {Top %d} or lower", edgeCount, math.MaxInt32)
	}
	g := allocateGraph(geneIDs, degrees, edgeCount, weights)
	err = scan(func(blockIndex int, block *network.Block) {
		g.insertBlock(block, firstEdges[blockIndex], offsets[blockIndex])
	})
	if err != nil {
		return nil, err
	}
	return g, nil
}

// allocateGraph returns a graph whose adjacency lists have the lengths in degrees, and are not yet filled.
func allocateGraph(geneIDs []string, degrees []int32, edgeCount int, weights Weights) *Graph {
	offsets := make([]int, len(geneIDs)+1)
	for gene, degree := range degrees {
		offsets[gene+1] = offsets[gene] + int(degree)
	}
	g := &Graph{
		Genes:       geneIDs,
		edgeCount:   edgeCount,
		starts:      offsets[:len(geneIDs)],
		ends:        offsets[1:],
		neighbors:   make([]int32, 2*edgeCount),
		edgeIndexes: make([]int32, 2*edgeCount),
	}
	if weights&Scores != 0 {
		g.Scores = make([]float32, edgeCount)
	}
	if weights&Values != 0 {
		g.Values = make([]float32, edgeCount)
	}
	return g
}

// insertBlock stores the edges of block, the first of which has the index firstEdge.
// offsets holds the next free offset in each gene's adjacency list, and is advanced.
func (g *Graph) insertBlock(block *network.Block, firstEdge int, offsets []int32) {
	for i, geneA := range block.A {
		geneB := block.B[i]
		slotA := g.starts[geneA] + int(offsets[geneA])
		slotB := g.starts[geneB] + int(offsets[geneB])
		offsets[geneA]++
		offsets[geneB]++
		g.neighbors[slotA] = geneB
		g.neighbors[slotB] = geneA
		g.edgeIndexes[slotA] = int32(firstEdge + i)
		g.edgeIndexes[slotB] = int32(firstEdge + i)
	}
	if g.Scores != nil {
		copy(g.Scores[firstEdge:], block.Score)
	}
	if g.Values != nil {
		copy(g.Values[firstEdge:], block.Value)
	}
}

package query

import (
	"context"
	"iter"
	"slices"
	"sort"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/parallel"
)

// Blocks yields the edges in edge order, one row group at a time. A block is valid until the next iteration.
func (v *View) Blocks(ctx context.Context) iter.Seq2[*network.Block, error] {
	// Decoding is faster than any consumer, so a few threads suffice.
	const maxReadAhead = 4
	return func(yield func(*network.Block, error) bool) {
		blocks := make([]network.Block, min(v.threadCount, maxReadAhead))
		for firstGroup := 0; firstGroup < v.groupCount; firstGroup += len(blocks) {
			batch := blocks[:min(len(blocks), v.groupCount-firstGroup)]
			err := parallel.For(ctx, len(batch), len(batch), func(_, i int) error {
				return v.readBlock(ctx, firstGroup+i, &batch[i])
			})
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range batch {
				if !yield(&batch[i], nil) {
					return
				}
			}
		}
	}
}

// VisitBlocks calls visit concurrently for each block. worker is in [0, 8),
// blockIndex indexes Extent().Groups, and block is valid during the call.
func (v *View) VisitBlocks(ctx context.Context, visit func(worker, blockIndex int, block *network.Block) error) error {
	blocks := make([]network.Block, min(v.threadCount, netfile.MaxReadThreads))
	return parallel.For(ctx, len(blocks), v.groupCount, func(worker, groupIndex int) error {
		if err := v.readBlock(ctx, groupIndex, &blocks[worker]); err != nil {
			return err
		}
		return visit(worker, groupIndex, &blocks[worker])
	})
}

// readBlock fills block with the view's edges in the row group groupIndex.
func (v *View) readBlock(ctx context.Context, groupIndex int, block *network.Block) error {
	// The index is faster for a small subgraph, but has no extra columns.
	if v.isMember != nil && len(v.members) < len(v.Genes)/4 && len(v.Extra) == 0 {
		edges, err := v.readInducedEdges(ctx, groupIndex)
		netfile.SortEdges(v.Scoring, edges)
		netfile.FillBlock(block, edges)
		return err
	}
	group := v.Groups[groupIndex]
	rowCount := group.Edges
	if v.lastEdge != nil {
		rowCount = int(min(int64(rowCount), v.lastPosition+1-group.Start))
	}
	if err := v.stored.ReadGroup(groupIndex, rowCount, block); err != nil {
		return err
	}
	v.filterBlock(block)
	return nil
}

// filterBlock removes from block the edges that are not in the view.
func (v *View) filterBlock(block *network.Block) {
	if v.isMember != nil {
		isMember := v.isMember
		retainRows(block, func(row int) bool {
			return numeric.BoolToInt(isMember[block.A[row]])&numeric.BoolToInt(isMember[block.B[row]]) != 0
		})
	}
	if v.minValue != nil || v.tieSample != nil {
		retainRows(block, func(row int) bool { return v.containsEdge(block.Edge(row)) })
		return
	}
	// The other filters retain a prefix.
	netfile.ResizeBlock(block, sort.Search(block.Len(), func(row int) bool { return !v.containsEdge(block.Edge(row)) }))
}

// retainRows removes the rows of block that fail predicate. It selects without a branch, and then compacts each column.
func retainRows(block *network.Block, predicate func(row int) bool) {
	var buffer [1024]int32
	retainedCount := 0
	for start := 0; start < block.Len(); start += len(buffer) {
		count := 0
		for row := start; row < min(block.Len(), start+len(buffer)); row++ {
			buffer[count] = int32(row)
			count += numeric.BoolToInt(predicate(row))
		}
		moveRows(retainedCount, buffer[:count], block.A, block.B, block.RankAB, block.RankBA)
		moveRows(retainedCount, buffer[:count], block.Value, block.Score)
		moveRows(retainedCount, buffer[:count], block.Extra...)
		retainedCount += count
	}
	netfile.ResizeBlock(block, retainedCount)
}

// moveRows moves the values at rows, which ascend, to consecutive indexes from start in each of columns.
func moveRows[T any](start int, rows []int32, columns ...[]T) {
	for _, column := range columns {
		moved := column[start:][:len(rows)]
		for i, row := range rows {
			moved[i] = column[row]
		}
	}
}

// Edges yields each edge, in edge order.
func (v *View) Edges(ctx context.Context) iter.Seq2[network.Edge, error] {
	return func(yield func(network.Edge, error) bool) {
		for block, err := range v.Blocks(ctx) {
			if err != nil {
				yield(network.Edge{}, err)
				return
			}
			for row := range block.Len() {
				if !yield(block.Edge(row), nil) {
					return
				}
			}
		}
	}
}

// Table returns the edges with all their stored columns.
func (v *View) Table(ctx context.Context) table.Batches {
	if v.groupCount == 0 {
		empty := network.Block{Extra: make([][]float32, len(v.Extra))}
		return table.Of(netfile.MakeBatch(&empty, v.Genes, v.Extra)...)
	}
	return func(yield func(table.Batch, error) bool) {
		for block, err := range v.Blocks(ctx) {
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(netfile.MakeBatch(block, v.Genes, v.Extra), nil) {
				return
			}
		}
	}
}

// appendGeneEdges appends to edges the view's edges that join gene to a neighbor of index minNeighbor or
// higher, from cells of the row group groupIndex.
func (v *View) appendGeneEdges(
	edges []network.Edge, groupIndex int, cells *netfile.IndexCells, gene, minNeighbor int32,
) []network.Edge {
	start := len(edges)
	if v.isMember == nil {
		edges = cells.Append(edges, gene, minNeighbor)
	} else if v.isMember[gene] {
		edges = cells.AppendMembers(edges, gene, minNeighbor, v.isMember)
	}
	// The other filters retain a prefix, which ends in the last group.
	if v.minValue == nil && v.tieSample == nil && (groupIndex < v.groupCount-1 || v.worstScore == nil && v.lastEdge == nil) {
		return edges
	}
	retained := slices.DeleteFunc(edges[start:], func(edge network.Edge) bool { return !v.containsEdge(edge) })
	return edges[:start+len(retained)]
}

// ReadGeneEdges returns the edges of gene in edge order, from the index. A positive limit is their maximum number.
func (v *View) ReadGeneEdges(gene int32, limit int) ([]network.Edge, error) {
	var edges []network.Edge
	var cells netfile.IndexCells
	for groupIndex := 0; groupIndex < v.groupCount && (limit <= 0 || len(edges) < limit); groupIndex++ {
		if err := v.stored.ReadCells(groupIndex, gene, gene+1, &cells); err != nil {
			return nil, err
		}
		edges = v.appendGeneEdges(edges, groupIndex, &cells, gene, 0)
	}
	return truncateToLimit(edges, limit), nil
}

// truncateToLimit returns the first limit values, or all if limit is not positive.
func truncateToLimit[T any](values []T, limit int) []T {
	if limit > 0 && len(values) > limit {
		return values[:limit]
	}
	return values
}

// readIncidentEdges returns the view's edges in the row group groupIndex that
// join a gene of geneIndexes to a neighbor for which accept is true.
func (v *View) readIncidentEdges(
	ctx context.Context, geneIndexes []int32, groupIndex int, accept func(gene, neighbor int32) bool,
) ([]network.Edge, error) {
	return v.scanCells(ctx, geneIndexes, groupIndex, func(edges []network.Edge, cells *netfile.IndexCells, gene int32) []network.Edge {
		start := len(edges)
		edges = cells.Append(edges, gene, 0)
		retained := slices.DeleteFunc(edges[start:], func(edge network.Edge) bool {
			return !accept(gene, edge.A^edge.B^gene) || !v.containsEdge(edge)
		})
		return edges[:start+len(retained)]
	})
}

// readInducedEdges returns the edges of an induced subgraph in the row group groupIndex, in no particular order.
func (v *View) readInducedEdges(ctx context.Context, groupIndex int) ([]network.Edge, error) {
	appendEdges := func(edges []network.Edge, cells *netfile.IndexCells, gene int32) []network.Edge {
		return v.appendGeneEdges(edges, groupIndex, cells, gene, gene+1)
	}
	return v.scanCells(ctx, v.members, groupIndex, appendEdges)
}

// scanCells reads the cells of geneIndexes in the row group groupIndex, and returns what appendEdges,
// which is called concurrently, appends for each. It is fastest if geneIndexes ascends.
func (v *View) scanCells(
	ctx context.Context, geneIndexes []int32, groupIndex int,
	appendEdges func(edges []network.Edge, cells *netfile.IndexCells, gene int32) []network.Edge,
) ([]network.Edge, error) {
	const genesPerTask = 256
	edgesByTask := make([][]network.Edge, (len(geneIndexes)+genesPerTask-1)/genesPerTask)
	workers := make([]struct {
		cells netfile.IndexCells
		edges []network.Edge
	}, min(v.threadCount, len(edgesByTask)))
	err := parallel.Ranges(ctx, len(workers), len(geneIndexes), genesPerTask, func(worker, start, end int) error {
		w := &workers[worker]
		edges := w.edges[:0]
		for pending := geneIndexes[start:end]; len(pending) > 0; {
			loaded, err := v.stored.ReadNearbyCells(groupIndex, pending, &w.cells)
			if err != nil {
				return err
			}
			for _, gene := range loaded {
				edges = appendEdges(edges, &w.cells, gene)
			}
			pending = pending[len(loaded):]
		}
		w.edges = edges
		edgesByTask[start/genesPerTask] = slices.Clone(edges)
		return nil
	})
	return slices.Concat(edgesByTask...), err
}

// NewIndexScanner returns two functions that read the index for one goroutine,
// faster than ReadGeneEdges. load reads the genes [start, end). For one of those,
// appendEdges appends, in edge order, the edges to neighbors of index minNeighbor or higher.
func (v *View) NewIndexScanner() (
	load func(start, end int32) error,
	appendEdges func(edges []network.Edge, gene, minNeighbor int32) []network.Edge,
) {
	cellsByGroup := make([]netfile.IndexCells, v.groupCount)
	load = func(start, end int32) error {
		for groupIndex := range cellsByGroup {
			if err := v.stored.ReadCells(groupIndex, start, end, &cellsByGroup[groupIndex]); err != nil {
				return err
			}
		}
		return nil
	}
	appendEdges = func(edges []network.Edge, gene, minNeighbor int32) []network.Edge {
		for groupIndex := range cellsByGroup {
			edges = v.appendGeneEdges(edges, groupIndex, &cellsByGroup[groupIndex], gene, minNeighbor)
		}
		return edges
	}
	return load, appendEdges
}

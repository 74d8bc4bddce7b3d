// Package trio removes the edges that a third gene explains, by PCIT or ARACNE.
//
// Both methods test an edge against every third gene, on the original values, and stop at the
// first that removes it. All edges of one block of the matrix are tested together against one
// span of third genes at a time, so that the block's rows stay in the cache. The first few
// spans remove most edges.
package trio

import (
	"context"
	"math"
	"unsafe"

	"github.com/corank/corank/engine/internal/symmetric"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

// rule is the method-specific part of a scan.
type rule interface {
	// neutralValue returns the stored value of a third gene that removes no edge.
	neutralValue() float32
	// newEdge returns the kernel's form of the edge with the value stored. An edge that is not
	// tested is retained.
	newEdge(stored float32) (edge kernel.TrioEdge, tested bool)
	// completeRow computes the derived fields of row from its first n stored values.
	completeRow(row *kernel.TrioRow, n int)
	// filter appends to retained those of edges that the current span of b does not remove.
	filter(b *block, edges, retained []kernel.TrioEdge) ([]kernel.TrioEdge, error)
	// values writes the output values of gene with each of neighbors to out.
	values(b *block, gene int, neighbors []int32, out []float64) error
}

const (
	// Larger blocks read the matrix less often.
	minBlockSize, maxBlockSize = 64, 512
	// The trio rows of this many columns stay in the L2 cache.
	panelColumns = 128
	// A matrix on disk is read this many values of a row at a time.
	readValues = 8 * kernel.TrioSpan
	batchEdges = 1024
)

// Bytes returns the minimum memory of a scan, and the memory above which it is no faster.
func Bytes(geneCount, workers int) (minBytes, usefulBytes int64) {
	return int64(workers) * blockBytes(minBlockSize), int64(workers) * blockBytes(max(minBlockSize, min(maxBlockSize, geneCount)))
}

// EstimateSeconds estimates the processor time of a scan of geneCount genes that tests rate trios a
// second.
func EstimateSeconds(geneCount, rate float64) float64 {
	// Only a fraction of the edges is tested against every third gene.
	const retainedFraction, perEdge = 0.15, 4e-8
	return geneCount * geneCount / 2 * (perEdge + retainedFraction*geneCount/rate)
}

func blockBytes(blockSize int) int64 {
	return int64(
		blockSize*blockSize*(8+int(unsafe.Sizeof(kernel.TrioEdge{}))) + 2*blockSize*(4*readValues+int(unsafe.Sizeof(kernel.TrioRow{}))),
	)
}

// block is one worker's tile, with those of its edges that no third gene has yet removed.
type block struct {
	linalg.Tile
	worker    int
	matrix    *symmetric.Matrix
	geneCount int

	edges []kernel.TrioEdge
	// trioRows has one element for each row of the tile, and then for each column. Each holds
	// spanLength third genes, starting at spanStart.
	trioRows              []kernel.TrioRow
	spanStart, spanLength int
	// needed marks the trio rows that some edge uses. cachedRows holds their matrix values for
	// several spans.
	needed     []bool
	cachedRows [][]float32
	buffers    []float32

	margins   [batchEdges]float32
	neighbors []int32
	values    []float64
}

func scan(matrix *symmetric.Matrix, rule rule, config linalg.Config) symmetric.Tiles {
	return func(ctx context.Context, rowBlock linalg.RowBlock, visit linalg.Visit) error {
		geneCount := matrix.Rows().Len
		blockSize := maxBlockSize
		for blockSize > minBlockSize && (int64(config.Workers)*blockBytes(blockSize) > config.Memory ||
			(rowBlock.To-rowBlock.From)*(geneCount-rowBlock.From) < 8*config.Workers*blockSize*blockSize) {
			blockSize /= 2
		}
		var arena scratch.Arena
		defer arena.Free()
		blocks := make([]*block, config.Workers)
		rowBlockCount := (rowBlock.To - rowBlock.From + blockSize - 1) / blockSize
		columnBlockCount := (geneCount - rowBlock.From + blockSize - 1) / blockSize
		return parallel.For(ctx, config.Workers, rowBlockCount*columnBlockCount, func(worker, task int) error {
			row := rowBlock.From + task/columnBlockCount*blockSize
			column := rowBlock.From + task%columnBlockCount*blockSize
			if column < row {
				return nil
			}
			if blocks[worker] == nil {
				blocks[worker] = newBlock(&arena, matrix, worker, blockSize)
			}
			b := blocks[worker]
			b.Row = row
			b.Rows = min(blockSize, rowBlock.To-row)
			b.Column = column
			b.Columns = min(blockSize, geneCount-column)
			if err := b.fill(ctx, rule); err != nil {
				return err
			}
			pairs := b.Rows * b.Columns
			if column == row {
				pairs -= b.Rows * b.Rows / 2
			}
			config.Progress(2 * float64(pairs) / float64(geneCount) / float64(geneCount))
			return visit(worker, &b.Tile)
		})
	}
}

func newBlock(arena *scratch.Arena, matrix *symmetric.Matrix, worker, blockSize int) *block {
	return &block{
		Values:    scratch.Make[float64](arena, blockSize*blockSize),
		worker:    worker,
		matrix:    matrix,
		geneCount: matrix.Rows().Len,
		edges:     scratch.Make[kernel.TrioEdge](arena, blockSize*blockSize),
		trioRows:  scratch.Make[kernel.TrioRow](arena, 2*blockSize),
		needed: make(
			[]bool,
			2*blockSize,
		),
		cachedRows: make([][]float32, 2*blockSize),
		buffers:    scratch.Make[float32](arena, 2*blockSize*readValues),
		values:     make([]float64, max(blockSize, 2*kernel.TrioSpan+1)),
	}
}

// gene returns the gene of the trio row at index.
func (b *block) gene(index uint16) int {
	if int(index) < b.Rows {
		return b.Row + int(index)
	}
	return b.Column + int(index) - b.Rows
}

// retainedMark marks a retained edge in the tile until its value is computed.
const retainedMark = 1

// fill sets the tile to the values of the retained edges, and to NaN elsewhere.
func (b *block) fill(ctx context.Context, rule rule) error {
	if err := b.listEdges(rule); err != nil {
		return err
	}
	// The span length doubles up to its maximum, so that edges that are removed early cost
	// little.
	for b.spanStart = 0; b.spanStart < b.geneCount && len(b.edges) > 0; b.spanStart += b.spanLength {
		b.spanLength = min(
			kernel.TrioSpan,
			max(2*kernel.TrioLanes, b.spanStart),
			scratch.RoundUp(b.geneCount-b.spanStart, kernel.TrioLanes),
		)
		err := b.loadSpan(rule)
		retained := b.edges[:0]
		for from := 0; from < len(b.edges) && err == nil; from += batchEdges {
			retained, err = rule.filter(b, b.edges[from:min(len(b.edges), from+batchEdges)], retained)
		}
		b.edges = retained
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	for _, edge := range b.edges {
		b.RowValues(int(edge.A))[int(edge.B)-b.Rows] = retainedMark
	}
	for r := range b.Rows {
		row := b.RowValues(r)
		b.neighbors = b.neighbors[:0]
		for c, value := range row {
			if value == retainedMark {
				b.neighbors = append(b.neighbors, int32(b.Column+c))
			}
		}
		if len(b.neighbors) == 0 {
			continue
		}
		if err := rule.values(b, b.Row+r, b.neighbors, b.values[:len(b.neighbors)]); err != nil {
			return err
		}
		for i, neighbor := range b.neighbors {
			row[int(neighbor)-b.Column] = b.values[i]
		}
	}
	return nil
}

// listEdges initialises b.edges with every edge of the tile above the diagonal.
func (b *block) listEdges(rule rule) (err error) {
	b.edges = b.edges[:0]
	b.Values = b.Values[:b.Rows*b.Columns]
	for r := range b.Rows {
		if b.cachedRows[r], err = b.matrix.ReadRow(b.Row+r, b.Column, b.buffers[r*readValues:][:b.Columns]); err != nil {
			return err
		}
	}
	for panel := 0; panel < b.Columns; panel += panelColumns {
		for r := range b.Rows {
			row := b.RowValues(r)
			for c := panel; c < min(b.Columns, panel+panelColumns); c++ {
				row[c] = math.NaN()
				if b.Column+c <= b.Row+r {
					continue
				}
				if edge, tested := rule.newEdge(b.cachedRows[r][c]); tested {
					edge.A = uint16(r)
					edge.B = uint16(b.Rows + c)
					b.edges = append(b.edges, edge)
				} else {
					row[c] = retainedMark
				}
			}
		}
	}
	return nil
}

// loadSpan fills the needed trio rows with the current span.
func (b *block) loadSpan(rule rule) (err error) {
	at := b.spanStart % readValues
	if at == 0 {
		clear(b.needed)
		for _, edge := range b.edges {
			b.needed[edge.A] = true
			b.needed[edge.B] = true
		}
	}
	for i := range b.Rows + b.Columns {
		if !b.needed[i] {
			continue
		}
		gene := b.gene(uint16(i))
		row := &b.trioRows[i]
		if at == 0 {
			if b.cachedRows[i], err = b.matrix.ReadRow(
				gene,
				b.spanStart,
				b.buffers[i*readValues:][:min(readValues, b.geneCount-b.spanStart)],
			); err != nil {
				return err
			}
		}
		for k := copy(row.Stored[:b.spanLength], b.cachedRows[i][at:]); k < b.spanLength; k++ {
			row.Stored[k] = rule.neutralValue()
		}
		if self := gene - b.spanStart; self >= 0 && self < b.spanLength {
			row.Stored[self] = rule.neutralValue()
		}
		rule.completeRow(row, b.spanLength)
	}
	return nil
}

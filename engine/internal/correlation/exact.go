package correlation

import (
	"context"
	"math"
	"slices"
	"unsafe"

	"github.com/corank/corank/engine/internal/rerank"
	"github.com/corank/corank/engine/internal/sparse"
	"github.com/corank/corank/engine/internal/symmetric"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/parallel"
	"gonum.org/v1/gonum/floats"
)

// exactBuffers holds one worker's buffers for float64 values.
type exactBuffers struct {
	pairs    kernel.Pairs
	rows     [][]float64
	buffers  []float64
	products []float64
	// record and remainders are for readRow.
	record     []byte
	remainders []float64
	pairwise   pairwiseBuffers
	reranker   *rerank.Tiler
}

// Exact implements selection.Source.
func (s *Source) Exact(worker int, gene int32, neighbors []int32, out []float64) error {
	return s.Tile(worker, []int32{gene}, neighbors, out)
}

// TileRows returns the most efficient length of the genes argument of Tile.
func (s *Source) TileRows() int {
	if s.sparse != nil {
		return sparse.TileRows
	}
	if s.ranksInBlocks() {
		return rerank.TileRows(s.sampleCount)
	}
	return max(1, min(32, 32<<10/s.stride))
}

// Tile writes the float64 value of genes[r] with neighbors[c] to out[r*len(neighbors)+c]. A
// pair that has no value gets NaN.
func (s *Source) Tile(worker int, genes, neighbors []int32, out []float64) error {
	if s.sparse != nil {
		return s.sparse.Tile(worker, genes, neighbors, out)
	}
	if s.ranksInBlocks() && min(len(genes), len(neighbors)) >= rerank.BlockSize/2 {
		return s.fillRerankedTile(worker, genes, neighbors, out)
	}
	e := &s.exactBuffers[worker]
	// This many neighbors stay in the cache while all genes are multiplied.
	width := min(len(neighbors), max(1, min(kernel.PanelWidth, 32<<10/s.stride)))
	if s.copiesRows() {
		e.buffers = slices.Grow(e.buffers[:0], (len(genes)+width)*s.stride)
	}
	e.products = slices.Grow(e.products[:0], len(genes)*width)[:len(genes)*width]
	e.rows = e.rows[:0]
	e.pairs.Rows = e.pairs.Rows[:0]
	appendRows := func(genes []int32) (err error) {
		e.rows, err = s.appendRows(worker, e.rows, genes, e.buffers[min(len(e.rows)*s.stride, cap(e.buffers)):cap(e.buffers)])
		return err
	}
	if err := appendRows(genes); err != nil {
		return err
	}
	for from := 0; from < len(neighbors); from += width {
		columns := neighbors[from:min(from+width, len(neighbors))]
		e.rows = e.rows[:len(genes)]
		e.pairs.Rows = e.pairs.Rows[:0]
		if err := appendRows(columns); err != nil {
			return err
		}
		for _, row := range e.rows[:len(genes)] {
			e.pairs.Rows = append(
				e.pairs.Rows,
				kernel.Row{Data: unsafe.Pointer(&row[0]), Mask: math.MaxUint64 >> (kernel.PanelWidth - len(columns))},
			)
		}
		for c, row := range e.rows[len(genes):] {
			e.pairs.Columns[c] = unsafe.Pointer(&row[0])
		}
		s.Kernels.Dots(&e.products[0], &e.pairs, s.stride)
		for r, gene := range genes {
			for c, product := range e.products[r*len(columns):][:len(columns)] {
				if s.missingValues != nil {
					product = s.missingValues.correlate(&e.pairwise, gene, columns[c], e.rows[r], e.rows[len(genes)+c], product)
				}
				out[r*len(neighbors)+from+c] = clamp(s.sign * product)
			}
		}
	}
	return nil
}

// Rows returns the unit vectors in the order of GeneIndexes. The matrix must be dense. If it has
// missing values, the rows are those that missingValues describes instead.
func (s *Source) Rows() linalg.Rows[float64] {
	return linalg.SelectRows(s.getVectorMatrix(), len(s.matrix.Samples), s.GeneIndexes)
}

// Tiles returns the float64 values of the upper triangle, with genes in the order of
// GeneIndexes.
func (s *Source) Tiles(config linalg.Config) symmetric.Tiles {
	if s.usesMaskedSums() {
		return func(ctx context.Context, rowBlock linalg.RowBlock, visit linalg.Visit) error {
			return linalg.Upper(ctx, config, s.Rows(), rowBlock, s.correctProducts(config.Workers, s.GeneIndexes, s.GeneIndexes, visit))
		}
	}
	if s.missingValues != nil || s.sparse != nil {
		return PairwiseTiles(s.GeneIndexes, s.TileRows(), config, s.Tile)
	}
	return func(ctx context.Context, columns linalg.RowBlock, visit linalg.Visit) error {
		return linalg.Upper(ctx, config, s.Rows(), columns, func(worker int, tile *linalg.Tile) error {
			// Few tiles have a product beyond ±1, and testing that is much faster than limiting each.
			if low, high := kernel.FindRange(tile.Values); s.Opposite || low < -1 || high > 1 {
				s.finishProducts(tile.Values)
			}
			return visit(worker, tile)
		})
	}
}

// PairwiseTiles returns the tiles of a measure that fill computes for height genes at a time.
// fill has the contract of Source.Tile.
func PairwiseTiles(
	genes []int32,
	height int,
	config linalg.Config,
	fill func(worker int, genes, neighbors []int32, out []float64) error,
) symmetric.Tiles {
	const width = 512
	return func(ctx context.Context, columns linalg.RowBlock, visit linalg.Visit) error {
		n := len(genes)
		values := make([][]float64, config.Workers)
		return parallel.Ranges(ctx, config.Workers, columns.To-columns.From, height, func(worker, from, to int) (err error) {
			from = columns.From + from
			to = columns.From + to
			for column := from; column < n && err == nil; column += width {
				tile := linalg.Tile{Row: from, Rows: to - from, Column: column, Columns: min(width, n-column)}
				values[worker] = slices.Grow(values[worker][:0], tile.Rows*tile.Columns)
				tile.Values = values[worker][:tile.Rows*tile.Columns]
				if err = fill(worker, genes[from:to], genes[column:][:tile.Columns], tile.Values); err == nil {
					err = visit(worker, &tile)
				}
			}
			config.Progress(linalg.RowBlock{From: from, To: to}.Fraction(n))
			return err
		})
	}
}

// Profile returns the unit vector of gene, with NaN for missing values. It uses out, whose
// length is the matrix stride.
func (s *Source) Profile(gene int32, out []float64) ([]float64, error) {
	if s.sparse != nil {
		return s.readSparseProfile(gene, out)
	}
	row, err := s.getVectorMatrix().Row(int(gene), out)
	if err != nil || s.missingValues == nil {
		return append(out[:0], row[:s.sampleCount]...), err
	}
	s.missingValues.unitVector(gene, row[:s.sampleCount], out, math.NaN())
	return out[:s.sampleCount], nil
}

// finishProducts converts products to values in place: it applies the sign, and limits them to [-1, 1].
func (s *Source) finishProducts(products []float64) {
	if s.Opposite {
		floats.Scale(-1, products)
	}
	for i, product := range products {
		if product*product > 1 {
			products[i] = clamp(product)
		}
	}
}

// clamp limits r to [-1, 1], and preserves NaN.
func clamp(r float64) float64 {
	if r*r > 1 {
		return math.Copysign(1, r)
	}
	return r
}

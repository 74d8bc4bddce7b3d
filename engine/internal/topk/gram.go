package topk

import (
	"context"
	"math"

	"github.com/corank/corank/internal/linalg"
	"gonum.org/v1/gonum/floats"
)

// maxGramWidth keeps a Gram matrix and its buffers within the memory of Run's histogram, which is allocated later.
const maxGramWidth = 512

// Vectors declares that the sort key of each pair is Sign times the dot product of two of Rows.
type Vectors struct {
	Rows   linalg.Rows[float64]
	Sign   float64
	Config linalg.Config
}

// prefersGram reports whether gramMoments is cheaper than a pass over all pairs. The two round
// differently, so the choice depends only on the shape of v.Rows.
func (v *Vectors) prefersGram() bool {
	return v != nil && v.Rows.Width <= min(maxGramWidth, v.Rows.Len/4)
}

// gramMoments computes moments without visiting pairs. For the rows x of X, the products of x with
// all rows have the sum x·Σx and the sum of squares xᵀ(XᵀX)x.
type gramMoments struct {
	*Vectors
	// factors holds the rows of XᵀX, and then Σx.
	factors []float64
}

func newGramMoments(ctx context.Context, v *Vectors) (*gramMoments, error) {
	const blockRows = 256 // Sums in blocks limit the rounding error.
	width := v.Rows.Width
	g := &gramMoments{v, make([]float64, (width+1)*width)}
	total := g.factors[width*width:]
	blockTotal := make([]float64, width)
	buffer := make([]float64, v.Rows.Buffer)
	for from := 0; from < v.Rows.Len; from += blockRows {
		clear(blockTotal)
		for gene := from; gene < min(v.Rows.Len, from+blockRows); gene++ {
			row, err := v.Rows.Get(gene, buffer)
			if err != nil {
				return nil, err
			}
			floats.Add(blockTotal, row[:width])
		}
		floats.Add(total, blockTotal)
	}
	return g, linalg.Gram(ctx, v.Config, v.Rows, g.factors)
}

// computeMoments returns the moments of all genes, with keys multiplied by scale. They are complete
// for the genes of rowBlock, and zero for the others.
func (g *gramMoments) computeMoments(ctx context.Context, rowBlock linalg.RowBlock, scale float64) ([]moments, error) {
	const blockRows = 512
	width := g.Rows.Width
	totals := make([]moments, g.Rows.Len)
	products := make([]float64, blockRows*(width+1))
	buffer := make([]float64, g.Rows.Buffer)
	for from := rowBlock.From; from < rowBlock.To; from += blockRows {
		block := g.Rows
		block.Len = min(blockRows, rowBlock.To-from)
		block.Get = func(row int, buffer []float64) ([]float64, error) { return g.Rows.Get(from+row, buffer) }
		err := linalg.Products(ctx, g.Config, block, linalg.RowsOf(g.factors, width), func(_ int, tile *linalg.Tile) error {
			for row := range tile.Rows {
				copy(products[(tile.Row+row)*(width+1)+tile.Column:], tile.RowValues(row))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		for row := range block.Len {
			vector, err := block.Get(row, buffer)
			if err != nil {
				return nil, err
			}
			rowProducts := products[row*(width+1):][:width+1]
			var self, squares float64
			for sample, value := range vector[:width] {
				self += float64(value * value)
				squares += float64(value * rowProducts[sample])
			}
			totals[from+row] = moments{
				count:   int64(g.Rows.Len - 1),
				sum:     convertTotal(g.Sign * scale * (rowProducts[width] - self)),
				squares: convertTotal(scale * scale * (squares - float64(self*self))),
			}
		}
	}
	return totals, nil
}

// convertTotal is toFixed128 for a number of any magnitude below 2⁶³.
func convertTotal(x float64) fixed128 {
	const highUnit = 1 << 64 / fixedPointScale
	high := math.Round(x / highUnit)
	// The remainder is at most 2, which is one bit more than toFixed128 takes.
	half := toFixed128((x - float64(high*highUnit)) / 2)
	return fixed128{high: uint64(int64(high))}.plus(half).plus(half)
}

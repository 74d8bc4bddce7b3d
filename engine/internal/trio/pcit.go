package trio

import (
	"context"
	"math"

	"github.com/corank/corank/engine/internal/symmetric"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/linalg"
)

// Tolerances are the ways in which PCIT combines a trio's ratios, by name.
var Tolerances = map[string]kernel.Combine{"mean": kernel.Sum, "min": kernel.Min, "max": kernel.Max}

// degenerateTolerance is the distance from 0 or ±1 within which a correlation is degenerate. The ratios
// of its trios would be determined by rounding error, so those trios remove no edge.
const degenerateTolerance = 1e-12

// Cotangents converts each correlation r to √(1 − r²)/r, or NaN if r is degenerate. Unlike r,
// the cotangent preserves the precision of both r and 1 − r² in float32.
func Cotangents(correlations symmetric.Tiles) symmetric.Tiles {
	return func(ctx context.Context, rowBlock linalg.RowBlock, visit linalg.Visit) error {
		return correlations(ctx, rowBlock, func(worker int, tile *linalg.Tile) error {
			for i, r := range tile.Values {
				tile.Values[i] = math.Sqrt((1-r)*(1+r)) / r
				if math.Abs(r) <= degenerateTolerance || math.Abs(r) >= 1-degenerateTolerance {
					tile.Values[i] = math.NaN()
				}
			}
			return visit(worker, tile)
		})
	}
}

// Exact writes the float64 correlations of gene with each of neighbors to out.
type Exact func(worker, gene int, neighbors []int32, out []float64) error

// PCIT returns the tiles of the correlations that no third gene removes (Reverter and Chan
// 2008). Trios are screened in float32, and the ambiguous ones are tested again in float64.
func PCIT(cotangents *symmetric.Matrix, exact Exact, combine kernel.Combine, kernels *kernel.Set, config linalg.Config) symmetric.Tiles {
	trios := kernels.Trios
	rule := &pcit{exact: exact, combine: combine, cosines: trios.Cosines, margins: trios.Sum, ratioCount: 3}
	switch combine {
	case kernel.Min:
		rule.margins = trios.Min
		rule.ratioCount = 1
	case kernel.Max:
		rule.margins = trios.Max
		rule.ratioCount = 1
	}
	return scan(cotangents, rule, config)
}

type pcit struct {
	exact      Exact
	combine    kernel.Combine
	ratioCount float32 // number of summed ratios
	cosines    func(*kernel.TrioRow, int)
	margins    kernel.Margins
}

func (*pcit) neutralValue() float32 { return float32(math.NaN()) }

func (p *pcit) newEdge(cotangent float32) (kernel.TrioEdge, bool) {
	r := kernel.Cosine(cotangent)
	size := float32(math.Abs(float64(cotangent)))
	return kernel.TrioEdge{Value: r, Cotangent: size, Threshold: r * r * size * p.ratioCount}, size > 0
}

func (p *pcit) completeRow(row *kernel.TrioRow, n int) { p.cosines(row, n) }

// errorMargin bounds the float32 error of the margins of edge, for any third gene.
//
// In units of 2⁻²⁴, the relative error is 1 for a cotangent, 4 for a cosine, and 19 for each
// of the three products before cancellation. Those products are at most 1 + Cotangent for the
// edge itself, and 2 for each other edge. The threshold is at most 1.5, with a relative error
// of 26. The total is 134 + 19·Cotangent.
func errorMargin(edge *kernel.TrioEdge) float32 { return (160 + float32(24*edge.Cotangent)) * 0x1p-24 }

func (p *pcit) filter(b *block, edges, retained []kernel.TrioEdge) ([]kernel.TrioEdge, error) {
	p.margins(&b.margins[0], edges, &b.trioRows[0], b.spanLength)
	for i, margin := range b.margins[:len(edges)] {
		edge := &edges[i]
		limit := errorMargin(edge)
		if margin > limit {
			continue
		}
		if margin >= -limit {
			if removed, err := p.testExactly(b, edge); err != nil {
				return nil, err
			} else if removed {
				continue
			}
		}
		retained = append(retained, *edge)
	}
	return retained, nil
}

// testExactly tests edge in float64 against the third genes of the current span that the screen
// left ambiguous.
func (p *pcit) testExactly(b *block, edge *kernel.TrioEdge) (removed bool, err error) {
	first := b.gene(edge.A)
	second := b.gene(edge.B)
	b.neighbors = b.neighbors[:0]
	for k := range b.spanLength {
		if edge.Margin(p.combine, &b.trioRows[edge.A], &b.trioRows[edge.B], k) >= -errorMargin(edge) {
			b.neighbors = append(b.neighbors, int32(b.spanStart+k))
		}
	}
	thirdCount := len(b.neighbors)
	b.neighbors = append(b.neighbors, int32(second))
	ys := b.values[:thirdCount+1]
	zs := b.values[thirdCount+1:][:thirdCount]
	if err := p.exact(b.worker, first, b.neighbors, ys); err != nil {
		return false, err
	}
	if err := p.exact(b.worker, second, b.neighbors[:thirdCount], zs); err != nil {
		return false, err
	}
	for k, z := range zs {
		if p.removes(ys[thirdCount], ys[k], z) {
			return true, nil
		}
	}
	return false, nil
}

// removes reports whether a trio with the correlations x, y and z removes x, by the definition
// of PCIT.
func (p *pcit) removes(x, y, z float64) bool {
	ratio := func(x, y, z float64) float64 {
		return math.Abs((x - float64(y*z)) / math.Sqrt((1-float64(y*y))*(1-float64(z*z))) / x)
	}
	ofX := ratio(x, y, z)
	ofY := ratio(y, x, z)
	ofZ := ratio(z, x, y)
	tolerance := (ofX + ofY + ofZ) / 3
	switch p.combine {
	case kernel.Min:
		tolerance = min(ofX, ofY, ofZ)
	case kernel.Max:
		tolerance = max(ofX, ofY, ofZ)
	}
	return math.Abs(x) < tolerance*min(math.Abs(y), math.Abs(z))
}

func (p *pcit) values(b *block, gene int, neighbors []int32, out []float64) error {
	err := p.exact(b.worker, gene, neighbors, out)
	for i, r := range out {
		if math.Abs(r) <= degenerateTolerance {
			out[i] = math.NaN()
		}
	}
	return err
}

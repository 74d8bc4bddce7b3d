// Package tom computes WGCNA's topological overlap (Zhang and Horvath 2005):
//
//	TOM_ij = |a_ij + Σ_u a_iu·a_uj| / (min(k_i, k_j) + 1 − |a_ij|)
//
// The adjacency a is |r|^β, or ((1 + r)/2)^β if signed. It is 0 on the diagonal
// and where there is no correlation. The connectivity k_i is the sum of |a| over its row.
package tom

import (
	"context"

	"github.com/corank/corank/engine/internal/symmetric"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/linalg"
)

// Network is a weighted network of correlations.
type Network struct {
	GeneCount    int
	Correlations symmetric.Tiles
	Signed       bool
	// KeepSign gives |r|^β the sign of r, so that paths that disagree cancel.
	KeepSign bool
	Kernels  *kernel.Set
}

// raiseToPower replaces correlations by their adjacencies with the exponent power.
func (n Network) raiseToPower(correlations []float64, power int) {
	shift, scale := 0.0, 1.0
	if n.Signed {
		shift, scale = 1, 0.5
	}
	var signMask uint64
	if n.KeepSign {
		signMask = signBit
	}
	raise := selectKernels(n.Kernels).raiseToPower
	end := len(correlations) / vectorWidth * vectorWidth
	raise(correlations[:end], power, shift, scale, signMask)
	if end < len(correlations) {
		var rest [vectorWidth]float64
		copy(rest[:], correlations[end:])
		raise(rest[:], power, shift, scale, signMask)
		copy(correlations[end:], rest[:])
	}
}

// Adjacency returns the tiles of the adjacency matrix with the exponent power.
func (n Network) Adjacency(power int) symmetric.Tiles {
	return func(ctx context.Context, rowBlock linalg.RowBlock, visit linalg.Visit) error {
		return n.Correlations(ctx, rowBlock, func(worker int, tile *linalg.Tile) error {
			n.raiseToPower(tile.Values, power)
			for diagonal := max(tile.Row, tile.Column); diagonal < min(tile.Row+tile.Rows, tile.Column+tile.Columns); diagonal++ {
				tile.RowValues(diagonal - tile.Row)[diagonal-tile.Column] = 0
			}
			return visit(worker, tile)
		})
	}
}

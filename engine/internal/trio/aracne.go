package trio

import (
	"math"

	"github.com/corank/corank/engine/internal/symmetric"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/linalg"
)

// ARACNE returns the tiles of information without the edges that are more than epsilon below
// both other edges of some trio (Margolin et al. 2006). No off-diagonal value may be NaN.
func ARACNE(information *symmetric.Matrix, epsilon float64, kernels *kernel.Set, config linalg.Config) symmetric.Tiles {
	return scan(information, &aracne{epsilon, kernels.Trios.Path}, config)
}

type aracne struct {
	epsilon float64
	paths   kernel.Margins
}

func (*aracne) neutralValue() float32 { return float32(math.Inf(-1)) }

func (*aracne) newEdge(value float32) (kernel.TrioEdge, bool) {
	return kernel.TrioEdge{Value: value}, true
}

func (*aracne) completeRow(*kernel.TrioRow, int) {}

func (a *aracne) filter(b *block, edges, retained []kernel.TrioEdge) ([]kernel.TrioEdge, error) {
	a.paths(&b.margins[0], edges, &b.trioRows[0], b.spanLength)
	for i, path := range b.margins[:len(edges)] {
		if float64(edges[i].Value) >= float64(path)-a.epsilon {
			retained = append(retained, edges[i])
		}
	}
	return retained, nil
}

func (*aracne) values(b *block, gene int, neighbors []int32, out []float64) error {
	row, err := b.matrix.ReadRow(gene, b.Column, b.buffers[:b.Columns])
	for i, neighbor := range neighbors {
		out[i] = float64(row[int(neighbor)-b.Column])
	}
	return err
}

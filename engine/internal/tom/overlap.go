package tom

import (
	"context"
	"math"

	"github.com/corank/corank/engine/internal/symmetric"
	"github.com/corank/corank/internal/linalg"
)

// Overlap computes the topological overlaps among the genes whose rows an adjacency matrix stores.
type Overlap struct {
	adjacency    *symmetric.Matrix
	connectivity []float64
	config       linalg.Config
}

// NewOverlap sums the rows of adjacency. config holds the resources of every later product.
func NewOverlap(ctx context.Context, adjacency *symmetric.Matrix, config linalg.Config) (*Overlap, error) {
	o := &Overlap{adjacency: adjacency, connectivity: make([]float64, adjacency.Rows().Len), config: config}
	return o, adjacency.ForEachRow(ctx, len(o.connectivity), func(i int) int { return i }, func(_, i int, row []float32) error {
		o.connectivity[i] = sumMagnitudes(row)
		return nil
	})
}

// sumMagnitudes returns Σ|values|. Four partial sums let the additions overlap.
func sumMagnitudes(values []float32) float64 {
	var s0, s1, s2, s3 float64
	for ; len(values) >= 4; values = values[4:] {
		s0 += math.Abs(float64(values[0]))
		s1 += math.Abs(float64(values[1]))
		s2 += math.Abs(float64(values[2]))
		s3 += math.Abs(float64(values[3]))
	}
	for _, value := range values {
		s0 += math.Abs(float64(value))
	}
	return (s0 + s1) + (s2 + s3)
}

// computeValue returns the overlap of two different genes, from their adjacency, the product of
// their rows and their connectivities.
func computeValue(adjacency float32, product, connectivityA, connectivityB float64) float64 {
	a := float64(adjacency)
	return min(1, math.Abs(product+a)/(min(connectivityA, connectivityB)+1-math.Abs(a)))
}

// Tiles implements symmetric.Tiles for all pairs.
func (o *Overlap) Tiles(ctx context.Context, rowBlock linalg.RowBlock, visit linalg.Visit) error {
	return linalg.Upper(ctx, o.config, o.adjacency.Rows(), rowBlock, func(worker int, tile *linalg.Tile) error {
		buffer := make([]float32, tile.Columns)
		others := o.connectivity[tile.Column:]
		for r := range tile.Rows {
			direct, err := o.adjacency.ReadRow(tile.Row+r, tile.Column, buffer)
			if err != nil {
				return err
			}
			values := tile.RowValues(r)
			own := o.connectivity[tile.Row+r]
			for c, a := range direct {
				values[c] = computeValue(a, values[c], own, others[c])
			}
			if diagonal := tile.Row + r - tile.Column; diagonal >= 0 && diagonal < len(values) {
				values[diagonal] = 1
			}
		}
		return visit(worker, tile)
	})
}

// selectTiles returns the tiles of all pairs of genes, indexed by position in genes. The diagonal is undefined.
func (o *Overlap) selectTiles(genes []int32, config linalg.Config) symmetric.Tiles {
	return func(ctx context.Context, rowBlock linalg.RowBlock, visit linalg.Visit) error {
		rows := selectRows(o.adjacency.Rows(), genes)
		buffers := make([][]float32, config.Workers)
		return linalg.Upper(ctx, config, rows, rowBlock, func(worker int, tile *linalg.Tile) error {
			if buffers[worker] == nil {
				buffers[worker] = make([]float32, rows.Buffer)
			}
			if err := o.convertProducts(tile, genes, buffers[worker]); err != nil {
				return err
			}
			return visit(worker, tile)
		})
	}
}

// convertProducts converts the products of tile, whose indexes are positions in genes, to overlaps.
// buffer has the length that a row of the adjacency requires.
func (o *Overlap) convertProducts(tile *linalg.Tile, genes []int32, buffer []float32) error {
	rows := o.adjacency.Rows()
	for r, gene := range genes[tile.Row:][:tile.Rows] {
		direct, err := rows.Get(int(gene), buffer)
		if err != nil {
			return err
		}
		values := tile.RowValues(r)
		for c, neighbor := range genes[tile.Column:][:tile.Columns] {
			values[c] = computeValue(direct[neighbor], values[c], o.connectivity[gene], o.connectivity[neighbor])
		}
	}
	return nil
}

// selectRows returns the rows with the given indexes.
func selectRows(rows linalg.Rows[float32], indexes []int32) linalg.Rows[float32] {
	selected := rows
	selected.Len = len(indexes)
	selected.Get = func(i int, buffer []float32) ([]float32, error) { return rows.Get(int(indexes[i]), buffer) }
	return selected
}

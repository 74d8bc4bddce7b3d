package symmetric

import (
	"context"
	"math"
	"slices"

	"github.com/corank/corank/engine/internal/selection"
)

// Source adapts a Matrix to selection.Source. Its float32 values are treated as exact.
type Source struct {
	matrix   *Matrix
	rowOf    []int32
	absolute bool
}

// NewSource returns the source in which row i of matrix belongs to genes[i]. genes is in
// ascending order.
func NewSource(matrix *Matrix, genes []int32, absolute bool) *Source {
	s := &Source{matrix, make([]int32, genes[len(genes)-1]+1), absolute}
	for row, gene := range genes {
		s.rowOf[gene] = int32(row)
	}
	return s
}

func (s *Source) forEachRow(ctx context.Context, genes []int32, visit func(worker, i int, row []float32) error) error {
	return s.matrix.ForEachRow(ctx, len(genes), func(i int) int { return int(s.rowOf[genes[i]]) }, visit)
}

func (s *Source) sortKey(value float32) float32 {
	if s.absolute {
		return max(value, -value)
	}
	return value
}

// MaxSampleSize implements selection.Source.
func (s *Source) MaxSampleSize() int { return math.MaxInt }

// Tolerance implements selection.Source.
func (s *Source) Tolerance() float64 { return 0 }

// Sketch implements selection.Source.
func (s *Source) Sketch(
	ctx context.Context,
	genes, sample []int32,
	visit func(worker int, gene int32, keys []float32, noise float64),
) error {
	sketches := make([][]float32, s.matrix.workers)
	return s.forEachRow(ctx, genes, func(worker, i int, row []float32) error {
		sketches[worker] = slices.Grow(sketches[worker][:0], len(sample))[:len(sample)]
		for p, neighbor := range sample {
			sketches[worker][p] = s.sortKey(row[s.rowOf[neighbor]])
			if math.IsNaN(float64(sketches[worker][p])) {
				sketches[worker][p] = -1
			}
		}
		visit(worker, genes[i], sketches[worker], 2*selection.TieWidth)
		return nil
	})
}

// Sweep implements selection.Source.
func (s *Source) Sweep(ctx context.Context, sweep selection.Sweep) error {
	if sweep.NeighborIndexes == nil {
		sweep.NeighborIndexes = sweep.GeneIndexes
	}
	batches := make([][]selection.Pair, s.matrix.workers)
	return s.forEachRow(ctx, sweep.GeneIndexes, func(worker, i int, row []float32) error {
		gene := sweep.GeneIndexes[i]
		neighbors := sweep.NeighborIndexes
		pairs := batches[worker][:0]
		if sweep.OneWay {
			neighbors = neighbors[i:]
		}
		for _, neighbor := range neighbors {
			if value := row[s.rowOf[neighbor]]; float64(s.sortKey(value)) >= sweep.Thresholds[gene] && neighbor != gene {
				pairs = append(pairs, selection.Pair{A: gene, B: neighbor, Value: float64(value)})
			}
		}
		batches[worker] = pairs
		return sweep.Emit(worker, pairs, 1/float64(len(sweep.GeneIndexes)))
	})
}

// Exact implements selection.Source.
func (s *Source) Exact(_ int, gene int32, neighbors []int32, out []float64) error {
	buffer := make([]float32, 1)
	for i, neighbor := range neighbors {
		value, err := s.matrix.ReadRow(int(s.rowOf[gene]), int(s.rowOf[neighbor]), buffer)
		if err != nil {
			return err
		}
		out[i] = float64(value[0])
	}
	return nil
}

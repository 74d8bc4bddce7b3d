package sparse

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/corank/corank/engine/internal/selection"
	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

// sortByNonZeroCount returns genes in ascending order of their number of non-zero values. In
// the upper triangle of that order, the cost of a pair depends on its sparser gene.
func (s *Source) sortByNonZeroCount(genes []int32) []int32 {
	return slices.SortedStableFunc(slices.Values(genes), func(a, b int32) int {
		return s.matrix.NonZeroCount(a) - s.matrix.NonZeroCount(b)
	})
}

// Sweep implements selection.Source.
func (s *Source) Sweep(ctx context.Context, sweep selection.Sweep) error {
	request := productRequest{columns: s.sortByNonZeroCount(sweep.GeneIndexes), isTriangle: sweep.NeighborIndexes == nil}
	request.rows = request.columns
	if !request.isTriangle {
		request.rows = s.sortByNonZeroCount(sweep.NeighborIndexes)
	}
	costs := s.cumulativeCosts(request)
	totalCost := costs[len(costs)-1]
	request.from, request.to = columnsOfPart(cmp.Or(sweep.Part, checkpoint.All), costs)

	batches := make([][]selection.Pair, s.Workers)
	return s.multiply(ctx, request, func(worker int, t *tile) error {
		fraction := t.cost / totalCost / float64(len(t.rows))
		for r := range t.rows {
			batches[worker] = s.appendPairs(batches[worker][:0], &sweep, t, r)
			if err := sweep.Emit(worker, batches[worker], fraction); err != nil {
				return err
			}
		}
		return nil
	})
}

// cumulativeCosts returns at index i the estimated cost of the first i columns of request.
// It does not depend on the kernels, so that all shards divide the columns identically.
func (s *Source) cumulativeCosts(request productRequest) []float64 {
	rowEntries := 0.0
	if !request.isTriangle {
		rowEntries = s.sumNonZeroCounts(request.rows)
	}
	costs := make([]float64, len(request.columns)+1)
	for i, gene := range request.columns {
		if request.isTriangle {
			rowEntries += float64(s.matrix.NonZeroCount(gene))
		}
		costs[i+1] = costs[i] + 1 + float64(rowEntries*s.costPerEntry(gene))
	}
	return costs
}

// columnsOfPart returns the range of columns that has part's fraction of the cumulative costs.
func columnsOfPart(part checkpoint.Part, costs []float64) (from, to int) {
	const resolution = 1 << 20
	search := func(position int) int {
		index, _ := slices.BinarySearch(costs, float64(position)/resolution*costs[len(costs)-1])
		return index
	}
	first, end := part.ItemRange(resolution)
	return search(first), search(end)
}

// appendPairs appends to pairs those of row r of t that sweep requests.
func (s *Source) appendPairs(pairs []selection.Pair, sweep *selection.Sweep, t *tile, r int) []selection.Pair {
	gene := t.rows[r]
	rowThreshold := math.Inf(1)
	firstColumn := 0
	if sweep.NeighborIndexes == nil {
		firstColumn = max(0, t.firstRow+r+1-t.firstColumn)
		if !sweep.OneWay {
			rowThreshold = sweep.Thresholds[gene]
		}
	}
	products := t.rowProducts(r)
	own := s.projections[gene]
	for c := firstColumn; c < len(products); c++ {
		other := t.columns[c]
		value := correlate(products[c], &own, &s.projections[other])
		key := s.sortKey(value)
		if key >= sweep.Thresholds[other] && other != gene {
			pairs = append(pairs, selection.Pair{A: other, B: gene, Value: clamp(value)})
		}
		if key >= rowThreshold {
			pairs = append(pairs, selection.Pair{A: gene, B: other, Value: clamp(value)})
		}
	}
	return pairs
}

func (s *Source) sortKey(value float64) float64 {
	if s.Absolute {
		return math.Abs(value)
	}
	return value
}

// MaxSampleSize implements selection.Source.
func (*Source) MaxSampleSize() int { return 4096 }

// Sketch implements selection.Source. Its keys are exact apart from rounding to float32.
func (s *Source) Sketch(
	ctx context.Context,
	genes, sample []int32,
	visit func(worker int, gene int32, keys []float32, noise float64),
) error {
	const float32Error = 1e-7
	positions := make([]int, len(s.projections))
	for position, gene := range sample {
		positions[gene] = position
	}
	var arena scratch.Arena
	defer arena.Free()
	batchRows := min(len(genes), max(1, sketchBytes/4/len(sample)))
	keys := scratch.Make[float32](&arena, batchRows*len(sample))
	columns := s.sortByNonZeroCount(sample)
	for rows := range slices.Chunk(s.sortByNonZeroCount(genes), batchRows) {
		err := s.multiply(ctx, productRequest{rows: rows, columns: columns, to: len(columns)}, func(_ int, t *tile) error {
			for r, gene := range t.rows {
				rowKeys := keys[(t.firstRow+r)*len(sample):]
				for c, product := range t.rowProducts(r) {
					other := t.columns[c]
					rowKeys[positions[other]] = float32(s.sortKey(correlate(product, &s.projections[gene], &s.projections[other])))
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		err = parallel.For(ctx, s.Workers, len(rows), func(worker, r int) error {
			visit(worker, rows[r], keys[r*len(sample):][:len(sample)], float32Error)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

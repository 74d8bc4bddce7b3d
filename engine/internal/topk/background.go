package topk

import (
	"context"
	"math"
	"math/bits"
	"sync"

	"github.com/corank/corank/engine/internal/selection"
	"github.com/corank/corank/engine/internal/stage"
	"github.com/corank/corank/engine/internal/symmetric"
	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/numeric"
)

// Background holds the distribution of each gene's sort keys. CLR scores a pair by its
// z-scores z and z' in the distributions of its two genes: (z + z')/√2, or for mutual
// information √(max(0, z)² + max(0, z')²) (Faith et al. 2007).
type Background struct {
	genes                 []distribution
	absolute, information bool
	// vectors may be nil.
	vectors *Vectors
}

// distribution is a mean and an inverse standard deviation, which is 0 if all of a gene's keys are
// equal.
type distribution struct{ mean, inverseDeviation float64 }

// NewBackground computes the distributions in one pass over tiles, or from vectors if that is cheaper.
// vectors may be nil. information selects the score for mutual information.
func NewBackground(
	ctx context.Context, job selection.Job, tiles symmetric.Tiles, vectors *Vectors, information bool,
) (*Background, error) {
	b := &Background{make([]distribution, len(job.GeneIndexes)), job.Scoring.Absolute, information, vectors}
	scale := 1.0
	if job.Bound > 0 {
		scale /= job.Bound
	}
	computeMoments := func(ctx context.Context, rowBlock linalg.RowBlock, scale float64) ([]moments, error) {
		return b.sumMoments(ctx, tiles, rowBlock, scale, job.Workers)
	}
	if vectors.prefersGram() && !b.absolute {
		gram, err := newGramMoments(ctx, vectors)
		if err != nil {
			return nil, err
		}
		computeMoments = gram.computeMoments
	}
	var mutex sync.Mutex
	totals := make([]moments, len(job.GeneIndexes))
	err := stage.Run(ctx, job.Checkpointer, stage.Stage[moments]{
		TaskCount: len(totals) / symmetric.TaskRows,
		Compute: func(ctx context.Context, part checkpoint.Part, emit stage.EmitFunc[moments]) error {
			sums, err := computeMoments(ctx, symmetric.RowBlockOf(part, len(totals)), scale)
			if err != nil {
				return err
			}
			return emit(0, sums)
		},
		Consume: func(_ int, sums []moments) error {
			mutex.Lock()
			defer mutex.Unlock()
			for gene, sum := range sums {
				totals[gene].add(sum)
			}
			return nil
		},
	})
	for gene, total := range totals {
		mean := total.sum.float() / float64(total.count)
		squares := total.squares.float() / float64(total.count)
		if variance := squares - float64(mean*mean); variance > float64(1e-14*squares)+2.0/fixedPointScale {
			b.genes[gene] = distribution{mean / scale, scale / math.Sqrt(variance)}
		}
	}
	return b, err
}

// sumMoments returns each gene's moments over the pairs of rowBlock, with keys multiplied by scale.
func (b *Background) sumMoments(
	ctx context.Context,
	tiles symmetric.Tiles,
	rowBlock linalg.RowBlock,
	scale float64,
	workers int,
) ([]moments, error) {
	var mutex sync.Mutex
	totals := make([]moments, len(b.genes))
	parts := make([][]moments, workers)
	return totals, tiles(ctx, rowBlock, func(worker int, tile *linalg.Tile) error {
		parts[worker] = append(parts[worker][:0], make([]moments, tile.Rows+tile.Columns)...)
		rowMoments := parts[worker][:tile.Rows]
		columnMoments := parts[worker][tile.Rows:]
		for r := range rowMoments {
			values := tile.RowValues(r)
			own := moments{}
			for c := max(0, tile.Row+r+1-tile.Column); c < len(values); c++ {
				if x := b.sortKey(values[c]) * scale; !math.IsNaN(x) {
					one := moments{1, toFixed128(x), toFixed128(x * x)}
					own.add(one)
					columnMoments[c].add(one)
				}
			}
			rowMoments[r] = own
		}
		mutex.Lock()
		defer mutex.Unlock()
		for r, part := range rowMoments {
			totals[tile.Row+r].add(part)
		}
		for c, part := range columnMoments {
			totals[tile.Column+c].add(part)
		}
		return nil
	})
}

func (b *Background) sortKey(value float64) float64 {
	if b.absolute {
		return math.Abs(value)
	}
	return value
}

// score returns the CLR score of the pair of gene and neighbor, which are row indexes.
func (b *Background) score(gene, neighbor int, value float64) float64 {
	x := b.sortKey(value)
	own := b.genes[gene]
	other := b.genes[neighbor]
	z := float64((x - own.mean) * own.inverseDeviation)
	w := float64((x - other.mean) * other.inverseDeviation)
	if !b.information {
		return (z+w)/math.Sqrt2 + 0 // Never -0.
	}
	z, w = max(0, z), max(0, w)
	return math.Sqrt(float64(z*z) + float64(w*w))
}

// findCandidates returns, in indexes, a superset of the positions in values whose score reaches minScore.
// values holds those of gene with the genes from firstNeighbor on. If b is nil, a score is a sort key.
func (b *Background) findCandidates(indexes []int32, gene, firstNeighbor int, values []float64, absolute bool, minScore float32) []int32 {
	keyMask := uint64(math.MaxUint64)
	if absolute {
		keyMask >>= 1
	}
	// The margin covers the rounding of a score to float32.
	limit := float64(minScore) - 1e-6*math.Abs(float64(minScore)) - 1e-30
	indexes = indexes[:len(values)]
	count := 0
	if b == nil {
		for i, value := range values {
			indexes[count] = int32(i)
			count += numeric.BoolToInt(math.Float64frombits(math.Float64bits(value)&keyMask) >= limit)
		}
		return indexes[:count]
	}
	limit *= math.Sqrt2
	if b.information {
		limit = math.Inf(-1)
	}
	own := b.genes[gene]
	for i, other := range b.genes[firstNeighbor:][:len(values)] {
		x := math.Float64frombits(math.Float64bits(values[i]) & keyMask)
		indexes[count] = int32(i)
		count += numeric.BoolToInt(float64((x-own.mean)*own.inverseDeviation)+float64((x-other.mean)*other.inverseDeviation) >= limit)
	}
	return indexes[:count]
}

// moments accumulates in fixed point, so that the result does not depend on the order of the
// tiles.
type moments struct {
	count        int64
	sum, squares fixed128
}

func (m *moments) add(other moments) {
	m.count = m.count + other.count
	m.sum = m.sum.plus(other.sum)
	m.squares = m.squares.plus(other.squares)
}

// fixed128 is a signed 128-bit fixed-point number, in units of 1/fixedPointScale.
type fixed128 struct{ high, low uint64 }

const fixedPointScale = 1 << 62

func toFixed128(x float64) fixed128 {
	units := int64(x * fixedPointScale)
	return fixed128{uint64(units >> 63), uint64(units)}
}

func (w fixed128) plus(other fixed128) fixed128 {
	low, carry := bits.Add64(w.low, other.low, 0)
	return fixed128{w.high + other.high + carry, low}
}

func (w fixed128) float() float64 {
	return float64(float64(int64(w.high+w.low>>63))*(1<<64)+float64(int64(w.low))) / fixedPointScale
}

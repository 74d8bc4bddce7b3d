package differential

import (
	"context"
	"errors"
	"math"
	"math/bits"
	"sync"
	"unsafe"

	"github.com/corank/corank/engine/internal/selection"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/scratch"
)

// candidate is a pair that may be stored, with its float64 statistics rounded once.
type candidate struct {
	a, b          int32
	correlations  [2]float32
	difference, z float32
	// bin is the histogram bin of the pair's key.
	bin int32
}

// observedPairs is both the selection.Source and the selection.Sink of the observed labels. A pair's
// value is its key. It retains the selected pairs until the permutations have given them an FDR.
type observedPairs struct {
	*Analysis
	// minDifference is the minimum |r₂ − r₁| of a retained pair. The workers' histograms count the others too.
	minDifference float32

	mutex    sync.Mutex
	retained *scratch.Buckets[candidate]
	// threshold and squareSums are those of the last sweep.
	threshold  float64
	squareSums []float64
}

// MaxSampleSize implements selection.Source.
func (o *observedPairs) MaxSampleSize() int { return len(o.genes) }

// Tolerance implements selection.Source.
func (o *observedPairs) Tolerance() float64 { return 0 }

// Exact implements selection.Source. Only ranks require it.
func (o *observedPairs) Exact(int, int32, []int32, []float64) error { return errors.ErrUnsupported }

// Sketch implements selection.Source for all genes. It passes a gene's keys one panel at a time.
func (o *observedPairs) Sketch(
	ctx context.Context, _, sample []int32, visit func(worker int, gene int32, keys []float32, noise float64),
) error {
	sketch := pass{
		Analysis: o.Analysis, design: newObservedDesign(o.sampleCounts), sample: sample,
		visit: func(w *worker, row, column int) {
			for i := range w.comparison.rowCount {
				visit(w.index, w.rowGenes[row+i], w.comparison.keys[i][:min(panelWidth, len(w.columnGenes)-column)], 0)
			}
		},
		finishTile: func(*worker, float64) error { return nil },
	}
	return sketch.run(ctx)
}

// Sweep implements selection.Source for a one-way sweep of all genes.
func (o *observedPairs) Sweep(ctx context.Context, sweep selection.Sweep) error {
	// A float32 correlation has one rounding for each term of a span, each span, and a few further steps.
	// An error of e in both correlations moves the numerator and the denominator of a key by 2e each.
	maxError := float32(spanSamples+o.sampleCount/spanSamples+16) / (1 << 24)
	o.threshold = sweep.Thresholds[0]
	screen := pass{
		Analysis: o.Analysis, design: newObservedDesign(o.sampleCounts),
		margin: 4 * maxError, threshold: float32(o.threshold), readsVectors: true, visit: o.refinePairs,
		finishTile: func(w *worker, fraction float64) error {
			err := sweep.Emit(w.index, w.pairs, fraction)
			w.pairs = w.pairs[:0]
			w.candidates = w.candidates[:0]
			return err
		},
	}
	if err := screen.run(ctx); err != nil {
		return err
	}
	o.squareSums = screen.getSquareSums(0)
	return nil
}

// refinePairs recomputes in float64 the pairs of the micro-tile at row and column of w's tile, and appends them to w's lists.
func (o *observedPairs) refinePairs(w *worker, row, column int) {
	c := &w.comparison
	for condition := range w.correlations {
		offset := 8 * condition * o.getPaddedCount(0)
		pairs := &w.dotPairs
		pairs.Rows = pairs.Rows[:0]
		pairs.Used = 0
		for i, mask := range c.masks[:c.rowCount] {
			if mask != 0 {
				pairs.Rows = append(pairs.Rows, kernel.Row{Data: unsafe.Add(w.rowVectors[row+i], offset), Mask: mask})
				pairs.Used |= mask
			}
		}
		for used := pairs.Used; used != 0; used &= used - 1 {
			i := bits.TrailingZeros64(used)
			pairs.Columns[i] = unsafe.Add(w.columnVectors[column+i], offset)
		}
		o.Kernels.Dots(&w.correlations[condition][0], pairs, o.getPaddedCount(condition))
	}
	standardError := o.getStandardError()
	index := 0
	c.forEachPair(func(i, j int) {
		exact := [2]float64{w.correlations[0][index], w.correlations[1][index]}
		index++
		first := max(-maxCorrelation, min(maxCorrelation, exact[0]))
		second := max(-maxCorrelation, min(maxCorrelation, exact[1]))
		// atanh(high) − atanh(low), in a form that does not cancel, and that is the same for both orders.
		low := min(first, second)
		high := max(first, second)
		change := math.Log1p(2*(high-low)/((1-high)*(1+low))) / 2
		pair := selection.Pair{A: w.rowGenes[row+i], B: w.columnGenes[column+j], Value: (high - low) / (1 - float64(low*high))}
		w.pairs = append(w.pairs, pair)
		w.candidates = append(w.candidates, candidate{
			a: pair.A, b: pair.B, correlations: [2]float32{float32(exact[0]), float32(exact[1])},
			difference: float32(exact[1] - exact[0]), z: float32(math.Copysign(change, second-first) / standardError),
			bin: getBin(float32(pair.Value)),
		})
	})
}

// getStandardError returns that of the difference between the two conditions' values of atanh r.
func (a *Analysis) getStandardError() float64 {
	return math.Sqrt(1/float64(a.sampleCounts[0]-3) + 1/float64(a.sampleCounts[1]-3))
}

// Add implements selection.Sink. edges is a subsequence of the pairs that worker has just emitted.
func (o *observedPairs) Add(worker int, edges []network.Edge, _ []float32) error {
	w := o.workers[worker]
	retained := w.candidates[:0]
	for _, c := range w.candidates {
		if len(edges) == 0 || edges[0].A != c.a || edges[0].B != c.b {
			continue
		}
		edges = edges[1:]
		w.histogram[c.bin]++
		if max(c.difference, -c.difference) >= o.minDifference {
			retained = append(retained, c)
		}
	}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.retained.Append(0, retained)
}

// Len implements selection.Sink.
func (o *observedPairs) Len() int64 { return int64(o.retained.Len(0)) }

// Reset implements selection.Sink.
func (o *observedPairs) Reset() {
	o.retained.DropAll()
	o.drainHistograms()
}

package sparse

import (
	"context"

	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

// maxIndexColumns is the maximum width of a sampleIndex. A row of that many products fits the L1 cache.
const maxIndexColumns = 2048

// maxIndexEntries returns the capacity of a sampleIndex. Shorter lists would make loop overhead
// dominant, and longer ones would waste more of the tiles on the diagonal.
func maxIndexEntries(sampleCount int) int64 {
	const meanListLength, maxEntries = 48, 24 << 20
	return max(int64(sampleCount), min(meanListLength*int64(sampleCount), maxEntries))
}

func indexBytes(sampleCount int) int64 {
	return 10*maxIndexEntries(sampleCount) + 4*int64(sampleCount+2)
}

// sampleIndex is a columnBlock of sparse columns, transposed into one list for each sample.
// Its cost is proportional to the number of non-zero terms of the products.
type sampleIndex struct {
	// The list of sample s is at [starts[s], starts[s+1]) of columns and values.
	starts  []int32
	columns []uint16
	values  []float64
	kernels kernels
}

func newSampleIndex(arena *scratch.Arena, sampleCount int, kernels kernels) *sampleIndex {
	capacity := int(maxIndexEntries(sampleCount))
	return &sampleIndex{
		starts:  scratch.Make[int32](arena, sampleCount+1),
		columns: scratch.Make[uint16](arena, capacity),
		values:  scratch.Make[float64](arena, capacity),
		kernels: kernels,
	}
}

// build replaces the contents of x by columns, with a counting sort.
func (x *sampleIndex) build(ctx context.Context, columns []Row, workers int) error {
	// Each task writes the lists of this many samples, which fit the L2 cache.
	const taskSamples = 1024
	// The cursor of a sample starts at its list, and ends as the start of the next list.
	cursors := x.starts[1:]
	clear(cursors)
	forEachSegment := func(visit func(column int, segment Row)) error {
		return parallel.Ranges(ctx, workers, len(cursors), taskSamples, func(_, from, to int) error {
			for column, row := range columns {
				_, row = row.splitAtSample(from)
				row, _ = row.splitAtSample(to)
				visit(column, row)
			}
			return nil
		})
	}
	err := forEachSegment(func(_ int, segment Row) {
		for _, sample := range segment.SampleIndexes {
			cursors[sample]++
		}
	})
	if err != nil {
		return err
	}
	var start int32
	for sample, count := range cursors {
		cursors[sample] = start
		start += count
	}
	return forEachSegment(func(column int, segment Row) {
		for i, sample := range segment.SampleIndexes {
			x.columns[cursors[sample]] = uint16(column)
			x.values[cursors[sample]] = segment.Values[i]
			cursors[sample]++
		}
	})
}

func (x *sampleIndex) tileWidth() int { return maxIndexColumns }

func (x *sampleIndex) multiply(_ *workerBuffers, products []float64, rows []Row, _ int) {
	for r, row := range rows {
		x.kernels.scatter((*[maxIndexColumns]float64)(products[r*maxIndexColumns:]), row, x)
	}
}

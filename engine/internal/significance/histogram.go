package significance

import (
	"context"
	"math"
	"runtime"
	"sync/atomic"

	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

const (
	binCount = 1 << 23
	// maxZScore is the z-score from which a p-value is 0 in float32.
	maxZScore = 14.5
)

func findBin(zScore float64) int { return int(min(binCount-1, zScore*(binCount/maxZScore))) }

// histogram counts z-scores in bins, on several workers.
//
// Bins are far apart in memory, and the cache misses of atomic increments cannot overlap. So each worker
// counts modulo 256 in a table of its own, and only the carries are shared.
type histogram struct {
	arena      scratch.Arena
	remainders []*[binCount]uint8 // by worker; nil until the worker adds a bin
	carries    []uint32
}

func newHistogram(workerCount int) *histogram {
	h := &histogram{remainders: make([]*[binCount]uint8, workerCount)}
	h.carries = scratch.Make[uint32](&h.arena, binCount)
	return h
}

// getRemainders returns the table of worker.
func (h *histogram) getRemainders(worker int) *[binCount]uint8 {
	if h.remainders[worker] == nil {
		h.remainders[worker] = (*[binCount]uint8)(scratch.Make[uint8](&h.arena, binCount))
	}
	return h.remainders[worker]
}

// add increments the count of each of bins. Calls with different values of worker may run concurrently.
func (h *histogram) add(worker int, bins []uint32) {
	remainders := h.getRemainders(worker)
	// Loads overlap their cache misses better than the increments below would.
	var sum uint8
	for _, bin := range bins {
		sum += remainders[bin%binCount]
	}
	runtime.KeepAlive(sum)
	for _, bin := range bins {
		remainder := remainders[bin%binCount] + 1
		remainders[bin%binCount] = remainder
		if remainder == 0 {
			atomic.AddUint32(&h.carries[bin], 1)
		}
	}
}

// merge moves all remainders to the table of worker 0, and returns the sum of the counts.
func (h *histogram) merge(ctx context.Context) (int64, error) {
	merged := h.getRemainders(0)
	var total atomic.Int64
	err := parallel.Ranges(ctx, len(h.remainders), binCount, 64<<10, func(_, from, to int) error {
		for _, remainders := range h.remainders[1:] {
			for bin := from; bin < to && remainders != nil; bin++ {
				sum := uint32(merged[bin]) + uint32(remainders[bin])
				merged[bin] = uint8(sum)
				h.carries[bin] += sum >> 8
			}
		}
		var sum int64
		for bin := from; bin < to; bin++ {
			sum += h.getCount(bin)
		}
		total.Add(sum)
		return nil
	})
	return total.Load(), err
}

// getCount returns the count of bin after merge.
func (h *histogram) getCount(bin int) int64 {
	return int64(h.carries[bin])<<8 + int64(h.remainders[0][bin])
}

// computeFDRs returns the Benjamini-Hochberg FDR of each bin, which replaces the counts in the memory of h.
func (h *histogram) computeFDRs(ctx context.Context) ([]float32, error) {
	pairCount, err := h.merge(ctx)
	if err != nil {
		return nil, err
	}
	fdrs := scratch.Cast[float32](h.carries)
	rank := pairCount
	minFDR := 1.0
	var tail binTail
	for bin := range binCount {
		// An empty bin is queried only if rounding moves a value there from an adjacent bin.
		if count := h.getCount(bin); count > 0 || bin+1 < binCount && h.getCount(bin+1) > 0 {
			if fdr := tail.computePValue(bin) * float64(pairCount) / float64(rank); fdr < minFDR {
				minFDR = fdr
			}
			rank -= count
		}
		fdrs[bin] = float32(minFDR)
	}
	return fdrs, nil
}

// convertToPValue returns the two-sided tail of the standard normal distribution at zScore.
func convertToPValue(zScore float64) float64 { return math.Erfc(zScore / math.Sqrt2) }

// binTail interpolates the p-values of the centres of nearby bins, to a relative error below 1e-6.
type binTail struct {
	firstBin, endBin int
	firstP, slope    float64
}

func (t *binTail) computePValue(bin int) float64 {
	const spanBins = 64
	if bin < t.firstBin || bin >= t.endBin {
		t.firstBin = bin
		t.endBin = bin + spanBins
		t.firstP = convertToPValue((float64(t.firstBin) + 0.5) * (maxZScore / binCount))
		t.slope = (convertToPValue((float64(t.endBin)+0.5)*(maxZScore/binCount)) - t.firstP) / spanBins
	}
	return t.firstP + float64(t.slope*float64(bin-t.firstBin))
}

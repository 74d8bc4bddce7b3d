package correlation

import (
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/scratch"
)

const (
	lineBytes = 64

	// minDitherSamples is the sample count from which a tail bound over dithered rounding is
	// tighter than Cauchy-Schwarz.
	minDitherSamples = 48
	// maxFloat64Samples is the sample count up to which refinement uses float64. Limbs would save little
	// time there, and their error would make every tie require a second product.
	maxFloat64Samples = 192

	// A tile has at most tileRows rows and tilePanels column panels.
	tileRows   = 85 * kernel.MicroTileRows
	tilePanels = 8
)

// Layout gives the sizes that follow from the number of samples. A gene's
// packed record is its coarse vector as a row, the same as a column, and its limbs if rows are long.
type Layout struct {
	kernels     *kernel.Set
	sampleCount int
	stride      int // of a float64 row
	dithered    bool
	missing     bool
	levelCount  int // of a coarse vector, including its padding
	chunkCount  int
	coarseBytes int
	recordBytes int
	panelBytes  int
}

// NewLayout returns the layout for sampleCount samples. Missing values require float64
// refinement.
func NewLayout(sampleCount int, missing bool, kernels *kernel.Set) Layout {
	levelCount := 4 * kernel.GroupCount(sampleCount)
	l := Layout{
		kernels:     kernels,
		missing:     missing,
		sampleCount: sampleCount,
		stride:      matrixspec.Stride(sampleCount),
		dithered:    sampleCount >= minDitherSamples,
		coarseBytes: scratch.RoundUp(2*levelCount, lineBytes),
		levelCount:  levelCount,
		panelBytes:  kernels.Coarse.PanelBytes(sampleCount),
	}
	if sampleCount > maxFloat64Samples && !missing {
		l.chunkCount = kernel.CountChunks(sampleCount, 0)
	}
	// An odd number of cache lines distributes the records over all cache sets.
	l.recordBytes = (l.coarseBytes + l.chunkCount*kernel.ChunkBytes) | lineBytes
	return l
}

// getCoarseColumn returns the coarse column in record.
func (l Layout) getCoarseColumn(record []byte) []byte {
	return record[l.levelCount:][:l.levelCount]
}

// PackedBytes returns the size of geneCount packed genes.
func (l Layout) PackedBytes(geneCount int) int64 { return int64(geneCount) * int64(l.recordBytes) }

// MinBytes returns the minimum Config.Memory: one panel, and a micro-tile of rows for each
// worker.
func (l Layout) MinBytes(workers int) int64 {
	streamed := max(l.recordBytes, l.coarseBytes+8*l.stride)
	return int64(l.panelBytes + (kernel.PanelWidth+workers*kernel.MicroTileRows)*streamed + 1<<20)
}

// UsefulBytes returns the Config.Memory above which a sweep is no faster.
func (l Layout) UsefulBytes(geneCount, workers int) int64 {
	panels := int64(geneCount/kernel.PanelWidth+1) * int64(l.panelBytes)
	// A prescreen holds a bit for each gene and each of up to a quarter of the genes.
	masks := min(int64(geneCount)*int64(geneCount)/32, maxPrescreenBytes)
	return l.PackedBytes(geneCount) + max(min(panels, columnBlockBytes), 2*masks) + l.MinBytes(workers)
}

// Fits reports whether geneCount packed genes stay resident if Config.Memory is memory.
func (l Layout) Fits(geneCount, workers int, memory int64) bool {
	return l.PackedBytes(geneCount)+l.MinBytes(workers)+(l.UsefulBytes(geneCount, workers)-l.PackedBytes(geneCount))/8 <= memory ||
		l.UsefulBytes(geneCount, workers) <= memory
}

// SharedBytes returns the memory for geneCount genes, in addition to Config.Memory.
func (l Layout) SharedBytes(geneCount int) int64 {
	if l.missing {
		return missingValueBytes(geneCount, l.sampleCount)
	}
	return 0
}

// WorkerBytes returns the memory of each worker, in addition to Config.Memory.
func (l Layout) WorkerBytes() int64 {
	const perPair = 4 + 64 + 8*tilePanels // a sum, lanes and totals
	return tileRows*kernel.PanelWidth*perPair + 2<<20 + 96*int64(l.stride) + l.getMaskedBytes()
}

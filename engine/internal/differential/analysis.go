// Package differential compares the correlations of all pairs of genes between two conditions,
// and estimates false discovery rates by permuting the condition labels.
//
// A pair's key is |r₂ − r₁| / (1 − r₁·r₂), which equals tanh |atanh r₂ − atanh r₁|. It orders pairs
// as Fisher's z does, without a logarithm. Keys are computed in float32; the pairs that may be
// stored are then recomputed in float64.
//
// Permutations share their work. The samples are cut into random blocks, each block's products are
// computed once, and a permutation is a random choice of blocks for the smaller group. The other
// group's products are the total less those.
package differential

import (
	"context"
	"math"
	"unsafe"

	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
	"gonum.org/v1/gonum/floats"
)

// Config describes an analysis. Its arrays are indexed by condition.
type Config struct {
	// GeneCount is the maximum number of genes.
	GeneCount   int
	SampleNames [2][]string
	// Permutations is the number of permutations, which are drawn from Seed.
	Permutations int
	Seed         uint64

	Kernels *kernel.Set
	// Threads is the maximum number of workers, and Memory the limit in bytes, which must be at least MinBytes.
	Threads int
	Memory  int64
	TempDir string
	// Progress receives each further completed fraction of a stage.
	Progress func(stageName string, fraction float64)
}

// Analysis holds the genes of two conditions. Call SetGene for each, then Run, then Close.
type Analysis struct {
	Config
	kernels      kernels
	sampleCounts [2]int
	sampleCount  int
	// genes holds 0, 1, … for the genes that take part, and vectorRows their rows in vectors.
	genes, vectorRows []int32
	// vectors holds a gene's unit vector in each condition, padded to a multiple of kernel.DotLanes.
	vectors *scratch.Rows[float64]
	// packed holds the rows of the current design.
	packed  *scratch.Rows[float32]
	workers []*worker
	arena   scratch.Arena
}

func newAnalysis(config Config) *Analysis {
	counts := [2]int{len(config.SampleNames[0]), len(config.SampleNames[1])}
	return &Analysis{Config: config, sampleCounts: counts, sampleCount: counts[0] + counts[1]}
}

// MinBytes returns the minimum of c.Memory.
func (c Config) MinBytes() int64 { return c.getStatisticBytes() + newAnalysis(c).getWorkerBytes() }

// getStatisticBytes returns the memory of the genes' statistics, with the garbage of finished passes.
func (c Config) getStatisticBytes() int64 {
	return 16*int64(c.GeneCount)*int64(c.Permutations+maxLabelingCount) + 4*8*binCount
}

// New allocates an analysis. Rows that do not fit in config.Memory go to scratch files.
func New(ctx context.Context, config Config) (a *Analysis, err error) {
	a = newAnalysis(config)
	a.kernels = getKernels(config.Kernels.Name)
	freeBytes := config.Memory - config.getStatisticBytes()
	for index := range max(1, min(config.Threads, int(freeBytes/2/a.getWorkerBytes()))) {
		a.workers = append(a.workers, a.newWorker(index))
	}
	freeBytes -= int64(len(a.workers)) * a.getWorkerBytes()
	if a.packed, err = allocateRows[float32](ctx, a, a.getPackedWidth(), &freeBytes); err == nil {
		a.vectors, err = allocateRows[float64](ctx, a, a.getVectorWidth(), &freeBytes)
	}
	if err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// allocateRows returns a row of width values for each gene: in memory if freeBytes allows, which it then reduces.
func allocateRows[T float32 | float64](ctx context.Context, a *Analysis, width int, freeBytes *int64) (*scratch.Rows[T], error) {
	byteCount := int64(a.GeneCount) * int64(width) * int64(unsafe.Sizeof(T(0)))
	if byteCount > *freeBytes {
		return scratch.RowsOnDisk[T](ctx, a.TempDir, width)
	}
	*freeBytes -= byteCount
	return scratch.RowsInMemory(scratch.Make[T](&a.arena, a.GeneCount*width), width), nil
}

// Close frees the memory and the scratch files. Further calls do nothing.
func (a *Analysis) Close() {
	a.vectors.Close()
	a.packed.Close()
	a.vectors = nil
	a.packed = nil
	a.arena.Free()
}

// WorkerCount returns the number of workers that fit in memory.
func (a *Analysis) WorkerCount() int { return len(a.workers) }

func (a *Analysis) getPackedWidth() int { return a.sampleCount + maxLabelingCount*momentWidth }

func (a *Analysis) getPaddedCount(condition int) int {
	return scratch.RoundUp(a.sampleCounts[condition], kernel.DotLanes)
}

func (a *Analysis) getVectorWidth() int { return a.getPaddedCount(0) + a.getPaddedCount(1) }

// SetGene stores the centred unit vectors of gene, which is less than GeneCount.
// Calls with different values of worker, in [0, WorkerCount), may be concurrent.
func (a *Analysis) SetGene(worker, gene int, unitVectors [2][]float64) error {
	row := a.workers[worker].rowVectorBuffer[:a.getVectorWidth()]
	clear(row)
	copy(row, unitVectors[0])
	copy(row[a.getPaddedCount(0):], unitVectors[1])
	return a.vectors.Put(gene, row)
}

// loadVectors sets pointers to the vectors of genes, which it reads into buffer unless they are resident.
func (a *Analysis) loadVectors(genes []int32, pointers []unsafe.Pointer, buffer []float64) error {
	width := a.getVectorWidth()
	for i, gene := range genes {
		row, err := a.vectors.Get(int(a.vectorRows[gene]), width, buffer[i*width:])
		if err != nil {
			return err
		}
		pointers[i] = unsafe.Pointer(&row[0])
	}
	return nil
}

// packRows fills a.packed for d, with each gene at mean 0 and variance 1 within each condition.
func (a *Analysis) packRows(ctx context.Context, d design) error {
	const genesPerTask = 64
	width := a.getVectorWidth()
	return parallel.Ranges(ctx, len(a.workers), len(a.genes), genesPerTask, func(index, start, end int) error {
		w := a.workers[index]
		for gene := start; gene < end; gene++ {
			vector, err := a.vectors.Get(int(a.vectorRows[gene]), width, w.rowVectorBuffer)
			if err != nil {
				return err
			}
			values := w.rowVectorBuffer[width:][:a.sampleCount]
			floats.ScaleTo(values[:a.sampleCounts[0]], math.Sqrt(float64(a.sampleCounts[0])), vector[:a.sampleCounts[0]])
			second := vector[a.getPaddedCount(0):][:a.sampleCounts[1]]
			floats.ScaleTo(values[a.sampleCounts[0]:], math.Sqrt(float64(a.sampleCounts[1])), second)
			row := w.packedBuffer[:a.packed.Width()]
			d.packRow(row, values)
			if err := a.packed.Put(gene, row); err != nil {
				return err
			}
		}
		return nil
	})
}

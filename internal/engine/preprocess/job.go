package preprocess

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/format/sheetfile"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
	"gonum.org/v1/gonum/floats"
)

// job applies a recipe to a matrix. This file holds its parallel passes over the values.
type job struct {
	Recipe
	Options
	ctx    context.Context
	matrix *workmatrix.Matrix

	// stepName is the name of the current step, and recordedText is how the matrix will record it.
	stepName, recordedText string
	passCount              int
	// isRescaled is set once a step of this job has rescaled the retained genes.
	isRescaled bool
	// arena holds the current step's buffers.
	arena scratch.Arena
	// sumSheet replaces Recipe.Samples if the rows of that are pseudobulk sums, not cells.
	sumSheet *sheetfile.Sheet
}

// A worker buffers at most workerColumns sample columns and workerRows gene rows.
const (
	workerColumns = 8
	workerRows    = workmatrix.ColumnTileGenes + 2
)

// getWorkerBytes returns the memory that one worker needs for a pass over m.
func getWorkerBytes(m *workmatrix.Matrix) int64 {
	return 8 * int64(workerColumns*matrixspec.Stride(len(m.Genes))+workerRows*m.Stride())
}

// newJob reduces options.Threads so that the workers use at most half of options.Memory. The rest
// is for blocks of samples.
func newJob(ctx context.Context, m *workmatrix.Matrix, recipe Recipe, options Options) *job {
	options.Threads = max(1, int(min(int64(options.Threads), options.Memory/2/getWorkerBytes(m))))
	return &job{Recipe: recipe, Options: options, ctx: ctx, matrix: m}
}

func (j *job) beginStep(step string) {
	j.stepName = step
	j.passCount = 0
}

// errorf returns an error about the current step. format continues a sentence whose subject is the
// step, and may refer to options.
func (j *job) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %s %w", j.matrix.Name, j.stepName, option.Errorf(format, args...))
}

// logf logs a message about the current step, formatted as by errorf.
func (j *job) logf(format string, args ...any) {
	j.Info(j.stepName + " " + fmt.Sprintf(format, args...))
}

// beginPass starts a pass over itemCount items. addProgress reports that n more are complete, and
// is safe for concurrent use.
func (j *job) beginPass(itemCount int) (addProgress func(int)) {
	j.passCount++
	if j.Progress == nil {
		return func(int) {}
	}
	stage := fmt.Sprintf("%s, pass %d", j.stepName, j.passCount)
	reportInterval := int64(itemCount/100 + 1)
	var done atomic.Int64
	var mutex sync.Mutex
	return func(n int) {
		doneCount := done.Add(int64(n))
		if doneCount/reportInterval != (doneCount-int64(n))/reportInterval {
			mutex.Lock()
			defer mutex.Unlock()
			j.ReportProgress(stage, float64(done.Load())/float64(itemCount))
		}
	}
}

// forEachGene calls visit on the row of each retained gene, in parallel. Of several errors, it
// returns that of the lowest gene index.
func (j *job) forEachGene(visit func(worker, gene int, row []float64) error) error {
	const reportGenes = 64
	addProgress := j.beginPass(len(j.matrix.Genes))
	var mutex sync.Mutex
	var firstErr error
	firstFailedGene := len(j.matrix.Genes)
	hasFailed := make([]bool, j.Threads) // A worker's genes ascend, so only its first error matters.
	err := j.matrix.ForEachRow(j.ctx, j.Threads, func(worker, gene int, row []float64) error {
		if hasFailed[worker] {
			return nil
		}
		if err := visit(worker, gene, row[:len(j.matrix.Samples)]); err != nil {
			mutex.Lock()
			defer mutex.Unlock()
			hasFailed[worker] = true
			if gene < firstFailedGene {
				firstFailedGene = gene
				firstErr = err
			}
		}
		if gene%reportGenes == reportGenes-1 {
			addProgress(reportGenes)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return firstErr
}

// rewriteRows calls update on the row of each retained gene and stores the result. It returns an
// error if a finite value overflows.
func (j *job) rewriteRows(update func(worker, gene int, row []float64)) error {
	if err := j.densify(); err != nil {
		return err
	}
	return j.forEachGene(func(worker, gene int, row []float64) error {
		before := countNonFinite(row)
		update(worker, gene, row)
		if countNonFinite(row) > before {
			return j.errorf("overflows on gene %q; its values are too large or too small", j.matrix.Genes[gene])
		}
		return j.matrix.SetRow(gene, row)
	})
}

func countNonFinite(values []float64) int {
	if isFinite(floats.Sum(values)) {
		return 0
	}
	return floats.Count(func(value float64) bool { return !isFinite(value) }, values)
}

func isFinite(value float64) bool { return math.Abs(value) <= math.MaxFloat64 }

// sumOverGenes calls add on the row of each retained gene, and returns the width sums that add
// accumulates. It sums fixed blocks of genes in ID order, so neither the thread count nor the
// order of the input's rows changes the rounding.
func (j *job) sumOverGenes(width int, add func(sums []float64, worker int, row []float64)) ([]float64, error) {
	buffers := make([][]float64, j.Threads)
	return j.sumOverGeneIndexes(width, func(sums []float64, worker, gene int) error {
		if buffers[worker] == nil {
			buffers[worker] = make([]float64, j.matrix.Stride())
		}
		row, err := j.matrix.Row(gene, buffers[worker])
		if err == nil {
			add(sums, worker, row[:len(j.matrix.Samples)])
		}
		return err
	})
}

// sumOverGeneIndexes is sumOverGenes for an add that reads the row itself.
func (j *job) sumOverGeneIndexes(width int, add func(sums []float64, worker, gene int) error) ([]float64, error) {
	const blockGenes = 256
	retained := j.matrix.RetainedGenes()
	totals := make([]float64, width)
	addProgress := j.beginPass(len(retained))
	sums := make([][]float64, j.Threads)
	err := parallel.Ordered(j.ctx, j.Threads, (len(retained)+blockGenes-1)/blockGenes, func(worker, block int) error {
		if sums[worker] == nil {
			sums[worker] = make([]float64, width)
		}
		clear(sums[worker])
		genes := retained[block*blockGenes : min(len(retained), (block+1)*blockGenes)]
		for _, gene := range genes {
			if err := add(sums[worker], worker, int(gene)); err != nil {
				return err
			}
		}
		addProgress(len(genes))
		return nil
	}, func(worker, _ int) error {
		floats.Add(totals, sums[worker])
		return nil
	})
	return totals, err
}

// computeSampleTotals ignores missing cells.
func (j *job) computeSampleTotals() ([]float64, error) {
	if j.hasImplicitZeros() {
		return j.sumSparseGenesAbove(math.Inf(-1))
	}
	return j.sumOverGenes(len(j.matrix.Samples), func(sums []float64, _ int, row []float64) { addObserved(sums, row) })
}

// addObserved adds to sums the values of row that are not missing.
func addObserved(sums, row []float64) {
	if !math.IsNaN(floats.Sum(row)) {
		floats.Add(sums, row)
		return
	}
	for sample, value := range row {
		if !math.IsNaN(value) {
			sums[sample] += value
		}
	}
}

// getBlockBytes returns the memory that the workers leave for blocks of samples.
func (j *job) getBlockBytes() int64 { return j.Memory - int64(j.Threads)*getWorkerBytes(j.matrix) }

// countFittingSamples returns the number of samples of geneCount values that fit in byteCount, and
// at least 1.
func (j *job) countFittingSamples(byteCount int64, geneCount int) int {
	return max(1, int(min(int64(len(j.matrix.Samples)), byteCount/int64(8*matrixspec.Stride(geneCount)))))
}

// forEachBlock calls visit on consecutive blocks of samples, restricted to genes.
func (j *job) forEachBlock(genes []int32, visit func(*workmatrix.Columns) error) error {
	if err := j.densify(); err != nil {
		return err
	}
	width := j.countFittingSamples(j.getBlockBytes(), len(genes))
	if j.matrix.ResidentBytes() > 0 {
		width = min(width, 8*j.Threads) // Only a matrix on disk gains from few, wide blocks.
	}
	var arena scratch.Arena
	defer arena.Free()
	block := j.matrix.NewColumns(&arena, genes, width)
	addProgress := j.beginPass(len(j.matrix.Samples))
	for first := 0; first < len(j.matrix.Samples); first += width {
		if err := block.Read(j.ctx, j.Threads, first); err != nil {
			return err
		}
		if err := visit(block); err != nil {
			return err
		}
		addProgress(block.Count)
	}
	return nil
}

// forEachSample calls visit, in parallel, on a copy of each sample's values for genes.
func (j *job) forEachSample(genes []int32, visit func(worker, sample int, values []float64)) error {
	return j.forEachBlock(genes, func(block *workmatrix.Columns) error { return j.forEachSampleInBlock(block, visit) })
}

// forEachSampleInBlock calls visit on each sample of block, in parallel.
func (j *job) forEachSampleInBlock(block *workmatrix.Columns, visit func(worker, sample int, values []float64)) error {
	return parallel.For(j.ctx, j.Threads, block.Count, func(worker, i int) error {
		visit(worker, block.First+i, block.Sample(i))
		return nil
	})
}

// allocateWorkerBuffers returns a buffer of n values for each worker. The buffers are valid until
// the step ends.
func (j *job) allocateWorkerBuffers(n int) [][]float64 {
	return slices.Collect(slices.Chunk(scratch.Make[float64](&j.arena, j.Threads*n), n))
}

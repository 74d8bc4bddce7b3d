package preprocess

import (
	"math"
	"slices"

	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/scratch"
	"gonum.org/v1/gonum/floats"
)

// These constants determine the order of sums, so they must not depend on the memory limit.
const (
	// extraComponentCount components are computed in addition to those that must be exact.
	extraComponentCount = 128
	// maxGramSamples is the largest Gram matrix that is stored. With more samples, each iteration reads the matrix twice.
	maxGramSamples = 2048
)

// principalComponents holds the leading principal components of the centred, non-constant genes.
// An axis has an element for each sample, and a value is a fraction of the variance.
type principalComponents struct {
	*job
	linalg.Components
	genes []int32
	// totalSquares is the sum of all squares.
	totalSquares float64
	config       linalg.Config
	// blockBytes is the bytes left for blocks of genes or samples.
	blockBytes int64
}

// findComponents centres each gene and runs search, of which the caller sets only Count, Rounds
// and Settle.
func (j *job) findComponents(search linalg.Subspace) (p *principalComponents, err error) {
	search = fitSearchToSamples(search, len(j.matrix.Samples))
	p = &principalComponents{job: j}
	if err := p.centerGenes(); err != nil || len(p.genes) == 0 {
		return p, err
	}
	var arena scratch.Arena
	defer arena.Free()
	prepare := p.newStreamingMultiplier
	if search.Size <= maxGramSamples {
		prepare = p.newGramMultiplier
	}
	if err := p.allocateMemory(getMemoryRequirement(search, len(p.genes))); err != nil {
		return nil, err
	}
	multiply, err := prepare(&arena, search.Count)
	if err != nil {
		return nil, err
	}
	search.Multiply = func(vectors linalg.Rows[float64], out []float64) error {
		err := multiply(vectors, out)
		floats.Scale(1/p.totalSquares, out)
		return err
	}
	p.Components, err = search.Find(j.ctx, p.config, &j.arena)
	return p, err
}

// fitSearchToSamples sets search.Size to sampleCount, and requests all components if search.Count
// is at least half of them.
func fitSearchToSamples(search linalg.Subspace, sampleCount int) linalg.Subspace {
	search.Size = sampleCount
	if sampleCount <= 2*search.Count {
		search.Count = sampleCount
	}
	return search
}

// centerGenes subtracts each gene's mean, and sets p.genes and p.totalSquares.
func (p *principalComponents) centerGenes() error {
	squares := make([]float64, len(p.matrix.Genes))
	err := p.rewriteRows(func(_, gene int, row []float64) {
		mean, variance, n := computeMoments(row)
		floats.AddConst(-mean, row)
		squares[gene] = variance * float64(max(0, n-1))
	})
	p.genes = slices.DeleteFunc(p.matrix.RetainedGenes(), func(gene int32) bool { return squares[gene] == 0 })
	for _, gene := range p.genes {
		p.totalSquares += squares[gene]
	}
	if err == nil && len(p.genes) > 0 && !(1e-200 < p.totalSquares && p.totalSquares < 1e200) {
		err = p.errorf("overflows; the values are too large or too small")
	}
	return err
}

// memoryRequirement holds the bytes of a search: in total with one worker, for each further
// worker, and for its longest row.
type memoryRequirement struct{ minBytes, workerBytes, rowBytes int64 }

// reservedSearchBytes of a search are covered by resource.ProcessBytes, which suffices for a small
// matrix.
const reservedSearchBytes = 4 << 20

func getMemoryRequirement(search linalg.Subspace, genes int) memoryRequirement {
	const productBytes = 2 << 20 // for each worker
	n := search.Size
	stride := matrixspec.Stride(search.Size)
	storedBytes := 8 * int64(search.Count) * int64(genes)
	width := max(stride, matrixspec.Stride(genes))
	if n <= maxGramSamples {
		storedBytes = 8*int64(n*n) + linalg.GramBytes[float64](n)
		width = stride
	}
	// Half of a worker's rows are for the products, and half for the blocks.
	perWorker := productBytes + 2*8*int64(workerRows*width+workerRows*stride)
	row := 8 * int64(width)
	return memoryRequirement{storedBytes + search.Bytes() + linalg.MinBytes(row, 1) + perWorker, perWorker, row}
}

// MinBytes returns the Options.Memory that the principal components of r need for a matrix of
// geneCount by sampleCount, if its filters drop nothing.
func (r Recipe) MinBytes(geneCount, sampleCount int) (bytes int64) {
	calls, _ := parseSteps(r.Steps) // Check reports that.
	for _, call := range calls {
		count := extraComponentCount
		if call.Name == removePCsStep {
			count += min(maxRemovedComponents, int(call.argument.number))
		}
		search := fitSearchToSamples(linalg.Subspace{Count: count}, sampleCount)
		minimum := getMemoryRequirement(search, geneCount).minBytes
		if isWhiteningStep(call.Name) && minimum > reservedSearchBytes {
			bytes = max(bytes, minimum)
		}
	}
	return bytes
}

// allocateMemory divides the memory that search leaves between the products and the blocks.
func (p *principalComponents) allocateMemory(search memoryRequirement) error {
	free := max(p.Memory, reservedSearchBytes) - search.minBytes
	if free < 0 { // The matrix may take half of any increase.
		return p.errorf("has insufficient memory for the components of %d samples; raise {Memory} by %s",
			len(p.matrix.Samples), resource.FormatBytes(-2*free+1<<20))
	}
	workers := min(int64(p.Threads), 1+free/2/search.workerBytes)
	buffer := free / 4
	p.config = linalg.Config{Workers: int(workers), Memory: linalg.MinBytes(search.rowBytes, int(workers)) + buffer}
	p.blockBytes = buffer + search.rowBytes
	return nil
}

// getImputedRows returns the rows of genes with 0, which is their mean, for each missing value.
func (p *principalComponents) getImputedRows(genes []int32) linalg.Rows[float64] {
	stored := linalg.SelectRows(p.matrix, len(p.matrix.Samples), genes)
	rows := stored
	rows.Buffer = p.matrix.Stride()
	rows.Get = func(i int, buffer []float64) ([]float64, error) {
		row, err := stored.Get(i, buffer)
		if err == nil && math.IsNaN(floats.Sum(row)) {
			row = buffer[:copy(buffer, row)]
			zeroMissing(row)
		}
		return row, err
	}
	return rows
}

func zeroMissing(values []float64) {
	for i, value := range values {
		if math.IsNaN(value) {
			values[i] = 0
		}
	}
}

// multiplier writes to out the product of the samples' Gram matrix with each of vectors.
type multiplier func(vectors linalg.Rows[float64], out []float64) error

// newGramMultiplier computes the Gram matrix once, in arena.
func (p *principalComponents) newGramMultiplier(arena *scratch.Arena, _ int) (multiplier, error) {
	const steps = 1 << 20
	n := len(p.matrix.Samples)
	config := p.config
	addProgress := p.beginPass(steps)
	gram := scratch.Make[float64](arena, n*n)
	config.Progress = func(fraction float64) { addProgress(int(fraction * steps)) }
	return func(vectors linalg.Rows[float64], out []float64) error {
		return linalg.Transform(p.ctx, p.config, linalg.RowsOf(gram, n), vectors, out, n)
	}, linalg.Gram(p.ctx, config, p.getImputedRows(p.genes), gram)
}

// newStreamingMultiplier multiplies up to count vectors by the matrix and then by its transpose,
// without a Gram matrix.
func (p *principalComponents) newStreamingMultiplier(arena *scratch.Arena, count int) (multiplier, error) {
	const maxBlockSamples = 1024
	n := len(p.matrix.Samples)
	genes := len(p.genes)
	scores := scratch.Make[float64](arena, count*genes)
	block := p.matrix.NewColumns(arena, p.genes, min(maxBlockSamples, p.countFittingSamples(p.blockBytes, genes)))
	return func(vectors linalg.Rows[float64], out []float64) error {
		addProgress := p.beginPass(n)
		err := linalg.Transform(p.ctx, p.config, p.getImputedRows(p.genes), vectors, scores, genes)
		for first := 0; first < n && err == nil; first += block.Count {
			if err := block.Read(p.ctx, p.config.Workers, first); err != nil {
				return err
			}
			if err := p.forEachSampleInBlock(block, func(_, _ int, values []float64) { zeroMissing(values) }); err != nil {
				return err
			}
			err = linalg.Transform(p.ctx, p.config, getSampleRows(block), linalg.RowsOf(scores[:vectors.Len*genes], genes), out[first:], n)
			addProgress(block.Count)
		}
		return err
	}, nil
}

// subtractComponents subtracts fractions[i] of component i from each gene.
func (p *principalComponents) subtractComponents(fractions []float64) error {
	n := len(p.matrix.Samples)
	k := len(fractions)
	stride := p.matrix.Stride()
	axes := p.Axes[:k*n]
	blockHeight := int(max(1, min(int64(len(p.genes)), int64(max(4096, 256*p.config.Workers)), p.blockBytes/int64(8*(n+k)))))
	scores := scratch.Make[float64](&p.arena, blockHeight*k)
	parts := scratch.Make[float64](&p.arena, blockHeight*n)
	buffers := p.allocateWorkerBuffers(stride)
	addProgress := p.beginPass(len(p.genes))
	for genes := range slices.Chunk(p.genes, blockHeight) {
		if err := p.multiplyRows(p.getImputedRows(genes), linalg.RowsOf(axes, n), scores); err != nil {
			return err
		}
		for score := range slices.Chunk(scores[:len(genes)*k], k) {
			floats.Mul(score, fractions)
		}
		if err := p.multiplyRows(linalg.RowsOf(scores[:len(genes)*k], k), linalg.ColumnsOf(axes, n), parts); err != nil {
			return err
		}
		err := parallel.Ranges(p.ctx, p.config.Workers, len(genes), 16, func(worker, start, end int) error {
			for i := start; i < end; i++ {
				row, err := p.matrix.Row(int(genes[i]), buffers[worker])
				if err != nil {
					return err
				}
				floats.Sub(row[:n], parts[i*n:][:n])
				if err := p.matrix.SetRow(int(genes[i]), row); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		addProgress(len(genes))
	}
	return nil
}

// multiplyRows writes the dot product of each of rows with each of columns to out, in row-major
// order.
func (p *principalComponents) multiplyRows(rows, columns linalg.Rows[float64], out []float64) error {
	return linalg.Products(p.ctx, p.config, rows, columns, func(_ int, tile *linalg.Tile) error {
		for r := range tile.Rows {
			copy(out[(tile.Row+r)*columns.Len+tile.Column:], tile.RowValues(r))
		}
		return nil
	})
}

// Package shrinkage turns genes into vectors whose products are their partial
// correlations, as Schäfer and Strimmer (2005) estimate them.
//
// With U the genes' unit vectors, those follow from the inverse of
// R = λ·I + (1 − λ)·U·Uᵀ. Only the smaller of the genes × genes and the
// samples × samples matrix is ever made:
//
//   - With more genes, factor λ/(1 − λ)·I + Uᵀ·U as L·Lᵀ, and solve L·y = u for
//     each gene. Its vector is y/√(1 − |y|²).
//   - With more samples, factor R itself and solve for each column of I. A
//     partial correlation is minus the cosine between two solutions.
package shrinkage

import (
	"context"
	"math"

	"github.com/corank/corank/engine/internal/correlation"
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/internal/stats"
	"gonum.org/v1/gonum/floats"
)

// Job specifies the transformation of one matrix, whose rows are unit vectors.
type Job struct {
	Matrix *workmatrix.Matrix
	// Lambda is estimated if it is 0.
	Lambda float64
	// Memory is at least Bytes.
	Memory  int64
	Workers int
	Kernel  string
	// Progress receives each further completed fraction of a stage.
	Progress func(stage string, fraction float64)

	genes []int32
}

// minBatchRows is the minimum number of rows that are solved together.
const minBatchRows = 256

// Bytes returns the minimum Job.Memory.
func Bytes(genes, sampleCount, workers int) int64 {
	dimension := int64(min(genes, sampleCount))
	rowBytes := 8 * int64(matrixspec.Stride(sampleCount))
	bufferBytes := int64(min(genes, minBatchRows)) * rowBytes
	if genes >= sampleCount {
		bufferBytes = max(bufferBytes, linalg.GramBytes[float64](sampleCount)+16*int64(workers)*rowBytes)
	}
	return 8*dimension*dimension + bufferBytes + productBytes(rowBytes, workers) + int64(workers)*2<<20
}

func productBytes(rowBytes int64, workers int) int64 {
	return max(8<<20, linalg.MinBytes(rowBytes, workers))
}

// Run rewrites the rows of the matrix, and returns the Vectors whose products are the partial
// correlations.
func (j *Job) Run(ctx context.Context) (vectors correlation.Vectors, err error) {
	var arena scratch.Arena
	defer arena.Free()
	j.genes = j.Matrix.RetainedGenes()
	rows := linalg.SelectRows(j.Matrix, len(j.Matrix.Samples), j.genes)
	dimension := min(rows.Len, rows.Width)
	products := scratch.Make[float64](&arena, dimension*dimension)
	vectors.Opposite = rows.Len < rows.Width
	if vectors.Opposite {
		err = computeRowProducts(ctx, j.linalgConfig("estimating shrinkage"), rows, products)
	} else {
		err = linalg.Gram(ctx, j.linalgConfig("estimating shrinkage"), rows, products)
	}
	if err == nil && j.Lambda == 0 {
		j.Lambda, err = j.estimateLambda(ctx, rows, products)
	}
	if err != nil {
		return vectors, err
	}
	// Dividing R by 1 − λ changes no cosine.
	for i := range dimension {
		products[i*dimension+i] += j.Lambda / (1 - j.Lambda)
	}
	factor, err := linalg.Cholesky(ctx, j.linalgConfig("factoring"), products, dimension)
	if err != nil {
		return vectors, err
	}
	vectors.Lengths = make([]float64, len(j.Matrix.Genes))
	return vectors, j.solve(ctx, factor, vectors)
}

// extraBytes returns half of the memory above the minimum. Products and row buffers each use that
// much.
func (j *Job) extraBytes() int64 {
	return max(0, j.Memory-Bytes(len(j.genes), len(j.Matrix.Samples), j.Workers)) / 2
}

func (j *Job) linalgConfig(stage string) linalg.Config {
	return linalg.Config{
		Workers: j.Workers, Kernel: j.Kernel, Memory: productBytes(8*int64(j.Matrix.Stride()), j.Workers) + j.extraBytes(),
		Progress: func(fraction float64) { j.Progress(stage, fraction) },
	}
}

// computeRowProducts writes the Gram matrix of rows to out.
func computeRowProducts(ctx context.Context, config linalg.Config, rows linalg.Rows[float64], out []float64) error {
	return linalg.Triangle(ctx, config, rows, func(_ int, tile *linalg.Tile) error {
		for r := range tile.Rows {
			for c, product := range tile.RowValues(r) {
				if a, b := tile.Row+r, tile.Column+c; a <= b {
					out[a*rows.Len+b] = product
					out[b*rows.Len+a] = product
				}
			}
		}
		return nil
	})
}

// estimateLambda returns λ: the summed variances of the correlations over their summed
// squares. Both U·Uᵀ and Uᵀ·U have the same sum of squares, so products may be either.
func (j *Job) estimateLambda(ctx context.Context, rows linalg.Rows[float64], products []float64) (float64, error) {
	// Blocks of genes are summed in a fixed order.
	const blocks = 64
	n := rows.Width
	height := (rows.Len + blocks - 1) / blocks
	// Each slice holds the sum of squares of each sample, followed by the sum of all fourth
	// powers.
	total := make([]float64, n+1)
	parts := make([][]float64, j.Workers)
	err := parallel.Ordered(ctx, j.Workers, (rows.Len+height-1)/height, func(worker, block int) error {
		sums := make([]float64, n, n+1)
		buffer := make([]float64, rows.Buffer)
		fourth := 0.0
		for i := block * height; i < min(rows.Len, (block+1)*height); i++ {
			row, err := rows.Get(i, buffer)
			if err != nil {
				return err
			}
			for s, u := range row[:n] {
				square := float64(u * u)
				sums[s] = sums[s] + square
				fourth = fourth + float64(square*square)
			}
		}
		parts[worker] = append(sums, fourth)
		return nil
	}, func(worker, _ int) error {
		floats.Add(total, parts[worker])
		return nil
	})
	second := total[:n]
	fourth := total[n]
	squares := sumOfSquares(products) - float64(rows.Len)
	lambda := (float64(float64(n)*(sumOfSquares(second)-fourth)) - squares) / (float64(n-1) * squares)
	switch {
	case err != nil:
		return 0, err
	case !(lambda < 1) || squares <= 0:
		return 1, stats.ErrTotalShrinkage
	case lambda < 1e-12:
		return 0, linalg.ErrSingular
	}
	return lambda, nil
}

func sumOfSquares(values []float64) (sum float64) {
	for _, x := range values {
		sum += float64(x * x)
	}
	return sum
}

// solve replaces the rows by their solutions with factor, in batches, and sets
// vectors.Lengths.
func (j *Job) solve(ctx context.Context, factor linalg.Factor, vectors correlation.Vectors) error {
	var arena scratch.Arena
	defer arena.Free()
	m := j.Matrix
	stride := j.Matrix.Stride()
	size := len(j.genes)
	buffers := []float64(nil)
	if m.ResidentBytes() == 0 {
		size = min(size, minBatchRows+int(j.extraBytes()/int64(8*stride)), 4096)
		buffers = scratch.Make[float64](&arena, size*stride)
	}
	for first := 0; first < len(j.genes); first += size {
		genes := j.genes[first:min(len(j.genes), first+size)]
		batch := make([][]float64, len(genes))
		config := j.linalgConfig("")
		config.Progress = func(fraction float64) { j.Progress("inverting", fraction*float64(len(genes))/float64(len(j.genes))) }
		err := parallel.For(ctx, j.Workers, len(genes), func(_, i int) (err error) {
			if batch[i], err = m.Row(int(genes[i]), buffers[min(len(buffers), i*stride):]); err == nil && vectors.Opposite {
				clear(batch[i])
				batch[i][first+i] = 1
			}
			return err
		})
		if err == nil {
			err = factor.Solve(ctx, config, batch)
		}
		if err != nil {
			return err
		}
		err = parallel.For(ctx, j.Workers, len(genes), func(_, i int) error {
			vectors.Lengths[genes[i]] = 1
			if !vectors.Opposite {
				leverage := sumOfSquares(batch[i])
				if !(leverage < 1) {
					return linalg.ErrSingular
				}
				vectors.Lengths[genes[i]] = math.Sqrt(leverage / (1 - leverage))
			}
			return m.SetRow(int(genes[i]), batch[i])
		})
		if err != nil {
			return err
		}
	}
	return nil
}

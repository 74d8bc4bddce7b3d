// Package information estimates the mutual information of every pair of genes,
// by the second nearest-neighbour estimator of Kraskov et al. (2004):
//
//	I = ψ(k) − 1/k + ψ(n) − mean over the n samples of ψ(nx) + ψ(ny)
//
// A sample's k nearest neighbors in the maximum norm span a radius in each of the two genes.
// nx and ny count the other samples within those radii.
//
// Each gene's samples are sorted once. The neighbor search for a sample scans outwards from it
// in the gene in which its k-NN distance is larger. That takes about √(kn) steps, however many
// values are tied, and one scan serves 32 other genes at once. All arithmetic is in integers,
// so the result does not depend on the kernel, the tile or the order of the sums.
package information

import (
	"context"
	"math"

	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

// MaxNeighbors is the largest k.
const MaxNeighbors = 100

// Config specifies the estimator and its resources.
type Config struct {
	// Genes and Samples name the rows and their columns. With Seed, they decide the jitter.
	Genes, Samples []string
	Seed           uint64
	// Neighbors is k: at least 2, and fewer than the samples.
	Neighbors int
	// Config.Memory is at least the minimum that Bytes returns.
	linalg.Config
	TempDir string
}

// Bytes returns the minimum Config.Memory, and the memory above which the estimator is no
// faster.
func Bytes(genes, samples, workers int) (minBytes, usefulBytes int64) {
	minBytes = int64(workers) * workerBytes(samples)
	return minBytes, minBytes + int64(genes)*int64(samples+2)*pointBytes
}

// Estimator holds the sorted genes.
type Estimator struct {
	Config
	arena   scratch.Arena
	genes   *scratch.Rows[point]
	kernels kernels
	// harmonic[m] is ψ(m) − ψ(1), in units of 1/harmonicUnit.
	harmonic []int64
}

const harmonicUnit = 1 << 34

// Prepare jitters and sorts the genes, which are given as unit vectors.
func Prepare(ctx context.Context, rows linalg.Rows[float64], config Config) (e *Estimator, err error) {
	n := rows.Width
	e = &Estimator{Config: config, harmonic: make([]int64, n+2)}
	if e.kernels, err = lookupKernels(config.Kernel); err != nil {
		return nil, err
	}
	for m, sum := 1, 0.0; m < len(e.harmonic); m, sum = m+1, sum+1/float64(m) {
		e.harmonic[m] = int64(math.Round(sum * harmonicUnit))
	}
	if _, usefulBytes := Bytes(rows.Len, n, e.Workers); e.Memory >= usefulBytes {
		e.genes = scratch.RowsInMemory(scratch.Make[point](&e.arena, rows.Len*(n+2)), n+2)
	} else if e.genes, err = scratch.RowsOnDisk[point](ctx, e.TempDir, n+2); err != nil {
		return nil, err
	}
	if err := e.sortGenes(ctx, rows); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

// Close frees the sorted genes.
func (e *Estimator) Close() {
	e.genes.Close()
	e.arena.Free()
}

// Tiles implements symmetric.Tiles. The diagonal is 0.
func (e *Estimator) Tiles(ctx context.Context, rowBlock linalg.RowBlock, visit linalg.Visit) error {
	var arena scratch.Arena
	defer arena.Free()
	n := len(e.Genes)
	workers := make([]*worker, e.Workers)
	rowBlockCount := (rowBlock.To - rowBlock.From + lanes - 1) / lanes
	columnBlockCount := (n - rowBlock.From + lanes - 1) / lanes
	return parallel.For(ctx, e.Workers, rowBlockCount*columnBlockCount, func(w, task int) error {
		row := rowBlock.From + task/columnBlockCount*lanes
		column := rowBlock.From + task%columnBlockCount*lanes
		if column < row {
			return nil
		}
		if workers[w] == nil {
			workers[w] = e.newWorker(&arena)
		}
		tile, err := workers[w].fill(
			ctx,
			linalg.RowBlock{From: row, To: min(row+lanes, rowBlock.To)},
			linalg.RowBlock{From: column, To: min(column+lanes, n)},
		)
		if err != nil {
			return err
		}
		fraction := 2 * float64(len(tile.Values)) / float64(n) / float64(n)
		if row == column {
			fraction /= 2
		}
		e.Progress(fraction)
		return visit(w, tile)
	})
}

// estimate turns a pair's sum of harmonic numbers into nats. The four ψ(1) cancel.
func (e *Estimator) estimate(sum int64) float64 {
	n := len(e.Samples)
	k := e.Neighbors
	return (float64(e.harmonic[k]+e.harmonic[n])-float64(sum)/float64(n))/harmonicUnit - 1/float64(k)
}

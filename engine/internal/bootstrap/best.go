package bootstrap

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/corank/corank/engine/internal/correlation"
	"github.com/corank/corank/engine/internal/selection"
	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

// recentNeighbors holds the distinct neighbors that a gene has selected, latest first. The best of them
// is usually close to the best of all in another bootstrap.
type recentNeighbors struct {
	count     int
	neighbors [8]int32
}

func (r *recentNeighbors) add(neighbor int32) {
	position := slices.Index(r.neighbors[:r.count], neighbor)
	if position < 0 {
		r.count = min(r.count+1, len(r.neighbors))
		position = r.count - 1
	}
	copy(r.neighbors[1:], r.neighbors[:position])
	r.neighbors[0] = neighbor
}

// findBest writes each gene's best neighbor to best, and adds it to recent. The best of the gene's
// recent neighbors, or else of a sample, gives it a threshold, and one sweep then finds all pairs that
// reach it. So recent changes the time, but not the result.
func findBest(ctx context.Context, source *correlation.Source, recent []recentNeighbors, best []BestNeighbor) error {
	clear(best)
	if len(source.GeneIndexes) < 2 {
		return nil
	}
	tracker := bestTracker{source, scratch.Cast[atomic.Uint64](best)}
	if err := tracker.tryRecent(ctx, recent); err != nil {
		return err
	}
	remaining := slices.DeleteFunc(slices.Clone(source.GeneIndexes), func(gene int32) bool { return best[gene] != 0 })
	if err := tracker.trySample(ctx, remaining); err != nil {
		return err
	}
	thresholds := make([]float64, len(best))
	for gene, candidate := range best {
		thresholds[gene] = candidate.magnitude().lowerBound()
	}
	consume := func(_ int, pairs []selection.Pair, _ float64) error {
		for _, pair := range pairs {
			tracker.update(pair.A, newBestNeighbor(pair.B, pair.Value))
		}
		return nil
	}
	err := source.Sweep(ctx, selection.Sweep{GeneIndexes: source.GeneIndexes, Thresholds: thresholds, Part: checkpoint.All, Emit: consume})
	for gene, selected := range best {
		if selected != 0 {
			recent[gene].add(int32(selected.neighbor()))
		}
	}
	return err
}

// bestTracker holds every gene's best neighbor so far.
type bestTracker struct {
	*correlation.Source
	best []atomic.Uint64
}

// tryRecent updates each gene with those of its recent neighbors that vary in this bootstrap.
func (c bestTracker) tryRecent(ctx context.Context, recent []recentNeighbors) error {
	const genesPerTask = 256
	isIncluded := make([]bool, len(recent))
	for _, gene := range c.GeneIndexes {
		isIncluded[gene] = true
	}
	isExcluded := func(gene int32) bool { return !isIncluded[gene] }
	return parallel.Ranges(ctx, c.Workers, len(c.GeneIndexes), genesPerTask, func(worker, from, to int) error {
		var candidates recentNeighbors
		var values [len(candidates.neighbors)]float64
		for _, gene := range c.GeneIndexes[from:to] {
			candidates = recent[gene]
			neighbors := slices.DeleteFunc(candidates.neighbors[:candidates.count], isExcluded)
			if err := c.Exact(worker, gene, neighbors, values[:]); err != nil {
				return err
			}
			for i, neighbor := range neighbors {
				c.update(gene, newBestNeighbor(neighbor, values[i]))
			}
		}
		return nil
	})
}

// trySample updates each of genes with the best of a sample of neighbors, whose size balances this
// cost against that of the sweep.
func (c bestTracker) trySample(ctx context.Context, genes []int32) error {
	if len(genes) == 0 {
		return nil
	}
	n := len(c.GeneIndexes)
	sample := make([]int32, min(n, c.MaxSampleSize(), scratch.RoundUp(int(2*math.Sqrt(float64(n))), kernel.PanelWidth)))
	for i := range sample {
		sample[i] = c.GeneIndexes[i*n/len(sample)]
	}
	failures := make([]error, c.Workers)
	err := c.Sketch(ctx, genes, sample, func(worker int, gene int32, magnitudes []float32, _ float64) {
		neighbor := gene
		highest := float32(-1)
		for i, key := range magnitudes {
			if key > highest && sample[i] != gene {
				neighbor = sample[i]
				highest = key
			}
		}
		var value [1]float64
		if err := c.Exact(worker, gene, []int32{neighbor}, value[:]); err != nil {
			failures[worker] = err
		}
		c.update(gene, newBestNeighbor(neighbor, value[0]))
	})
	return cmp.Or(append(failures, err)...)
}

// update atomically replaces the best neighbor of gene if candidate is better.
func (c bestTracker) update(gene int32, candidate BestNeighbor) {
	for current := &c.best[gene]; ; {
		if old := current.Load(); uint64(candidate) <= old || current.CompareAndSwap(old, uint64(candidate)) {
			return
		}
	}
}

package selection

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/corank/corank/engine/internal/stage"
	"github.com/corank/corank/internal/parallel"
)

// neighborLists holds each gene's best neighbors.
//
// A list contains every neighbor up to the distance limit + minSeparation, so every entry
// within the limit can be ranked exactly. A neighbor outside the list ranks after every entry
// whose distance is below limit − minSeparation.
type neighborLists struct {
	*Job
	*lists[uint64]
	tieMargins
	limits       []int64        // negative before a gene's first sweep
	fringeCounts []atomic.Int32 // number of entries within minSeparation of the limit
}

func newNeighborLists(job *Job) *neighborLists {
	return &neighborLists{
		Job: job, lists: newLists[uint64](job, job.Universe), tieMargins: newTieMargins(job.Source.Tolerance(), job.tieWidth),
		limits: slices.Repeat([]int64{-unlimitedDistance}, job.Universe), fringeCounts: make([]atomic.Int32, job.Universe),
	}
}

// close frees the current lists, which reverseEntries replaces.
func (p *neighborLists) close() { p.lists.close() }

// requirement is satisfied if a list's limit reaches distance, or if every neighbor beyond the
// limit provably has a rank greater than depth.
type requirement struct {
	distance int64
	depth    int
}

// requirementFunc appends the requirements of gene to buffer, in descending order of depth.
// Before the first sweep, every gene has the same single requirement.
type requirementFunc func(buffer []requirement, gene int32) []requirement

// unmetRequirements returns the requirements of gene that its list does not yet satisfy, reusing buffer.
func (p *neighborLists) unmetRequirements(buffer []requirement, requirementsOf requirementFunc, gene int32) []requirement {
	betterCount := int(p.lengths[gene] - p.fringeCounts[gene].Load())
	return slices.DeleteFunc(
		requirementsOf(buffer[:0], gene),
		func(d requirement) bool { return p.limits[gene] >= d.distance || betterCount >= d.depth },
	)
}

// extend extends the lists until they satisfy all their requirements.
func (p *neighborLists) extend(ctx context.Context, name string, requirementsOf requirementFunc) error {
	var buffer []requirement
	shortGenes := slices.Clone(p.GeneIndexes)
	for round := 0; ; round++ {
		depths := 0
		shortGenes = slices.DeleteFunc(shortGenes, func(gene int32) bool {
			buffer = p.unmetRequirements(buffer, requirementsOf, gene)
			if len(buffer) > 0 {
				depths += min(buffer[0].depth, len(p.GeneIndexes))
			}
			return len(buffer) == 0
		})
		if len(shortGenes) == 0 {
			return nil
		}
		limits, err := stage.LoadOrEstimate(ctx, p.Checkpointer, func() ([]int64, error) {
			return p.estimateLimits(ctx, shortGenes, requirementsOf, depths/len(shortGenes), round)
		})
		if err != nil {
			return err
		}
		if err := p.sweep(ctx, name, limits); err != nil {
			return err
		}
		name = "completing"
	}
}

// sweepsAllPairs reports whether extending geneCount lists is cheaper by one triangle than by their rows.
func (p *neighborLists) sweepsAllPairs(geneCount int) bool { return 2*geneCount > len(p.GeneIndexes) }

// getThreshold returns the threshold of a sweep that extends the list of gene to limit.
func (p *neighborLists) getThreshold(gene int32, limit int64) float64 {
	if limit <= p.limits[gene] {
		return math.Inf(1)
	}
	return distanceToKey(limit + p.minSeparation + 1)
}

// listEnds returns for each gene the distance up to which its list is complete, or nil before the first sweep.
func (p *neighborLists) listEnds() (ends []int64) {
	if slices.Max(p.limits) < 0 {
		return nil
	}
	for _, limit := range p.limits {
		ends = append(ends, limit+p.minSeparation)
	}
	return ends
}

// sweep adds the neighbors between each gene's current limit and its entry in limits.
func (p *neighborLists) sweep(ctx context.Context, name string, limits []int64) error {
	w := windows{previousEnds: p.listEnds(), fringes: make([]int64, p.Universe), fringeWidth: 2 * p.minSeparation}
	sweep := Sweep{NeighborIndexes: p.GeneIndexes, Thresholds: slices.Repeat([]float64{math.Inf(1)}, p.Universe)}
	for _, gene := range p.GeneIndexes {
		w.fringes[gene] = limits[gene] - p.minSeparation
		sweep.Thresholds[gene] = p.getThreshold(gene, limits[gene])
		if limits[gene] > p.limits[gene] {
			sweep.GeneIndexes = append(sweep.GeneIndexes, gene)
			p.fringeCounts[gene].Store(0)
		}
	}
	p.limits = limits
	if p.sweepsAllPairs(len(sweep.GeneIndexes)) {
		sweep.GeneIndexes = p.GeneIndexes
		sweep.NeighborIndexes = nil
		sweep.KnownThresholds = distancesToKeys(w.previousEnds)
	}
	if sweep.KnownThresholds != nil {
		if err := p.reverseEntries(ctx, w); err != nil {
			return err
		}
		w.excludesKnownPairs = true
	}
	collect := func(worker int, pairs []Pair) error { return p.collect(worker, pairs, &w) }
	if err := p.runSweep(ctx, name, sweep, collect); err != nil {
		return err
	}
	return p.flush(ctx)
}

// reverseEntries adds each entry that lies in its neighbor's window to that neighbor's list, so that
// a sweep need not compute it again. No list can grow while it is read, so all entries move to new lists.
func (p *neighborLists) reverseEntries(ctx context.Context, w windows) error {
	previous := p.lists
	defer previous.close()
	p.lists = newLists[uint64](p.Job, p.Universe)
	return parallel.For(ctx, p.Workers, previous.buckets.Count(), func(worker, bucket int) error {
		defer previous.buckets.Drop(bucket)
		var genes [batchSize]int32
		var reversed [batchSize]Pair
		return previous.buckets.Scan(bucket, make([]uint64, batchSize), func(entries []uint64) error {
			for i, entry := range entries {
				genes[i] = int32(bucket*listsPerBucket) + int32(localIndexOf(&entries[i]))
				reversed[i] = Pair{A: entryNeighbor(entry), B: genes[i], Value: entryValue(entry)}
			}
			return cmp.Or(p.add(worker, genes[:len(entries)], entries), p.collect(worker, reversed[:len(entries)], &w))
		})
	})
}

package compare

import (
	"context"
	"errors"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/corank/corank/internal/eta"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/query/graph"
)

// buildAndScoreAll builds and scores the networks, and their intersections.
func (r *runner) buildAndScoreAll(ctx context.Context) error {
	// This untouched allocation lowers the frequency of garbage collection, which dominates on
	// a small heap.
	ballast := make([]byte, min(32<<20, r.Memory/64))
	defer runtime.KeepAlive(ballast)

	// A batch holds all data sets of its methods, so their subgraphs can be freed once they
	// are intersected.
	const roundsPerBatch = 8
	r.jobCount = r.selectJobCount()
	for batch := range slices.Chunk(r.Networks, scratch.RoundUp(1+roundsPerBatch*(r.jobCount-1), len(r.dataSets))) {
		err := parallel.For(ctx, r.jobCount, len(batch), func(_, i int) error {
			n := batch[i]
			n.Err = r.rescaleMemoryError(r.buildAndScore(ctx, n))
			if n.Err != nil && ctx.Err() == nil {
				r.logOnce(r.FormatOption.Sprintf("%s failed: %v", n.Name, n.Err))
			}
			return ctx.Err()
		})
		if err != nil {
			return err
		}
		if err := r.scoreIntersections(ctx, filterSuccessful(batch)); err != nil {
			return err
		}
	}
	return nil
}

// selectJobCount returns the number of networks to build concurrently, since a small one
// cannot occupy many threads. Jobs divide the memory only if each gets a generous upper bound.
func (r *runner) selectJobCount() int {
	const genesPerThread, bytesPerCell, bytesPerPair, bytesPerEdge = 4096, 32, 8, 256
	geneCount := int64(len(r.geneIDs))
	sampleCount := 0
	for _, d := range r.dataSets {
		sampleCount = max(sampleCount, d.countSamples())
	}
	for _, recipeMethod := range r.listMethods() {
		options := r.newBuildOptions(recipeMethod, "")
		options.Limits = r.Limits
		if options.EstimateDuration(len(r.geneIDs), sampleCount) >= eta.LongJob {
			return 1
		}
	}
	buildBytes := geneCount*(bytesPerCell*int64(sampleCount)+bytesPerPair*geneCount/2) + bytesPerEdge*r.getMaxEdgeCount()
	jobBytes := buildBytes + 2*r.estimateScoringBytes(1)
	return max(1, min(r.Threads/(1+len(r.geneIDs)/genesPerThread), int(r.getFreeLimits().Memory/jobBytes), len(r.Networks)))
}

func (r *runner) getJobThreads() int { return (r.Threads + r.jobCount - 1) / r.jobCount }

// getJobLimits returns the limits of one network's build.
func (r *runner) getJobLimits() resource.Limits {
	if r.jobCount == 1 {
		return r.getFreeLimits()
	}
	// The heap size includes the other jobs, so it is not used. A quarter is reserved for
	// long-lived data.
	limits := r.Limits
	limits.Threads = r.getJobThreads()
	limits.Memory = r.Memory / int64(r.jobCount) * 3 / 4
	return limits
}

// getFreeLimits returns the limits minus the memory of the annotation, the matrices and the
// results so far.
func (r *runner) getFreeLimits() resource.Limits {
	getHeapBytes := func() int64 {
		var now runtime.MemStats
		runtime.ReadMemStats(&now)
		return int64(now.HeapSys - now.HeapReleased)
	}
	if getHeapBytes() > r.Memory/8 {
		debug.FreeOSMemory()
	}
	// A job's ProcessBytes already covers part of the heap.
	limits := r.Limits
	limits.Memory = max(1, r.Memory-r.residentBytes-max(0, getHeapBytes()-resource.ProcessBytes/4))
	return limits
}

// estimateScoringBytes returns an upper bound on the memory for scoring a network or an
// intersection.
func (r *runner) estimateScoringBytes(threads int) int64 {
	work := r.estimateWork()
	if len(r.Matrices) > 1 {
		work.PerEdge += edgeBytes
	}
	return work.Bytes(len(r.geneIDs), r.getMaxEdgeCount(), graph.Unweighted, threads)
}

// getScoringLimits is getJobLimits with the thread count reduced until scoring fits.
func (r *runner) getScoringLimits() resource.Limits {
	limits := r.getJobLimits()
	for limits.Threads > 1 && r.estimateScoringBytes(limits.Threads) > limits.Memory {
		limits.Threads--
	}
	return limits
}

// checkMemory returns an error if the memory limit is too low to score a network.
func (r *runner) checkMemory() error {
	edgeListBytes := 4 * int64(len(r.geneIDs)) * int64(len(r.dataSets)*len(r.listMethods()))
	if free, requiredBytes := r.getFreeLimits().Memory, r.estimateScoringBytes(1)+edgeListBytes; requiredBytes > free {
		return option.Errorf("%w, or a smaller {Top}",
			r.rescaleMemoryError(&resource.MemoryError{Limit: free, Required: requiredBytes}))
	}
	return nil
}

// rescaleMemoryError converts a *resource.MemoryError of one job to the limit of the complete
// run. It returns other errors unchanged.
func (r *runner) rescaleMemoryError(err error) error {
	const heapMarginBytes = resource.ProcessBytes / 4
	var memoryError *resource.MemoryError
	if !errors.As(err, &memoryError) {
		return err
	}
	return &resource.MemoryError{
		Limit:    r.Memory,
		Required: r.Memory + int64(max(1, r.jobCount))*(memoryError.Required-memoryError.Limit) + heapMarginBytes,
	}
}

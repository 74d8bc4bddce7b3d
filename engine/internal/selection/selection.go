// Package selection turns any symmetric measure into the exact edges of a cut.
//
// Each gene gets a neighbor list that is complete down to a limit, which is estimated from a
// sample of the genes. A list that proves too short is extended by a further sweep, so a poor
// estimate costs time but never changes the result. The lists are then sorted into ranks, and
// the two directions of each pair are joined into an edge.
//
// A pair's sort key is its value, or the magnitude of its value in an absolute network. A
// higher key is better.
package selection

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/corank/corank/engine/internal/stage"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/scratch"
)

// Pair is two gene indexes and the value of the measure between them.
type Pair = kernel.Pair

// Sweep requests every pair (A, B) of different genes, with A in GeneIndexes and B in
// NeighborIndexes, whose sort key is at least Thresholds[A].
type Sweep struct {
	GeneIndexes []int32
	// NeighborIndexes is nil if it equals GeneIndexes. The source then computes only one triangle.
	NeighborIndexes []int32
	// Thresholds is indexed by gene.
	Thresholds []float64
	// KnownThresholds, if set, is indexed by gene. The source may omit a pair whose sort key is at least
	// the element of either gene.
	KnownThresholds []float64
	// OneWay requests each pair in only one of its two orders. All thresholds must then be
	// equal.
	OneWay bool
	// Part restricts the sweep to one part of the pairs. Only a job with a checkpointer sets
	// it.
	Part checkpoint.Part
	// Emit receives a batch of pairs, valid during the call, and the fraction of the sweep
	// that the batch completes. Each worker calls it from one goroutine.
	Emit func(worker int, pairs []Pair, fraction float64) error
}

// Source is a symmetric measure between indexed genes. A pair that has no value is never
// emitted, and so has no rank.
type Source interface {
	// Sketch calls visit with the approximate sort keys of each of genes with all of sample,
	// and the typical error of those keys. len(sample) is at most MaxSampleSize.
	Sketch(ctx context.Context, genes, sample []int32, visit func(worker int, gene int32, keys []float32, noise float64)) error
	MaxSampleSize() int

	// Sweep emits the pairs that sweep requests.
	Sweep(ctx context.Context, sweep Sweep) error

	// Tolerance bounds the absolute error of an emitted value. An emitted value depends only
	// on its pair.
	Tolerance() float64
	// Exact writes the float64 values of gene with each of neighbors to out.
	Exact(worker int, gene int32, neighbors []int32, out []float64) error
}

// Sink receives edges. Workers may call Add concurrently.
type Sink interface {
	Add(worker int, edges []network.Edge, extra []float32) error
	Len() int64
	Reset()
}

// Job specifies one selection.
type Job struct {
	Source Source
	// GeneIndexes lists the genes that take part, in ascending order. Each is less than Universe.
	GeneIndexes []int32
	Universe    int
	// Bound is a power of two that no value's magnitude exceeds. The default is 1.
	Bound float64

	Scoring network.Scoring
	// TiesMin gives tied neighbors the minimum of their ranks instead of the maximum.
	TiesMin bool
	// MaxRank and MinValue are as in network.Cut. Top is a count, or netfile.KeepAll.
	MaxRank  float64
	MinValue *float64
	Top      int64

	Workers int
	Pool    *scratch.Pool
	// Checkpointer records each sweep as a checkpoint stage. It may be nil.
	Checkpointer *stage.Checkpointer
	// Progress receives each further completed fraction of a stage. It may be nil.
	Progress func(stage string, fraction float64)

	tieWidth float64
}

// Run adds to sink every edge of the job's cut or, if job.Top limits it, more than job.Top of
// the best edges. completeTo is the worst score for which all edges were added, or nil if
// every pair was.
func Run(ctx context.Context, job Job, sink Sink) (completeTo *float32, err error) {
	if job.Progress == nil {
		job.Progress = func(string, float64) {}
	}
	if job.Bound != 0 && job.Bound != 1 {
		return runScaled(ctx, job, sink)
	}
	if job.tieWidth == 0 {
		job.tieWidth = TieWidth
	}
	if !job.Scoring.IsRanked() {
		return job.selectByValue(ctx, sink)
	}
	maxRank := float64(len(job.GeneIndexes) - 1)
	scoreLimit := maxRank
	if score, ok := netfile.GetScoreLimit((network.Cut{MaxRank: job.MaxRank}), job.Scoring); ok {
		scoreLimit = min(scoreLimit, float64(score))
	}
	maxScore, err := stage.LoadOrEstimateValue(
		ctx,
		job.Checkpointer,
		func() (float64, error) { return job.estimateMaxScore(ctx, scoreLimit) },
	)
	for err == nil {
		maxScore = min(scoreLimit, maxScore)
		if job.Scoring.Name == network.HRR {
			maxScore = math.Ceil(maxScore)
		}
		if err = job.selectByRank(ctx, float32(maxScore), sink); err != nil || sink.Len() > job.Top || maxScore == scoreLimit {
			break
		}
		maxScore *= min(4, 1.15*float64(job.Top+1)/float64(sink.Len()+1))
		sink.Reset()
	}
	if maxScore == maxRank {
		return nil, err
	}
	return new(float32(maxScore)), err
}

// runSweep passes the pairs of sweep to consume, from the source or from a checkpoint.
func (j *Job) runSweep(ctx context.Context, name string, sweep Sweep, consume stage.EmitFunc[Pair]) error {
	return stage.Run(ctx, j.Checkpointer, stage.Stage[Pair]{
		TaskCount:    len(sweep.GeneIndexes) / 8,
		CostFraction: min(1, 2*float64(len(sweep.GeneIndexes))/float64(len(j.GeneIndexes))),
		Consume:      consume,
		Compute: func(ctx context.Context, part checkpoint.Part, emit stage.EmitFunc[Pair]) error {
			sweep.Part, sweep.Emit = part, func(worker int, pairs []Pair, fraction float64) error {
				j.Progress(name, fraction)
				return emit(worker, pairs)
			}
			return j.Source.Sweep(ctx, sweep)
		},
	})
}

func (j *Job) pairCount() float64 {
	return float64(len(j.GeneIndexes)) * float64(len(j.GeneIndexes)-1) / 2
}

// EstimateDepth returns the maximum rank that typically yields edgeCount edges among geneCount
// genes. It assumes that a third of the entries of a neighbor list are reciprocal.
func EstimateDepth(genes int, edges int64) float64 {
	return min(float64(genes-1), 2+6*float64(edges)/float64(genes))
}

// estimateMaxScore returns a score, at most maxScore, that should yield slightly more than Top
// edges. It builds a pilot network on 1/f of the genes, in which ranks scale by 1/f and edge
// counts by 1/f².
func (j *Job) estimateMaxScore(ctx context.Context, scoreLimit float64) (float64, error) {
	const minPilotGenes, maxPilotEdges = 2000, 1 << 20
	n := len(j.GeneIndexes)
	if float64(j.Top) >= min(j.pairCount(), scoreLimit*float64(n)) {
		return scoreLimit, nil
	}
	if n < minPilotGenes {
		return EstimateDepth(n, j.Top), nil
	}
	size := min(max(n/16, min(n/4, 2048)), int(float64(n)*math.Sqrt(maxPilotEdges/float64(j.Top+1))))
	scaleFactor := float64(n) / float64(size)
	target := float64(j.Top) / (scaleFactor * scaleFactor)
	pilot := *j
	pilot.GeneIndexes = sampleGenes(j.GeneIndexes, size, 0)
	pilot.Progress = nil
	pilot.Checkpointer = nil
	// The margin covers the variance from the pilot's gene sample and from its edge count.
	pilot.Top = int64(target*(1+2/math.Sqrt(float64(size))) + 3*math.Sqrt(target))
	pilot.MaxRank = 1 + scoreLimit/scaleFactor
	scores := make(scoreSink, j.Workers)
	if _, err := Run(ctx, pilot, scores); err != nil || scores.Len() <= pilot.Top {
		return scoreLimit, err
	}
	sorted := slices.Concat(scores...)
	slices.Sort(sorted)
	score := sorted[pilot.Top]
	if j.Scoring.Name != network.HRR {
		return 0.98 * float64(score) * scaleFactor, nil // Sampling noise in the ranks biases MR upwards.
	}
	first, _ := slices.BinarySearch(sorted, score)
	end, _ := slices.BinarySearch(sorted, score+1)
	return (float64(score) - 1 + float64(int(pilot.Top)+1-first)/float64(end-first)) * scaleFactor, nil
}

// scoreSink is a Sink that retains only the scores, in one slice for each worker.
type scoreSink [][]float32

func (s scoreSink) Add(worker int, edges []network.Edge, _ []float32) error {
	for i := range edges {
		s[worker] = append(s[worker], edges[i].Score)
	}
	return nil
}

func (s scoreSink) Len() (n int64) {
	for _, scores := range s {
		n += int64(len(scores))
	}
	return n
}

func (s scoreSink) Reset() { clear(s) }

// sampleGenes returns n of genes in ascending order. The result is a function of genes, n and seed.
func sampleGenes(genes []int32, n int, seed uint64) []int32 {
	random := rand.New(rand.NewPCG(seed, uint64(len(genes))))
	selected := make([]int32, 0, n)
	for i, gene := range genes {
		if random.IntN(len(genes)-i) < n-len(selected) {
			selected = append(selected, gene)
		}
	}
	return selected
}

// toStoredValue converts value to the float32 of an edge. A value within tolerance of ±1 becomes ±1,
// so that identical genes tie.
func toStoredValue(value, tolerance float64) float32 {
	if math.Abs(value) >= 1-tolerance {
		value = math.Copysign(1, value)
	}
	return float32(value)
}

// storedValueMargin bounds the change that toStoredValue makes to a value.
const storedValueMargin = 1e-6

// WorkerBytes returns the memory of each worker for universe genes, excluding the source and
// the pool.
func WorkerBytes(universe int) int64 {
	writerBytes := scratch.BucketWriterBytes(bucketCountFor(universe)) + scratch.BucketWriterBytes(bucketCountFor(2*universe))
	return int64(writerBytes + 12*recordsPerPass(universe) + 72*universe + 1<<20)
}

// SharedBytes returns the memory that all workers share for universe genes.
func SharedBytes(universe int, scoring network.Scoring) int64 {
	if scoring.Name == network.MR {
		return (64 + 4*requirementLevels) * int64(universe)
	}
	return 64 * int64(universe)
}

// BucketCount returns the approximate number of buckets that a selection of universe genes has in
// its pool.
func BucketCount(universe int) int { return 3 * bucketCountFor(universe) }

// PoolBytes estimates the peak pool memory of geneCount neighbor lists that reach rank depth.
func PoolBytes(genes int, depth float64) int64 {
	return int64(8 * float64(genes) * min(float64(genes), 1.25*depth+200))
}

package differential

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/corank/corank/engine/internal/selection"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/internal/stats"
)

// Columns names the extra columns of an edge, in order.
var Columns = []string{"r_a", "r_b", "z", "fdr"}

// Job selects the pairs of an analysis.
type Job struct {
	// Genes lists the genes that take part, in ascending order. Each was passed to SetGene.
	Genes []int32
	// Top is the number of pairs with the largest |z| that are required, or netfile.KeepAll.
	Top int64
	// MinDifference, if positive, first removes the pairs with a smaller |r₂ − r₁|.
	MinDifference float64
	Pool          *scratch.Pool
	// Edges receives at least the required pairs, with Columns. A value is r₂ − r₁, and a score |z|.
	Edges selection.Sink
}

// Result holds the statistics of the genes, in the order of Job.Genes.
type Result struct {
	// Rewiring is the root mean square of r₂ − r₁ over a gene's pairs.
	Rewiring []float64
	PValues  []float64
	// SignificantCount is the number of edges whose FDR is below stats.DefaultFDR. They have the best scores.
	SignificantCount int64
}

// Run selects the pairs of job, and tests the pairs and the genes.
func (a *Analysis) Run(ctx context.Context, job Job) (result Result, err error) {
	a.vectorRows = job.Genes
	a.genes = make([]int32, len(job.Genes))
	for i := range a.genes {
		a.genes[i] = int32(i)
	}
	observed := &observedPairs{Analysis: a, minDifference: float32(job.MinDifference), retained: scratch.NewBuckets[candidate](job.Pool, 1)}
	defer observed.retained.DropAll()
	// For a given difference, the key is smallest where r₁ = −r₂.
	minKey := job.MinDifference/(1+float64(job.MinDifference*job.MinDifference)/4) - keyMargin
	_, err = selection.Run(ctx, selection.Job{
		Source: observed, GeneIndexes: a.genes, Universe: len(a.genes), Scoring: network.Scoring{Name: network.Value, Absolute: true},
		MinValue: &minKey, Top: job.Top, Workers: len(a.workers), Pool: job.Pool, Progress: a.Progress,
	}, observed)
	if err != nil {
		return result, err
	}
	for _, sum := range observed.squareSums {
		result.Rewiring = append(result.Rewiring, math.Sqrt(sum/float64(len(a.genes)-1)))
	}
	observedCounts := a.drainHistograms()
	nullSums, err := a.permute(ctx, observed.threshold)
	if err != nil {
		return result, err
	}
	result.PValues = testGenes(observed.squareSums, nullSums)
	fdrs := estimateFDRs(observedCounts, a.drainHistograms(), a.Permutations)
	result.SignificantCount, err = a.addEdges(ctx, observed.retained, fdrs, job.Edges)
	return result, err
}

// keyMargin is added to the float32 keys of permutations, so that one which ties with an observed key counts against it.
const keyMargin = 1e-6

// permute counts in the workers' histograms the keys from threshold up, over all permutations.
// It returns each gene's sum of (r₂ − r₁)², for each permutation.
func (a *Analysis) permute(ctx context.Context, threshold float64) (squareSums [][]float64, err error) {
	names := slices.Concat(a.SampleNames[0], a.SampleNames[1])
	batchCount := (a.Permutations + maxLabelingCount - 1) / maxLabelingCount
	for batch := range batchCount {
		labelingCount := (a.Permutations - len(squareSums)) / (batchCount - batch)
		null := pass{
			Analysis: a, design: newPermutedDesign(names, min(a.sampleCounts[0], a.sampleCounts[1]), labelingCount, a.Seed, batch),
			threshold: float32(threshold),
			visit: func(w *worker, _, _ int) {
				w.comparison.forEachPair(func(row, column int) { w.histogram[getBin(w.comparison.keys[row][column]+keyMargin)]++ })
			},
			finishTile: func(_ *worker, fraction float64) error {
				a.Progress("permuting conditions", fraction/float64(batchCount))
				return nil
			},
		}
		if err := null.run(ctx); err != nil {
			return nil, err
		}
		for labeling := range labelingCount {
			squareSums = append(squareSums, null.getSquareSums(labeling))
		}
	}
	return squareSums, nil
}

// A histogram of keys has 2^(23−binShift) bins for each doubling of the odds key/(1 − key), from minOdds to maxOdds.
const (
	binShift = 13
	minOdds  = 1.0 / (1 << 14)
	maxOdds  = 1 << 18
	binCount = 32<<(23-binShift) + 1
)

func getBin(key float32) int32 {
	odds := key / (1 - key)
	if key >= 1 || odds > maxOdds {
		return binCount - 1
	}
	return max(0, int32(math.Float32bits(odds)-math.Float32bits(minOdds))>>binShift)
}

// drainHistograms empties the workers' histograms, and returns the total count in each bin and those above it.
func (a *Analysis) drainHistograms() []int64 {
	counts := make([]int64, binCount+1)
	for bin := binCount - 1; bin >= 0; bin-- {
		counts[bin] = counts[bin+1]
		for _, w := range a.workers {
			counts[bin] += w.histogram[bin]
			w.histogram[bin] = 0
		}
	}
	return counts
}

// estimateFDRs returns the FDR of each bin: the minimum, over the thresholds that admit it, of
// (1 + permuted pairs) / (permutationCount × observed pairs). The counts are cumulative.
func estimateFDRs(observedCounts, nullCounts []int64, permutationCount int) []float32 {
	fdrs := make([]float32, binCount)
	minFDR := 1.0
	for bin := range fdrs {
		// The permutations were counted only from the first observed bin on.
		if observedCounts[bin] > observedCounts[bin+1] {
			minFDR = min(minFDR, float64(1+nullCounts[bin])/float64(permutationCount)/float64(observedCounts[bin]))
		}
		fdrs[bin] = float32(minFDR)
	}
	return fdrs
}

// testGenes returns the p-value of each of observedSums against nullSums, and overwrites both.
// Each gene is scaled by its own permutations, since hubs have larger sums under any labels.
func testGenes(observedSums []float64, nullSums [][]float64) []float64 {
	draws := append([][]float64{observedSums}, nullSums...)
	for _, sums := range draws {
		for gene, sum := range sums {
			sums[gene] = math.Sqrt(sum)
		}
	}
	stats.StandardizeDraws(draws)
	return stats.PooledPermutationP(draws[0], draws[1:])
}

// addEdges adds candidates to sink, with the FDR of their bins, and returns the number that are significant.
func (a *Analysis) addEdges(
	ctx context.Context, candidates *scratch.Buckets[candidate], fdrs []float32, sink selection.Sink,
) (significantCount int64, err error) {
	const batchSize = 4096
	var edges []network.Edge
	var extra []float32
	err = candidates.Scan(0, make([]candidate, batchSize), func(batch []candidate) error {
		edges = edges[:0]
		extra = extra[:0]
		for _, c := range batch {
			edges = append(edges, network.Edge{
				A: a.vectorRows[c.a], B: a.vectorRows[c.b], RankAB: network.NoRank, RankBA: network.NoRank,
				Value: c.difference, Score: max(c.z, -c.z),
			})
			extra = append(extra, c.correlations[0], c.correlations[1], c.z, fdrs[c.bin])
			if stats.IsSignificant(float64(fdrs[c.bin]), stats.DefaultFDR) {
				significantCount++
			}
		}
		return cmp.Or(sink.Add(0, edges, extra), ctx.Err())
	})
	return significantCount, err
}

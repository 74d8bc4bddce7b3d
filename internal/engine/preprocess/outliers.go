package preprocess

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/corank/corank/internal/radix"
)

func init() {
	register(Step{
		Name:        "outlier-arrays",
		Group:       sampleFilterGroup,
		Summary:     "drop outliers by both upper quartile and KS distance",
		Description: "removal of arrays that are outliers by both upper quartile and Kolmogorov-Smirnov distance",
		Citations:   []string{"liesecke"},
		run:         (*job).dropOutlierArrays,
	})
}

// dropOutlierArrays drops the samples that lie outside the boxplot fences both for
// their upper quartile and for their Kolmogorov-Smirnov distance from the pooled
// values (Liesecke et al. 2018). Only the upper fence applies to the distance.
func (j *job) dropOutlierArrays(argument) error {
	genes := j.matrix.RetainedGenes()
	n := len(j.matrix.Samples)
	pool, err := j.newPooledDistribution(genes)
	if err != nil {
		return err
	}
	buffer := j.allocateWorkerBuffers(len(genes))
	eachSorted := func(visit func(sample int, sorted []float64)) error {
		return j.forEachSample(genes, func(worker, sample int, values []float64) {
			values = compactObserved(values)
			if len(values) > 0 {
				radix.SortFloat64s(values, buffer[worker])
				visit(sample, values)
			}
		})
	}
	quartiles := slices.Repeat([]float64{math.NaN()}, n)
	distances := make([]float64, n)
	err = eachSorted(func(sample int, sorted []float64) {
		quartiles[sample] = computeQuantile(sorted, 0.75)
		pool.addSample(sorted)
	})
	if err != nil {
		return err
	}
	if sample := slices.IndexFunc(quartiles, math.IsNaN); sample >= 0 {
		return j.errorf("cannot judge sample %q, which has no values; remove it", j.matrix.Samples[sample])
	}
	pool.accumulateCounts()
	if err := eachSorted(func(sample int, sorted []float64) { distances[sample] = pool.computeDistance(sorted) }); err != nil {
		return err
	}
	low, high := computeFences(quartiles)
	_, maxDistance := computeFences(distances)
	reasons := make([]string, n)
	for sample, quartile := range quartiles {
		if (quartile < low || quartile > high) && distances[sample] > maxDistance {
			reasons[sample] = fmt.Sprintf("upper quartile %.4g is outside %.4g to %.4g, and KS distance %.3g is above %.3g",
				quartile, low, high, distances[sample], maxDistance)
		}
	}
	return j.dropSamples(reasons)
}

// computeFences returns Tukey's hinges, widened by 1.5 times their distance, as R's boxplot does.
func computeFences(values []float64) (low, high float64) {
	sorted := slices.Sorted(slices.Values(values))
	half := (len(sorted) + 1) / 2
	low = computeQuantile(sorted[:half], 0.5)
	high = computeQuantile(sorted[len(sorted)-half:], 0.5)
	span := float64(1.5 * (high - low))
	return low - span, high + span
}

// pooledDistribution is the distribution of all of a matrix's values, in bounded memory. It
// is exact at its knots, and half way between them elsewhere.
type pooledDistribution struct {
	knots []float64
	// counts has a bin for the values between knots, then for those at a knot, and so on. After accumulateCounts, it is cumulative.
	counts []int64
}

// minKnotCount is the minimum number of values that become knots. Distances are exact in a matrix
// with no more values.
const minKnotCount = 1 << 17

// newPooledDistribution selects the knots from evenly spread values of genes. The counts start at
// 0.
func (j *job) newPooledDistribution(genes []int32) (*pooledDistribution, error) {
	n := len(j.matrix.Samples)
	perGene := min(n, (minKnotCount+len(genes)-1)/len(genes))
	knots := make([]float64, perGene*len(genes))
	err := j.forEachGene(func(_, gene int, row []float64) error {
		index, _ := slices.BinarySearch(genes, int32(gene))
		for i := index * perGene; i < (index+1)*perGene; i++ {
			knots[i] = row[i%n]
		}
		return nil
	})
	knots = compactObserved(knots)
	slices.Sort(knots)
	knots = slices.Compact(knots)
	return &pooledDistribution{knots, make([]int64, 2*len(knots)+1)}, err
}

// forEachRun calls visit with the bin of each distinct value, and its index range [start, end) in
// sorted.
func (p *pooledDistribution) forEachRun(sorted []float64, visit func(bin, start, end int)) {
	knot := 0
	for start, end := 0, 0; start < len(sorted); start = end {
		for end = start + 1; end < len(sorted) && sorted[end] == sorted[start]; {
			end++
		}
		span := 1
		for knot+span < len(p.knots) && p.knots[knot+span] < sorted[start] {
			span *= 2
		}
		ahead, found := slices.BinarySearch(p.knots[knot:min(len(p.knots), knot+span+1)], sorted[start])
		knot += ahead
		if found {
			visit(2*knot+1, start, end)
		} else {
			visit(2*knot, start, end)
		}
	}
}

// addSample adds the values in sorted to the counts. It is safe for concurrent use.
func (p *pooledDistribution) addSample(sorted []float64) {
	p.forEachRun(sorted, func(bin, start, end int) { atomic.AddInt64(&p.counts[bin], int64(end-start)) })
}

func (p *pooledDistribution) accumulateCounts() {
	for bin := 1; bin < len(p.counts); bin++ {
		p.counts[bin] += p.counts[bin-1]
	}
}

// computeDistance returns the largest difference between a sample's distribution function and the pooled one.
func (p *pooledDistribution) computeDistance(sorted []float64) (largest float64) {
	total := float64(p.counts[len(p.counts)-1])
	n := float64(len(sorted))
	p.forEachRun(sorted, func(bin, start, end int) {
		below := 0.0
		atMost := float64(p.counts[bin]) / total
		if bin > 0 {
			below = float64(p.counts[bin-1]) / total
		}
		if bin%2 == 0 {
			below = (below + atMost) / 2
			atMost = below
		}
		largest = max(largest, below-float64(start)/n, float64(end)/n-atMost)
	})
	return largest
}

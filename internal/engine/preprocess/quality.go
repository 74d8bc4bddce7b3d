package preprocess

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/corank/corank/format/matrix"
	"gonum.org/v1/gonum/floats"
)

const (
	failedLibrariesStep = "failed-libraries"
	undetectedGenesStep = "undetected-genes"
	// defaultMinReads is the smallest total count of a gene that has a profile.
	defaultMinReads = 10
)

func init() {
	register(Step{
		Name:        failedLibrariesStep,
		Group:       sampleFilterGroup,
		Summary:     "drop samples with under 5% of the median depth and few reads",
		Description: "removal of libraries with under 5% of the median depth and under 50 reads a gene",
		run:         (*job).dropFailedLibraries,
	})
	register(Step{
		Name:        undetectedGenesStep,
		Group:       geneFilterGroup,
		Summary:     "drop genes with fewer reads than that, or detected in 1 or 2 samples",
		Description: "removal of genes that total less than $, or are detected in at most two samples and under 10% of them",
		parameter:   newRangeParameter(fmt.Sprint(defaultMinReads), 0, math.MaxFloat64, "a number of reads from 0"),
		run:         (*job).dropUndetectedGenes,
	})
}

// libraryStatistics describes how deeply each sample was sequenced.
type libraryStatistics struct {
	totals []float64
	// coverages is proportional to depth, like totals, but bounds the influence
	// of each gene. Unlike a median ratio, it is defined for sparse samples.
	coverages []float64
	// expressedGeneCount is the number of genes with a positive mean.
	expressedGeneCount float64
}

// measureLibraries computes each sample's coverage as Σ w·min(y, limit) / Σ w·μ
// over its observed counts y. μ is the gene's mean, and w = 1/(μ + 10) is the
// weight of a negative binomial count whose dispersion is 0.1.
func (j *job) measureLibraries() (libraryStatistics, error) {
	n := len(j.matrix.Samples)
	sumTerms := j.sumCoverageTerms
	if j.hasImplicitZeros() {
		sumTerms = j.sumSparseCoverageTerms
	}
	sums, err := sumTerms(n)
	libraries := libraryStatistics{totals: sums[:n], coverages: sums[n : 2*n], expressedGeneCount: sums[3*n]}
	for sample, expected := range sums[2*n : 3*n] {
		if expected > 0 {
			libraries.coverages[sample] /= expected
		}
	}
	return libraries, err
}

// computeCoverageWeight returns the w and the limit of measureLibraries for a gene's mean.
func computeCoverageWeight(mean float64) (weight, limit float64) {
	const inverseDispersion, maxFoldChange = 10, 5
	return 1 / (mean + inverseDispersion), maxFoldChange * (mean + 1)
}

// sumCoverageTerms returns the totals, the numerators and the denominators of the coverages of the
// n samples, and then the number of expressed genes.
func (j *job) sumCoverageTerms(n int) ([]float64, error) {
	return j.sumOverGenes(3*n+1, func(sums []float64, _ int, row []float64) {
		mean, _, _ := computeMoments(row)
		if !(mean > 0 && isFinite(mean)) {
			return
		}
		weight, limit := computeCoverageWeight(mean)
		for sample, count := range row {
			if count >= 0 {
				sums[sample] += count
				sums[n+sample] += float64(weight * min(count, limit))
				sums[2*n+sample] += float64(weight * mean)
			}
		}
		sums[3*n]++
	})
}

// sumSparseCoverageTerms is sumCoverageTerms for a matrix that has implicit zeros.
func (j *job) sumSparseCoverageTerms(n int) ([]float64, error) {
	// The last sum is the denominator of a sample that has no negative value.
	sums, err := j.sumOverSparseGenes(3*n+2, func(sums []float64, row matrix.SparseRow) {
		mean := floats.Sum(row.Values) / float64(n)
		if !(mean > 0 && isFinite(mean)) {
			return
		}
		weight, limit := computeCoverageWeight(mean)
		for i, count := range row.Values {
			sample := int(row.SampleIndexes[i])
			if count >= 0 {
				sums[sample] += count
				sums[n+sample] += float64(weight * min(count, limit))
			} else {
				sums[2*n+sample] -= float64(weight * mean)
			}
		}
		sums[3*n]++
		sums[3*n+1] += float64(weight * mean)
	})
	floats.AddConst(sums[3*n+1], sums[2*n:3*n])
	return sums, err
}

// findFailedLibraries returns a reason for each sample that is so much shallower
// than the others that its counting noise would decide correlations, and "" for
// each other sample.
func (j *job) findFailedLibraries() ([]string, error) {
	const minRelativeDepth, sufficientReadsPerGene = 0.05, 50
	defer j.includeFilteredGenes()()
	libraries, err := j.measureLibraries()
	reasons := make([]string, len(j.matrix.Samples))
	if err != nil || libraries.expressedGeneCount == 0 {
		return reasons, err
	}
	// Empty samples are no reference, however many there are.
	isEmpty := func(value float64) bool { return value == 0 }
	medianCoverage := computeMedian(slices.DeleteFunc(slices.Clone(libraries.coverages), isEmpty))
	medianTotal := computeMedian(slices.DeleteFunc(libraries.totals, isEmpty))
	for sample, coverage := range libraries.coverages {
		depth := coverage / medianCoverage
		if depth < minRelativeDepth && depth*medianTotal < sufficientReadsPerGene*libraries.expressedGeneCount {
			reasons[sample] = fmt.Sprintf("%.2g%% of the median depth", 100*depth)
		}
	}
	return reasons, nil
}

func (j *job) dropFailedLibraries(argument) error {
	reasons, err := j.findFailedLibraries()
	if err != nil {
		return err
	}
	return j.dropSamples(reasons)
}

// hasProfile reports whether row, which may omit zeros, sums to at least minReads, and is nonzero in
// three samples or in a tenth of the samples.
func (j *job) hasProfile(row []float64, minReads float64) bool {
	const minDetections = 3
	var total float64
	var detectionCount int
	for _, value := range row {
		if value != 0 && !math.IsNaN(value) {
			total += math.Abs(value)
			detectionCount++
		}
	}
	return total >= minReads && (detectionCount >= minDetections || 10*detectionCount >= len(j.matrix.Samples))
}

// hasUndetectedGenes reports whether the step undetected-genes would drop a
// gene that is not constant, and retain a pair of genes.
func (j *job) hasUndetectedGenes(minReads float64) (bool, error) {
	var hasVaryingGene atomic.Bool
	detected, err := j.selectGenesByValues(func(row []float64) bool {
		isDetected := j.hasProfile(row, minReads)
		if !isDetected && slices.ContainsFunc(row, isPositive) {
			hasVaryingGene.Store(true)
		}
		return isDetected
	})
	return hasVaryingGene.Load() && len(detected) >= 2, err
}

func (j *job) dropUndetectedGenes(minReads argument) error {
	reason := "detected in too few samples"
	if minReads.number > 0 {
		reason = fmt.Sprintf("fewer than %v reads, or %s", minReads.number, reason)
	}
	detected, err := j.selectGenesByValues(func(row []float64) bool { return j.hasProfile(row, minReads.number) })
	if err != nil {
		return err
	}
	return j.retainGenes(detected, reason)
}

package preprocess

import (
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/corank/corank/internal/stats"
	"gonum.org/v1/gonum/floats"
)

const depthStep = "depth"

func init() {
	register(Step{
		Name:        depthStep,
		Group:       scaleGroup,
		Summary:     "divide by each sample's depth, estimated from all genes",
		Description: "division by each sample's sequencing depth, estimated from all genes by the median of ratios or, for sparse counts, by the total",
		Citations:   []string{"anders"},
		effects:     depthCorrection,
		run:         (*job).correctDepth,
	})
}

// includeFilteredGenes makes the genes that filters have excluded visible to
// passes, until restore is called. It does nothing after a rescaling step,
// because such a step leaves the excluded genes on the previous scale.
func (j *job) includeFilteredGenes() (restore func()) {
	reasons := j.matrix.ExclusionReasons
	if !j.isRescaled {
		j.matrix.ExclusionReasons = make([]string, len(reasons))
	}
	return func() { j.matrix.ExclusionReasons = reasons }
}

// includeUndetectedGenes is includeFilteredGenes for only the genes that undetected-genes has
// excluded. Their reads are part of each library, so that automatic step changes no named scale.
func (j *job) includeUndetectedGenes() (restore func()) {
	reasons := j.matrix.ExclusionReasons
	if !j.isRescaled {
		j.matrix.ExclusionReasons = slices.Clone(reasons)
		for gene, reason := range reasons {
			if strings.HasPrefix(reason, undetectedGenesStep) {
				j.matrix.ExclusionReasons[gene] = ""
			}
		}
	}
	return func() { j.matrix.ExclusionReasons = reasons }
}

func (j *job) correctDepth(argument) error {
	if earlier := findStepName(j.matrix.Steps, logarithm|standardization|batchCorrection); earlier != "" {
		return j.errorf("needs counts, but the matrix has been through %s; apply %s first", earlier, j.stepName)
	}
	estimate, err := j.estimateDepths()
	if err != nil {
		return err
	}
	return j.divideByDepths(estimate.depths)
}

func (j *job) divideByDepths(depths []float64) error {
	if err := j.checkDepths(depths); err != nil {
		return err
	}
	return j.divideSamples(depths, 1)
}

// checkDepths returns an error unless each of depths is positive and finite.
func (j *job) checkDepths(depths []float64) error {
	if sample := slices.IndexFunc(depths, isInvalidDivisor); sample >= 0 {
		return j.errorf("cannot scale sample %q, whose depth is %v; remove it, as the step %s does",
			j.matrix.Samples[sample], depths[sample], failedLibrariesStep)
	}
	return nil
}

// depthEstimate holds a value for each sample.
type depthEstimate struct {
	// depths are relative to the median sample.
	depths, totals []float64
	// samplingVariance is the variance of a log2 depth that the choice of genes causes, or 0 if it is unknown.
	samplingVariance float64
}

// isUniform reports whether the samples need no correction, like normalised
// values that were rounded to integers.
func (e depthEstimate) isUniform() bool {
	const maxRatio, maxVarianceRatio = 1.01, 3
	isConstant := func(values []float64) bool { return !(floats.Max(values) > maxRatio*floats.Min(values)) }
	logDepths := make([]float64, len(e.depths))
	for sample, depth := range e.depths {
		logDepths[sample] = log2(depth)
	}
	_, variance, _ := computeMoments(logDepths)
	return isConstant(e.depths) || isConstant(e.totals) || variance < maxVarianceRatio*e.samplingVariance
}

// sufficientGeneCount is the number of genes whose median ratio has a negligible sampling error.
const sufficientGeneCount = 200

// estimateDepths uses all genes, including those that filters have excluded.
//
// A depth is the median ratio of a count to its gene's geometric mean, over the
// genes that have no zero (Anders and Huber 2010). One gene or cell cannot move
// it. If too few genes have no zero, as in UMI counts, it is the sample's total
// without any dominant gene.
func (j *job) estimateDepths() (estimate depthEstimate, err error) {
	defer j.includeFilteredGenes()()
	estimate.totals, err = j.computeSampleTotals()
	if err != nil {
		return estimate, err
	}
	geometricMeans := make([]float64, len(j.matrix.Genes))
	var expressedGeneCount atomic.Int64
	err = j.forEachGeneValues(func(_, gene int, row []float64, zeroCount int) {
		if slices.ContainsFunc(row, isPositive) {
			expressedGeneCount.Add(1)
		}
		if zeroCount == 0 {
			geometricMeans[gene] = computeGeometricMean(row)
		}
	})
	if err != nil {
		return estimate, err
	}
	genes := slices.DeleteFunc(j.matrix.RetainedGenes(), func(gene int32) bool { return !(geometricMeans[gene] > 0) })
	if len(genes) > 0 && len(genes) >= min(sufficientGeneCount, int(expressedGeneCount.Load())/2) {
		estimate.depths, estimate.samplingVariance, err = j.computeRatioDepths(genes, geometricMeans)
	} else {
		estimate.depths, err = j.subtractDominantGenes(estimate.totals, int(expressedGeneCount.Load()))
	}
	if err != nil {
		return estimate, err
	}
	if median := computeMedian(estimate.depths); median > 0 {
		floats.Scale(1/median, estimate.depths)
	}
	return estimate, nil
}

// subtractDominantGenes returns totals without the genes that have over a tenth of all reads, as
// haemoglobin does in blood. Dividing by such a gene's variation would correlate all the others.
// It returns a copy of totals if too few genes are expressed, or if a sample would have no read.
func (j *job) subtractDominantGenes(totals []float64, expressedGeneCount int) ([]float64, error) {
	if expressedGeneCount < sufficientGeneCount {
		return slices.Clone(totals), nil
	}
	dominantTotals, err := j.sumGenesAbove(floats.Sum(totals) / 10)
	if err != nil {
		return nil, err
	}
	depths := floats.SubTo(dominantTotals, totals, dominantTotals)
	if slices.ContainsFunc(depths, isInvalidDivisor) {
		copy(depths, totals)
	}
	return depths, nil
}

// sumGenesAbove returns each sample's total over the genes whose own total exceeds minGeneTotal.
func (j *job) sumGenesAbove(minGeneTotal float64) ([]float64, error) {
	if j.hasImplicitZeros() {
		return j.sumSparseGenesAbove(minGeneTotal)
	}
	return j.sumOverGenes(len(j.matrix.Samples), func(sums []float64, _ int, row []float64) {
		if mean, _, count := computeMoments(row); mean*float64(count) > minGeneTotal {
			addObserved(sums, row)
		}
	})
}

// computeRatioDepths returns each sample's median ratio to geometricMeans over
// genes. If those are sufficient, it estimates the sampling variance of the log2
// medians from the difference between two halves of the genes.
func (j *job) computeRatioDepths(genes []int32, geometricMeans []float64) (depths []float64, samplingVariance float64, err error) {
	depths = make([]float64, len(j.matrix.Samples))
	halfDifferences := make([]float64, len(j.matrix.Samples))
	buffers := j.allocateWorkerBuffers(3 * len(genes))
	err = j.forEachSample(genes, func(worker, sample int, counts []float64) {
		for i, gene := range genes {
			counts[i] /= geometricMeans[gene]
		}
		ratios := compactObserved(counts)
		if len(ratios) == 0 {
			return
		}
		half := buffers[worker][:len(ratios)/2]
		buffer := buffers[worker][len(genes):]
		if len(ratios) >= sufficientGeneCount {
			var medians [2]float64
			for parity := range medians {
				for i := range half {
					half[i] = ratios[2*i+parity]
				}
				medians[parity] = stats.Median(half, buffer)
			}
			halfDifferences[sample] = log2(medians[0] / medians[1])
		}
		depths[sample] = stats.Median(ratios, buffer)
	})
	_, variance, _ := computeMoments(halfDifferences)
	return depths, variance / 4, err
}

// computeGeometricMean ignores missing values. It returns 0 unless there is
// another value and all others are positive.
func computeGeometricMean(values []float64) float64 {
	// The product is mantissa · 2^exponent, which cannot overflow.
	mantissa := 1.0
	var exponent, count int
	for _, value := range values {
		if value <= 0 {
			return 0
		}
		if !math.IsNaN(value) {
			var shift int
			mantissa, shift = math.Frexp(mantissa * value)
			exponent += shift
			count++
		}
	}
	if count == 0 {
		return 0
	}
	// Unlike math.Exp2, power has the same bits on every processor.
	integer, fraction := math.Modf((float64(exponent) + log2(mantissa)) / float64(count))
	if fraction < 0 {
		integer--
		fraction++
	}
	return math.Ldexp(computePower(2, fraction), int(integer))
}

func isPositive(value float64) bool { return value > 0 }

package preprocess

import (
	"math"
	"slices"
	"sort"

	"github.com/corank/corank/internal/radix"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

func init() {
	register(Step{
		Name:        "uq",
		Group:       scaleGroup,
		Summary:     "cpm, corrected by that percentile of each sample",
		Description: "scaling to counts per million, corrected by each sample's percentile $",
		Citations:   []string{"bullard"},
		parameter:   newPercentageParameter("75"),
		effects:     depthCorrection,
		run:         (*job).scaleByUpperQuartile,
	})
	register(Step{
		Name:        "tmm",
		Group:       scaleGroup,
		Summary:     "cpm, corrected by the trimmed mean of M-values",
		Description: "scaling to counts per million, corrected by the trimmed mean of M-values",
		Citations:   []string{"robinson"},
		effects:     depthCorrection,
		run:         (*job).scaleByTMM,
	})
	register(Step{
		Name:        "rle",
		Group:       scaleGroup,
		Summary:     "cpm, corrected by the median ratio to each gene's mean",
		Description: "scaling to counts per million, corrected by the relative log expression",
		Citations:   []string{"anders"},
		effects:     depthCorrection,
		run:         (*job).scaleByRLE,
	})
	register(Step{
		Name:        "ctf",
		Group:       scaleGroup,
		Summary:     "counts divided by the TMM factors",
		Description: "division of the counts by their TMM factors",
		Citations:   []string{"robinson", "johnson"},
		effects:     compositionCorrection,
		run:         (*job).divideByTMMFactors,
	})
	register(Step{
		Name:        "size-factors",
		Group:       scaleGroup,
		Summary:     "counts divided by DESeq2's size factors",
		Description: "division by median-of-ratios size factors",
		Citations:   []string{"anders"},
		effects:     depthCorrection,
		run:         (*job).divideBySizeFactors,
	})
}

// factorMethod estimates a scaling factor for each sample of a count matrix.
// All but sizeFactorMethod are methods of edgeR's calcNormFactors.
type factorMethod struct {
	// estimate returns the factors, given each sample's total.
	estimate func(j *job, librarySizes []float64) ([]float64, error)
	// isRelative is set if the factors multiply the library sizes. Their geometric mean is then 1.
	isRelative bool
}

var (
	// tmmMethod is the weighted, trimmed mean of log ratios to a reference sample (Robinson and Oshlack 2010).
	tmmMethod = factorMethod{estimate: (*job).computeTMMFactors, isRelative: true}
	// rleMethod is the median ratio to each gene's geometric mean.
	rleMethod = factorMethod{estimate: (*job).computeRLEFactors, isRelative: true}
	// sizeFactorMethod is DESeq2's form of rleMethod, which includes the depth (Anders and Huber 2010).
	sizeFactorMethod = factorMethod{estimate: (*job).computeSizeFactors}
)

// newQuantileMethod returns the method whose factor is each sample's quantile p.
func newQuantileMethod(p float64) factorMethod {
	estimate := func(j *job, librarySizes []float64) ([]float64, error) {
		return j.computeQuantileFactors(librarySizes, p)
	}
	return factorMethod{estimate: estimate, isRelative: true}
}

// computeFactors returns each sample's factor by method, and its total.
func (j *job) computeFactors(method factorMethod) (factors, sizes []float64, err error) {
	if sizes, err = j.computeLibrarySizes(true); err != nil {
		return nil, nil, err
	}
	if factors, err = method.estimate(j, sizes); err != nil {
		return nil, nil, err
	}
	if sample := slices.IndexFunc(factors, isInvalidDivisor); sample >= 0 {
		return nil, nil, j.errorf(
			"finds a factor of %v for sample %q; drop sparse genes and samples first, with the steps shallow-samples and low-count",
			factors[sample],
			j.matrix.Samples[sample],
		)
	}
	if method.isRelative {
		floats.Scale(1/stat.GeometricMean(factors, nil), factors)
	}
	return factors, sizes, nil
}

func (j *job) scaleByUpperQuartile(percentile argument) error {
	return j.scalePerEffectiveMillion(newQuantileMethod(percentile.number / 100))
}
func (j *job) scaleByTMM(argument) error { return j.scalePerEffectiveMillion(tmmMethod) }
func (j *job) scaleByRLE(argument) error { return j.scalePerEffectiveMillion(rleMethod) }

func (j *job) divideByTMMFactors(argument) error  { return j.divideByFactors(tmmMethod) }
func (j *job) divideBySizeFactors(argument) error { return j.divideByFactors(sizeFactorMethod) }

// scalePerEffectiveMillion computes counts per million of each library size times its factor.
func (j *job) scalePerEffectiveMillion(method factorMethod) error {
	factors, sizes, err := j.computeFactors(method)
	if err != nil {
		return err
	}
	floats.Mul(sizes, factors)
	return j.divideSamples(sizes, 1e6)
}

func (j *job) divideByFactors(method factorMethod) error {
	factors, _, err := j.computeFactors(method)
	if err != nil {
		return err
	}
	return j.divideSamples(factors, 1)
}

// selectGenes returns, in ascending order, the retained genes whose rows satisfy predicate. It
// calls predicate in parallel.
func (j *job) selectGenes(predicate func(gene int, row []float64) bool) ([]int32, error) {
	passed := make([]bool, len(j.matrix.Genes))
	err := j.forEachGene(func(_, gene int, row []float64) error {
		passed[gene] = predicate(gene, row)
		return nil
	})
	return slices.DeleteFunc(j.matrix.RetainedGenes(), func(gene int32) bool { return !passed[gene] }), err
}

// computeQuantileFactors returns each sample's quantile p over its element of sizes. It ignores
// genes that are 0 in every sample.
func (j *job) computeQuantileFactors(sizes []float64, p float64) ([]float64, error) {
	genes, err := j.selectGenes(func(_ int, row []float64) bool { return floats.Sum(row) > 0 })
	if err != nil {
		return nil, err
	}
	buffer := j.allocateWorkerBuffers(len(genes))
	quartiles := make([]float64, len(sizes))
	return quartiles, j.forEachSample(genes, func(worker, sample int, counts []float64) {
		radix.SortFloat64s(counts, buffer[worker])
		quartiles[sample] = computeQuantile(counts, p) / sizes[sample]
	})
}

// computeMiddleRatios returns, for each sample, the middle two ratios of a count to its
// gene's geometric mean. They are the same one if the genes without a zero are odd in number.
func (j *job) computeMiddleRatios() (lower, upper []float64, err error) {
	geometricMeans := make([]float64, len(j.matrix.Genes))
	genes, err := j.selectGenes(func(gene int, row []float64) bool {
		if slices.Contains(row, 0) {
			return false
		}
		geometricMeans[gene] = stat.GeometricMean(row, nil)
		return true
	})
	if err != nil {
		return nil, nil, err
	}
	if len(genes) == 0 {
		return nil, nil, j.errorf(
			"needs a gene without any zero, but each has one; drop shallow samples first with the step shallow-samples, or use tmm",
		)
	}
	buffer := j.allocateWorkerBuffers(len(genes))
	lower = make([]float64, len(j.matrix.Samples))
	upper = make([]float64, len(j.matrix.Samples))
	return lower, upper, j.forEachSample(genes, func(worker, sample int, counts []float64) {
		for i, gene := range genes {
			counts[i] /= geometricMeans[gene]
		}
		radix.SortFloat64s(counts, buffer[worker])
		lower[sample] = counts[(len(counts)-1)/2]
		upper[sample] = counts[len(counts)/2]
	})
}

func (j *job) computeRLEFactors(sizes []float64) ([]float64, error) {
	factors, upper, err := j.computeMiddleRatios()
	for sample := range factors {
		factors[sample] = (factors[sample] + upper[sample]) / 2 / sizes[sample]
	}
	return factors, err
}

func (j *job) computeSizeFactors([]float64) ([]float64, error) {
	factors, upper, err := j.computeMiddleRatios()
	for sample := range factors {
		factors[sample] = math.Sqrt(factors[sample] * upper[sample]) // DESeq2 takes the median of logarithms.
	}
	return factors, err
}

// selectReferenceSample returns the sample whose upper quartile is nearest their mean.
// If most of those are zero, it returns the one with the largest sum of square roots.
func (j *job) selectReferenceSample(sizes []float64) (int, error) {
	quartiles, err := j.computeQuantileFactors(sizes, 0.75)
	if err != nil {
		return 0, err
	}
	if computeQuantile(slices.Sorted(slices.Values(quartiles)), 0.5) >= 1e-20 {
		return floats.NearestIdx(quartiles, stat.Mean(quartiles, nil)), nil
	}
	roots, err := j.sumOverGenes(len(sizes), func(sums []float64, _ int, row []float64) {
		for sample, count := range row {
			sums[sample] += math.Sqrt(count)
		}
	})
	return floats.MaxIdx(roots), err
}

// referenceGene holds the terms of a gene's M-value, A-value and weight that depend only on the
// reference sample.
type referenceGene struct{ fraction, logFraction, variance float64 }

func (j *job) computeTMMFactors(sizes []float64) ([]float64, error) {
	r, err := j.selectReferenceSample(sizes)
	if err != nil {
		return nil, err
	}
	reference := make([]referenceGene, len(j.matrix.Genes))
	genes, err := j.selectGenes(func(gene int, row []float64) bool {
		count := row[r]
		size := sizes[r]
		reference[gene] = referenceGene{count / size, log2(count / size), (size - count) / size / count}
		return count > 0
	})
	if err != nil {
		return nil, err
	}
	for i, gene := range genes {
		reference[i] = reference[gene]
	}
	buffer := j.allocateWorkerBuffers(4 * len(genes))
	factors := make([]float64, len(sizes))
	return factors, j.forEachSample(genes, func(worker, sample int, counts []float64) {
		factors[sample] = computeTrimmedMeanFactor(counts, sizes[sample], reference, buffer[worker])
	})
}

// computeTrimmedMeanFactor returns the TMM factor of a sample with counts and the total size. It
// overwrites counts. workspace is four times as long as counts.
func computeTrimmedMeanFactor(counts []float64, size float64, reference []referenceGene, workspace []float64) float64 {
	n := len(counts)
	ratios := workspace[:0:n]
	levels := workspace[n : n : 2*n]
	variances := counts[:0]
	buffer := workspace[2*n:]
	differs := false
	for i, count := range counts {
		if count == 0 {
			continue
		}
		// These are edgeR's own expressions. Equal forms round differently, and move genes across the trim.
		fraction := count / size
		gene := reference[i]
		ratio := log2(fraction / gene.fraction)
		ratios = append(ratios, ratio)
		levels = append(levels, (log2(fraction)+gene.logFraction)/2)
		variances = append(variances, (size-count)/size/count+gene.variance)
		differs = differs || math.Abs(ratio) >= 1e-6
	}
	if !differs {
		return 1
	}
	lowRatio, highRatio := computeTrimBounds(ratios, 0.3, buffer)
	lowLevel, highLevel := computeTrimBounds(levels, 0.05, buffer)
	var sum, weights float64
	for i, ratio := range ratios {
		if lowRatio <= ratio && ratio <= highRatio && lowLevel <= levels[i] && levels[i] <= highLevel {
			sum = sum + ratio/variances[i]
			weights = weights + 1/variances[i]
		}
	}
	if weights == 0 {
		return 1
	}
	return math.Exp2(sum / weights)
}

// computeTrimBounds returns the range of values that remains after trimming fraction of them from
// each end, by average rank. buffer is twice as long as values.
func computeTrimBounds(values []float64, fraction float64, buffer []float64) (low, high float64) {
	n := len(values)
	sorted := append(buffer[:0], values...)
	radix.SortFloat64s(sorted, buffer[n:])
	averageRank := func(value float64) float64 {
		return float64(sort.SearchFloat64s(sorted, value)+1+sort.SearchFloat64s(sorted, math.Nextafter(value, math.Inf(1)))) / 2
	}
	cut := int(float64(n) * fraction)
	low = sorted[cut]
	if averageRank(low) < float64(cut+1) {
		low = math.Nextafter(low, math.Inf(1))
	}
	high = sorted[n-1-cut]
	if averageRank(high) > float64(n-cut) {
		high = math.Nextafter(high, math.Inf(-1))
	}
	return low, high
}

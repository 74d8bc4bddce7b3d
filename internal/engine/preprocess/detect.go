package preprocess

import (
	"math"
	"slices"

	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/numeric"
	"gonum.org/v1/gonum/floats"
)

// valueScale is the kind of values that a matrix holds.
type valueScale int

const (
	// logScale is logarithms, log ratios and any other values of small magnitude.
	logScale valueScale = iota
	// linearScale is normalised, non-negative levels, such as TPM or intensities.
	linearScale
	// signedLinearScale is linear levels from which a background was subtracted.
	signedLinearScale
	// countScale is read or UMI counts, integer or estimated.
	countScale
)

const (
	// maxLogarithm exceeds any logarithm of an expression level.
	maxLogarithm = 100
	// minRobustGenes is the smallest matrix in which one gene is not evidence of the scale.
	minRobustGenes = 20
	// minTranscriptomeGenes exceeds the size of a co-expression module, so a
	// factor that this number of genes share is technical.
	minTranscriptomeGenes = 1000
)

// valueStatistics summarises a matrix by numbers of genes and cells, rather
// than by extremes, so that one corrupt gene or cell cannot change a decision.
type valueStatistics struct {
	geneCount int64
	// negativeGenes have a negative value. highGenes have two values above
	// maxLogarithm, and lowGenes have two below its negation.
	negativeGenes, highGenes, lowGenes int64
	// nonzeroCells excludes missing values. integerCells is the integers among them.
	zeroCells, nonzeroCells, integerCells int64
	// smallCells are above both 2 and their gene's minimum, and below maxLogarithm.
	// Unlike other cells, they are not made integers by a floor, a pseudocount
	// or a limit on significant digits.
	smallCells, smallIntegerCells int64
	// magnitudeSum adds the cells' magnitudes in thousandths, each at most maxLogarithm. An integer sum has no order.
	magnitudeSum int64
}

func (sample *valueStatistics) addRow(row []float64) { sample.addSparseRow(row, 0) }

// addSparseRow adds a gene that has zeroCount zeros in addition to row.
func (sample *valueStatistics) addSparseRow(row []float64, zeroCount int) {
	sample.zeroCells += int64(zeroCount)
	minimum := math.Inf(1)
	if zeroCount > 0 {
		minimum = 0
	}
	for _, value := range row {
		if value < minimum {
			minimum = value
		}
	}
	var highCount, lowCount int64
	for _, value := range row {
		if value == 0 || math.IsNaN(value) {
			sample.zeroCells += int64(numeric.BoolToInt(value == 0))
			continue
		}
		isInteger := int64(numeric.BoolToInt(value == math.Trunc(value)))
		isSmall := int64(numeric.BoolToInt(value > 2 && value > minimum && value < maxLogarithm))
		sample.nonzeroCells++
		sample.magnitudeSum += int64(1000 * min(math.Abs(value), maxLogarithm))
		sample.integerCells += isInteger
		sample.smallCells += isSmall
		sample.smallIntegerCells += isSmall & isInteger
		highCount += int64(numeric.BoolToInt(value > maxLogarithm))
		lowCount += int64(numeric.BoolToInt(value < -maxLogarithm))
	}
	sample.geneCount++
	sample.negativeGenes += int64(numeric.BoolToInt(minimum < 0))
	sample.highGenes += int64(numeric.BoolToInt(highCount >= 2))
	sample.lowGenes += int64(numeric.BoolToInt(lowCount >= 2))
}

func (sample *valueStatistics) merge(other valueStatistics) {
	sample.geneCount += other.geneCount
	sample.negativeGenes += other.negativeGenes
	sample.highGenes += other.highGenes
	sample.lowGenes += other.lowGenes
	sample.zeroCells += other.zeroCells
	sample.nonzeroCells += other.nonzeroCells
	sample.magnitudeSum += other.magnitudeSum
	sample.integerCells += other.integerCells
	sample.smallCells += other.smallCells
	sample.smallIntegerCells += other.smallIntegerCells
}

// countToleratedGenes returns the number of genes that may be corrupt without changing a decision.
func (sample valueStatistics) countToleratedGenes() int64 {
	return int64(numeric.BoolToInt(sample.geneCount >= minRobustGenes))
}

// isSigned reports whether more genes have a negative value than corruption explains. Among
// integers, that allows 1% of the genes, as a code for a missing value may occur in several.
func (sample valueStatistics) isSigned() bool {
	isRare := sample.isInteger() && 100*sample.negativeGenes <= sample.geneCount
	return sample.negativeGenes > sample.countToleratedGenes() && !isRare
}

func (sample valueStatistics) isInteger() bool {
	return 100*sample.integerCells >= 95*sample.nonzeroCells
}

// classify returns the scale that the values alone indicate.
func (sample valueStatistics) classify() valueScale {
	isSigned := sample.isSigned()
	isLarge := sample.highGenes > sample.countToleratedGenes()
	switch {
	case isSigned && isLarge && 2*sample.lowGenes < sample.highGenes:
		return signedLinearScale
	case isSigned:
		return logScale
	case sample.isInteger() || sample.hasEstimatedCounts():
		return countScale
	case isLarge:
		return linearScale
	}
	return logScale
}

// hasEstimatedCounts reports whether more values are integers than rounding to
// one decimal explains. A quantifier's estimate is an integer wherever a gene
// shares no read with another.
func (sample valueStatistics) hasEstimatedCounts() bool {
	const minSmallCells = 100
	if sample.smallCells >= minSmallCells {
		return 5*sample.smallIntegerCells > sample.smallCells
	}
	return 2*sample.highGenes > sample.geneCount && 4*sample.integerCells > sample.nonzeroCells
}

func (j *job) computeValueStatistics() (total valueStatistics, err error) {
	byWorker := make([]valueStatistics, j.Threads)
	err = j.forEachGeneValues(func(worker, _ int, row []float64, zeroCount int) {
		var statistics valueStatistics
		statistics.addSparseRow(row, zeroCount)
		byWorker[worker].merge(statistics)
	})
	for _, statistics := range byWorker {
		total.merge(statistics)
	}
	return total, err
}

// detectScale returns the scale of the matrix, from its recorded steps, its
// declared unit and its values, in that order of precedence.
func (j *job) detectScale() (valueScale, error) {
	if findStepName(j.matrix.Steps, logarithm|standardization) != "" {
		return logScale, nil
	}
	defer j.includeFilteredGenes()()
	statistics, err := j.computeValueStatistics()
	if err != nil {
		return 0, err
	}
	scale := statistics.classify()
	isNonNegative := !statistics.isSigned()
	isNormalized := findStepName(j.matrix.Steps, depthCorrection|batchCorrection) != "" ||
		j.matrix.Unit != "" && j.matrix.Unit != matrixspec.UnitCounts
	switch {
	case isNormalized && (scale == countScale || isNonNegative && slices.Contains(j.matrix.Steps, depthStep)):
		return linearScale, nil
	case isNormalized:
		return scale, nil
	case isNonNegative && (j.matrix.Unit == matrixspec.UnitCounts || findStepName(j.matrix.Steps, compositionCorrection) != ""):
		return countScale, nil
	case scale == linearScale:
		if hasDepth, err := j.hasDepthFactor(); !hasDepth || err != nil {
			return linearScale, err
		}
	case scale != countScale:
		return scale, nil
	}
	if isIntensity, err := j.resemblesIntensities(statistics); isIntensity || err != nil {
		return linearScale, err
	}
	return countScale, nil
}

// resemblesIntensities reports whether values that otherwise look like counts are array
// intensities. Those cover a transcriptome with hardly a zero, and their totals vary mainly
// with a minority of the genes, rather than with the depth that the median gene shows.
func (j *job) resemblesIntensities(statistics valueStatistics) (bool, error) {
	if statistics.geneCount < minTranscriptomeGenes || 100*statistics.zeroCells > statistics.nonzeroCells {
		return false, nil
	}
	estimate, err := j.estimateDepths()
	if err != nil || estimate.isUniform() || slices.ContainsFunc(estimate.depths, isInvalidDivisor) {
		return false, err
	}
	totals, err := j.subtractDominantGenes(estimate.totals, int(statistics.geneCount))
	if err != nil {
		return false, err
	}
	var logDepths, residuals []float64
	for sample, depth := range estimate.depths {
		logDepths = append(logDepths, log2(depth))
		residuals = append(residuals, log2(totals[sample]/depth))
	}
	// Integers are themselves evidence of counts, so they need the larger residual.
	maxResidual := computeMedianDeviation(logDepths)
	if statistics.isInteger() {
		maxResidual *= 2
	}
	return computeMedianDeviation(residuals) > maxResidual, nil
}

// hasDepthFactor reports whether non-integer values vary with sequencing depth,
// as tximport's scaled counts do. That requires a transcriptome whose totals
// exceed a million, which no subset of TPM or CPM does, and whose genes rise and
// fall with those totals. In FPKM the totals vary too, but with a few genes only.
func (j *job) hasDepthFactor() (bool, error) {
	const (
		maxPerMillionTotal = 1.02e6
		// These are median absolute deviations of the log2 totals. That of real FPKM is below wideSpread.
		minSpread, wideSpread = 0.03, 0.1
	)
	libraries, err := j.measureLibraries()
	if err != nil || libraries.expressedGeneCount < minTranscriptomeGenes {
		return false, err
	}
	var logTotals, residuals []float64
	for sample, coverage := range libraries.coverages {
		if coverage > 0 {
			logTotals = append(logTotals, log2(libraries.totals[sample]))
			residuals = append(residuals, log2(coverage/libraries.totals[sample]))
		}
	}
	if len(residuals) == 0 || floats.Max(libraries.totals) <= maxPerMillionTotal {
		return false, nil
	}
	spread := computeMedianDeviation(logTotals)
	unexplained := computeMedianDeviation(residuals)
	return spread > minSpread && unexplained < spread/2 || spread > wideSpread && unexplained < spread, nil
}

// computeMedianDeviation returns the median absolute deviation of values from their median.
func computeMedianDeviation(values []float64) float64 {
	median := computeMedian(values)
	deviations := make([]float64, len(values))
	for i, value := range values {
		deviations[i] = math.Abs(value - median)
	}
	return computeMedian(deviations)
}

// computeMedian returns the median of values, which is not empty and has no NaN.
func computeMedian(values []float64) float64 {
	return computeQuantile(slices.Sorted(slices.Values(values)), 0.5)
}

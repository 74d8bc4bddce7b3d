package preprocess

import (
	"math"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

func init() {
	register(Step{
		Name:        "vst",
		Group:       scaleGroup,
		Summary:     "DESeq2's variance-stabilising transformation",
		Description: "the variance-stabilising transformation of DESeq2",
		Citations:   []string{"anders", "love"},
		effects:     depthCorrection | logarithm,
		run:         (*job).stabilizeVariance,
	})
	register(Step{
		Name:        roundStep,
		Group:       scaleGroup,
		Summary:     "round to integers, which vst then accepts as counts",
		Description: "rounding to whole counts",
		effects:     rounding,
		run:         (*job).applyRounding,
	})
}

// roundStep lets scaled values pass as counts, as in the VST of TPM of Liesecke et al. (2018).
const roundStep = "round"

// dispersionModel is DESeq2's model of a count matrix, blind to any design (Love et al. 2014).
type dispersionModel struct {
	// sizeFactors has a value for each sample.
	sizeFactors []float64
	// means and dispersions hold each gene's mean normalised count and its
	// maximum-likelihood dispersion. Both are 0 for an excluded or all-zero gene.
	means, dispersions []float64
	// maxCount is the largest normalised count.
	maxCount float64
}

// stabilizeVariance is DESeq2's variance-stabilising transformation.
func (j *job) stabilizeVariance(argument) error {
	model, err := j.estimateDispersions()
	if err != nil {
		return err
	}
	transform, err := j.fitTransformation(model)
	if err != nil {
		return err
	}
	return j.rewriteRows(func(_, _ int, row []float64) {
		for sample, factor := range model.sizeFactors {
			row[sample] = transform(row[sample] / factor)
		}
	})
}

// fitTransformation returns the function that stabilises a normalised count. It
// uses the first dispersion trend that fits: parametric, local or constant.
func (j *job) fitTransformation(model dispersionModel) (func(count float64) float64, error) {
	if trend, ok := fitParametricTrend(model.means, model.dispersions); ok {
		return trend.stabilize, nil
	}
	if trend, ok := fitLocalTrend(model.means, model.dispersions); ok {
		var retainedMeans []float64
		for _, gene := range j.matrix.RetainedGenes() {
			retainedMeans = append(retainedMeans, model.means[gene])
		}
		if transform, ok := integrateTrend(trend.evaluate, model, retainedMeans); ok {
			j.logf("fits a local trend of dispersion with the mean, because the parametric trend does not fit")
			return transform, nil
		}
	}
	trend, ok := fitConstantTrend(model.dispersions)
	if !ok {
		return nil, j.errorf("finds no gene that varies more than Poisson noise, so the values are not raw counts; use log2 or asinh")
	}
	j.logf("has too few genes to fit a trend, so it uses the mean dispersion, %.3g, for every gene", trend.asymptote)
	return trend.stabilize, nil
}

// estimateDispersions rounds the counts to integers, and fits each gene's dispersion.
func (j *job) estimateDispersions() (model dispersionModel, err error) {
	earlier := findStepName(j.matrix.Steps, anyRescaling)
	if earlier != "" && j.matrix.Steps[len(j.matrix.Steps)-1] != roundStep {
		return model, j.errorf(
			"needs raw counts, but the matrix has been through %s; start from the counts, as vst corrects their depth itself",
			earlier,
		)
	}
	if len(j.matrix.Samples) < 2 {
		return model, j.errorf("needs at least 2 samples")
	}
	if err := j.requireCounts(true); err != nil {
		return model, err
	}
	roundedCount, err := j.roundValues()
	if err != nil {
		return model, err
	}
	if roundedCount > 0 {
		j.logf("rounded %d values to integer counts; that suits estimated counts, but not TPM or FPKM", roundedCount)
	}
	model.sizeFactors, _, err = j.computeFactors(sizeFactorMethod)
	if err != nil {
		return model, err
	}
	err = j.fitGenes(&model)
	return model, err
}

func (j *job) applyRounding(argument) error {
	_, err := j.roundValues()
	return err
}

// roundValues rounds each value to an integer, with halves to even, and returns the number that changed.
func (j *job) roundValues() (int64, error) {
	var total atomic.Int64
	err := j.rewriteRows(func(_, _ int, row []float64) {
		var changedCount int64
		for sample, value := range row {
			row[sample] = math.RoundToEven(value)
			if row[sample] != value {
				changedCount++
			}
		}
		total.Add(changedCount)
	})
	return total.Load(), err
}

// fitGenes sets the other fields of model from model.sizeFactors.
func (j *job) fitGenes(model *dispersionModel) error {
	model.means = make([]float64, len(j.matrix.Genes))
	model.dispersions = make([]float64, len(j.matrix.Genes))
	buffers := j.allocateWorkerBuffers(len(model.sizeFactors))
	maxCounts := make([]float64, j.Threads)
	meanInverseFactor := 1 / stat.HarmonicMean(model.sizeFactors, nil)
	err := j.forEachGene(func(worker, gene int, counts []float64) error {
		normalized := floats.DivTo(buffers[worker], counts, model.sizeFactors)
		mean, variance, _ := computeMoments(normalized)
		if mean == 0 {
			return nil
		}
		maxCounts[worker] = max(maxCounts[worker], floats.Max(normalized))

		// The search starts at the lower of DESeq2's two moment estimates.
		n := float64(len(counts))
		flooredMean := max(mean, 1)
		squares := (n-1)*variance + n*(mean-flooredMean)*(mean-flooredMean)
		roughEstimate := (squares - n*flooredMean) / (flooredMean * flooredMean * (n - 1))
		momentEstimate := (variance - mean*meanInverseFactor) / (mean * mean)

		likelihood := negativeBinomial{counts: counts, expected: buffers[worker]}
		for sample, factor := range model.sizeFactors {
			likelihood.expected[sample] = max(mean*factor, 0.5)
		}
		model.means[gene] = mean
		model.dispersions[gene] = likelihood.estimateDispersion(min(roughEstimate, momentEstimate))
		return nil
	})
	model.maxCount = floats.Max(maxCounts)
	return err
}

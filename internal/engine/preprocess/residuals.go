package preprocess

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/corank/corank/internal/numeric"
	"gonum.org/v1/gonum/floats"
)

const residualsStep = "poisson-residuals"

func init() {
	register(Step{
		Name:        residualsStep,
		Group:       scaleGroup,
		Summary:     "for UMI counts: (x − μ)/√μ, with μ proportional to depth",
		Description: "transformation to the Pearson residuals of a Poisson model whose mean is proportional to each sample's depth",
		effects:     depthCorrection | standardization,
		run:         (*job).applyResiduals,
	})
}

// HasResiduals reports whether steps include the one for Poisson residuals. The order of a gene's
// zeros is then that of the depths, so a measure that ranks values would correlate all sparse genes.
func HasResiduals(steps []string) bool { return slices.Contains(steps, residualsStep) }

func (j *job) applyResiduals(argument) error {
	if err := j.requireCounts(true); err != nil {
		return err
	}
	estimate, err := j.estimateDepths()
	if err != nil {
		return err
	}
	return j.convertToResiduals(estimate.depths)
}

// convertToResiduals replaces each count x by (x − s·p)/√(s·p), where s is its sample's element of
// depths and p is its gene's total over that of depths. That equals x/√(s·p) − √p·√s, so a sparse
// matrix stays sparse, with the Offsets √p and the Basis √s.
func (j *job) convertToResiduals(depths []float64) error {
	if err := j.checkDepths(depths); err != nil {
		return err
	}
	basis := make([]float64, len(depths))
	var totalDepth float64
	for sample, depth := range depths {
		basis[sample] = math.Sqrt(depth)
		totalDepth += depth
	}
	offsets := make([]float64, len(j.matrix.Genes))
	err := j.forEachGeneValues(func(_, gene int, counts []float64, _ int) {
		var total float64
		for _, count := range counts {
			total += count // In this order, zeros do not change the rounding.
		}
		offsets[gene] = math.Sqrt(total / totalDepth)
	})
	if err != nil {
		return err
	}
	scaleCount := func(gene int, sample int32, count float64) float64 {
		return count / float64(offsets[gene]*basis[sample])
	}
	if j.matrix.IsSparse() {
		err := j.rewriteNonZeros(scaleCount)
		j.matrix.Offsets = offsets
		j.matrix.Basis = basis
		return err
	}
	return j.rewriteRows(func(_, gene int, row []float64) {
		for sample, count := range row {
			if count != 0 {
				count = scaleCount(gene, int32(sample), count)
			}
			row[sample] = count - float64(offsets[gene]*basis[sample])
		}
	})
}

// minCellCount is the smallest number of samples that is taken for single cells.
const minCellCount = 50

// isUMICounts reports whether counts are in the regime of single cells, where sampling dominates the
// variance: among the genes that have a read, most values are 0, and most of the others are at most 2.
// It depends on the values alone, and is false if any is negative or missing.
func (j *job) isUMICounts() (bool, error) {
	if len(j.matrix.Samples) < minCellCount {
		return false, nil
	}
	defer j.includeFilteredGenes()()
	var cellCount, positiveCount, smallCount atomic.Int64
	var hasInvalidValue atomic.Bool
	err := j.forEachGeneValues(func(_, _ int, values []float64, _ int) {
		var positive, small int
		for _, value := range values {
			if !(value >= 0) {
				hasInvalidValue.Store(true)
			}
			positive += numeric.BoolToInt(value > 0)
			small += numeric.BoolToInt(value > 0 && value <= 2)
		}
		if positive > 0 {
			cellCount.Add(int64(len(j.matrix.Samples)))
			positiveCount.Add(int64(positive))
			smallCount.Add(int64(small))
		}
	})
	isMostlyZero := 2*positiveCount.Load() < cellCount.Load()
	return isMostlyZero && 2*smallCount.Load() > positiveCount.Load() && !hasInvalidValue.Load(), err
}

// prefersResiduals reports whether Poisson residuals, rather than division, should correct the depth of counts.
func (j *job) prefersResiduals() (bool, error) {
	if j.PreservesTies {
		return false, nil
	}
	return j.isUMICounts()
}

// shouldUseResiduals is prefersResiduals, unless a remaining step needs non-negative values. A matrix
// that is only filtered and stored does not get them either, because its measure is not known.
func (p *pipeline) shouldUseResiduals() (bool, error) {
	if findStepName(p.remaining, logarithm) != "" || p.purpose == forStorage && len(p.remaining) == 0 {
		return false, nil
	}
	return p.prefersResiduals()
}

// selectUMIRecipe returns the steps that Auto selects if the matrix, whose values are of scale, holds UMI counts, and otherwise "".
func (j *job) selectUMIRecipe(scale valueScale) (string, error) {
	if scale != countScale {
		return "", nil
	}
	if isUMI, err := j.isUMICounts(); !isUMI || err != nil {
		return "", err
	}
	if j.PreservesTies {
		return depthStep, nil
	}
	return residualsStep, nil
}

// runResiduals is the automatic depth correction of UMI counts.
func (p *pipeline) runResiduals(depths []float64) error {
	p.needsLogarithm = false
	p.Infof("the values are UMI counts whose depths differ %.3g-fold, so they become Poisson residuals (the step none turns this off)",
		floats.Max(depths)/floats.Min(depths))
	return p.recordStep(residualsStep, func() error { return p.convertToResiduals(depths) })
}

package preprocess

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// requireAtLeast returns an error for a value below limit, and for a missing value if
// rejectsMissing is set. requirement describes the valid values in that error.
func (j *job) requireAtLeast(limit float64, requirement string, rejectsMissing bool) error {
	if j.hasImplicitZeros() && limit <= 0 {
		// Only an invalid value needs the dense pass below, which locates it.
		invalid, err := j.selectGenesByValues(func(values []float64) bool { return len(values) > 0 && floats.Min(values) < limit })
		if len(invalid) == 0 || err != nil {
			return err
		}
	}
	return j.forEachGene(func(_, gene int, row []float64) error {
		for sample, value := range row {
			switch {
			case value >= limit:
			case value < limit:
				return j.errorf("needs %s, but gene %q is %v in sample %q; leave the step out if the values are already logarithms",
					requirement, j.matrix.Genes[gene], value, j.matrix.Samples[sample])
			case rejectsMissing:
				return j.errorf(
					"needs every cell, but gene %q has no value in sample %q; fill in the missing cells, or drop their genes or samples",
					j.matrix.Genes[gene],
					j.matrix.Samples[sample],
				)
			}
		}
		return nil
	})
}

// requireComplete returns an error for a missing value.
func (j *job) requireComplete() error { return j.requireAtLeast(math.Inf(-1), "", true) }

// requireCounts returns an error for logarithms and negative values, and for a missing value if
// rejectsMissing is set.
func (j *job) requireCounts(rejectsMissing bool) error {
	if earlier := findStepName(j.matrix.Steps, logarithm|standardization); earlier != "" {
		return j.errorf("needs counts, but the matrix has been through %s; apply %s first", earlier, j.stepName)
	}
	return j.requireAtLeast(0, "counts", rejectsMissing)
}

// computeLibrarySizes returns each sample's total. It returns the errors of requireCounts, and an
// error for an empty sample.
func (j *job) computeLibrarySizes(rejectsMissing bool) ([]float64, error) {
	if err := j.requireCounts(rejectsMissing); err != nil {
		return nil, err
	}
	totals, err := j.computeSampleTotals()
	if sample := slices.IndexFunc(totals, isInvalidDivisor); err == nil && sample >= 0 {
		err = j.errorf("cannot scale sample %q, which sums to %v; remove it, as the step shallow-samples does with empty ones",
			j.matrix.Samples[sample], totals[sample])
	}
	return totals, err
}

func isInvalidDivisor(value float64) bool { return !(value > 0 && isFinite(value)) }

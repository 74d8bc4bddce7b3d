package preprocess

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

func init() {
	register(Step{
		Name:        "low-count",
		Group:       geneFilterGroup,
		Summary:     "drop genes below that count in over 80% of samples",
		Description: "removal of genes with a count below $ in more than 80% of samples",
		Citations:   []string{"yu"},
		parameter:   newPositiveParameter("10"),
		effects:     geneFilter,
		run:         (*job).dropLowCountGenes,
	})
	register(Step{
		Name:        "low-variation",
		Group:       geneFilterGroup,
		Summary:     "drop genes whose sd / mean is below that",
		Description: "removal of genes with a coefficient of variation below $",
		Citations:   []string{"yu"},
		parameter:   newPositiveParameter("0.5"),
		effects:     geneFilter,
		run:         (*job).dropLowVariationGenes,
	})
	register(Step{
		Name:        "min-expression",
		Group:       geneFilterGroup,
		Summary:     "keep genes that reach X in N samples: 1, 3, 20%",
		Description: "removal of genes that do not reach $",
		parameter:   &parameter{placeholder: "X[:N]", parse: parseLevelAndSamples, describe: describeLevelAndSamples},
		effects:     geneFilter,
		run:         (*job).dropGenesBelowLevel,
	})
	register(Step{
		Name:        "expressed",
		Group:       geneFilterGroup,
		Summary:     "keep genes with half the average presence and level",
		Description: "removal of genes below half the average presence or level",
		Citations:   []string{"biagi"},
		effects:     geneFilter,
		run:         (*job).dropUnexpressedGenes,
	})
	register(Step{
		Name:        "top-variable",
		Group:       geneFilterGroup,
		Summary:     "keep the N genes of highest variance",
		Description: "restriction to the $ genes of highest variance",
		parameter:   &parameter{placeholder: "N", parse: parsePositiveInteger},
		effects:     geneFilter,
		run:         (*job).retainMostVariableGenes,
	})
	register(Step{
		Name:        "gene-list",
		Group:       geneFilterGroup,
		Summary:     "keep the genes of the gene list",
		Description: "restriction to a list of genes",
		effects:     geneFilter,
		inputs:      geneListInput,
		run:         (*job).retainListedGenes,
	})
}

// retainGenes excludes every gene that is not in retained, with reason, and logs their number.
func (j *job) retainGenes(retained []int32, reason string) error {
	before := j.matrix.RetainedGenes()
	if len(retained) == 0 {
		return j.errorf("would drop all %d genes (%s); loosen it, or leave it out", len(before), reason)
	}
	full := j.stepName + ": " + reason
	for _, gene := range before {
		j.matrix.ExclusionReasons[gene] = full
	}
	for _, gene := range retained {
		j.matrix.ExclusionReasons[gene] = ""
	}
	j.logf("dropped %d of %d genes: %s", len(before)-len(retained), len(before), reason)
	return nil
}

// retainMatchingGenes excludes, with reason, the genes whose rows do not satisfy predicate.
func (j *job) retainMatchingGenes(reason string, predicate func(row []float64) bool) error {
	retained, err := j.selectGenes(func(_ int, row []float64) bool { return predicate(row) })
	if err != nil {
		return err
	}
	return j.retainGenes(retained, reason)
}

// dropLowCountGenes drops genes whose count is below arg in more than 80% of the samples, as
// NetMiner does (Yu et al. 2018).
func (j *job) dropLowCountGenes(arg argument) error {
	if err := j.requireCounts(true); err != nil {
		return err
	}
	return j.retainMatchingGenes(fmt.Sprintf("below %v in more than 80%% of samples", arg.number), func(row []float64) bool {
		return 10*floats.Count(func(count float64) bool { return count < arg.number }, row) <= 8*len(row)
	})
}

// dropLowVariationGenes drops genes whose coefficient of variation is below arg, as NetMiner does
// (Yu et al. 2018).
func (j *job) dropLowVariationGenes(arg argument) error {
	if err := j.requireAtLeast(0, "values that are not negative", true); err != nil {
		return err
	}
	return j.retainMatchingGenes(fmt.Sprintf("sd / mean is below %v", arg.number), func(row []float64) bool {
		mean, variance, _ := computeMoments(row)
		return math.Sqrt(variance)/mean >= arg.number
	})
}

// dropGenesBelowLevel drops genes that reach arg.number in fewer samples than arg requires.
func (j *job) dropGenesBelowLevel(arg argument) error {
	minimum := int(arg.sampleCount)
	if arg.isPercentage {
		minimum = int(math.Ceil(arg.sampleCount * float64(len(j.matrix.Samples)) / 100))
	}
	reason := fmt.Sprintf("reaches %v in fewer than %d of %d samples", arg.number, minimum, len(j.matrix.Samples))
	return j.retainMatchingGenes(reason, func(row []float64) bool {
		return floats.Count(func(value float64) bool { return value >= arg.number }, row) >= minimum
	})
}

// dropUnexpressedGenes is CeTF's filter (Biagi et al. 2021), which rounds its averages to four decimals.
func (j *job) dropUnexpressedGenes(argument) error {
	if err := j.requireCounts(true); err != nil {
		return err
	}
	summarize := func(row []float64) (present, level float64) {
		for _, value := range row {
			level += value
			if value != 0 {
				present++
			}
		}
		return present, level / max(present, 1)
	}
	sums, err := j.sumOverGenes(2, func(sums []float64, _ int, row []float64) {
		present, level := summarize(row)
		sums[0], sums[1] = sums[0]+present, sums[1]+level
	})
	if err != nil {
		return err
	}
	half := func(sum float64) float64 {
		return math.RoundToEven(sum/float64(len(j.matrix.RetainedGenes()))*1e4) / 2e4
	}
	minPresentCount := half(sums[0])
	minLevel := half(sums[1])
	reason := fmt.Sprintf("above 0 in fewer than %v samples, or below %.4g on average in those", math.Ceil(minPresentCount), minLevel)
	return j.retainMatchingGenes(reason, func(row []float64) bool {
		present, level := summarize(row)
		return present >= minPresentCount && level >= minLevel
	})
}

// retainMostVariableGenes retains the arg genes of highest variance. Ties go to the lower ID.
func (j *job) retainMostVariableGenes(arg argument) error {
	variances := make([]float64, len(j.matrix.Genes))
	genes, err := j.selectGenes(func(gene int, row []float64) bool {
		_, variances[gene], _ = computeMoments(row)
		return true
	})
	if err != nil {
		return err
	}
	slices.SortFunc(genes, func(arg, b int32) int { return cmp.Or(cmp.Compare(variances[b], variances[arg]), cmp.Compare(arg, b)) })
	return j.retainGenes(genes[:min(len(genes), int(arg.number))], fmt.Sprintf("not among the %d most variable", int(arg.number)))
}

func (j *job) retainListedGenes(argument) error {
	listed, err := j.Listed(j.matrix.Genes)
	if err != nil {
		return err
	}
	isExcluded := func(gene int32) bool { return j.matrix.ExclusionReasons[gene] != "" }
	return j.retainGenes(slices.DeleteFunc(listed, isExcluded), "not in the list")
}

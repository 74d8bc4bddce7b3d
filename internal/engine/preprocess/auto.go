package preprocess

import (
	"slices"
	"strings"
)

func init() {
	register(Step{
		Name:    Auto,
		Group:   recommendedGroup,
		Summary: "choose steps from the values, ending in whiten and soft-clip",
		effects: depthCorrection | logarithm | standardization | whitening,
	})
}

// autoVersion identifies the recipes below. Increment it whenever they, or the choice among them, change.
const autoVersion = 2

// The recipes that Auto selects from. docs/auto.md says how their arguments were chosen.
const (
	countRecipe     = "log-counts=8,whiten=1,soft-clip=3"
	linearRecipe    = "log-counts=1,whiten=1,soft-clip=3"
	logarithmRecipe = "scale-genes,whiten=0.75,soft-clip=3"
	// Above wideSampleCount samples, only the leading components are shrunk, and the full strength is best.
	wideLogarithmRecipe = "scale-genes,whiten=1,soft-clip=3"
	wideSampleCount     = 2 * extraComponentCount
	// These two avoid log-counts, which would estimate depths from a subset of the genes.
	correctedCountRecipe = "log2=8,whiten=1,soft-clip=3"
	linearSubsetRecipe   = "log2,whiten=1,soft-clip=3"
)

// runAuto logs and runs the steps that suit the values. Those steps are recorded, and Auto is not.
func (j *job) runAuto() error {
	j.beginStep(Auto)
	if findStepName(j.matrix.Steps, whitening) != "" {
		j.logf("changes nothing, as the matrix has been through %s", strings.Join(j.matrix.Steps, ","))
		return nil
	}
	scale, err := j.detectScale()
	if err != nil {
		return err
	}
	recipe, reason := j.selectRecipe(scale)
	umiRecipe, err := j.selectUMIRecipe(scale)
	if err != nil {
		return err
	}
	if umiRecipe != "" {
		recipe = umiRecipe
		reason = "the values look like UMI counts"
	}
	hasEmptySamples, err := j.hasEmptySamples()
	if err != nil {
		return err
	}
	if hasEmptySamples {
		recipe = emptySamplesStep + "," + recipe
	}
	j.matrix.AutoVersion = autoVersion
	j.logf("chose %s, as %s", recipe, reason)
	return j.runSteps(strings.Split(recipe, ",")...)
}

// selectRecipe returns the steps for values of scale, and a clause that justifies them.
func (j *job) selectRecipe(scale valueScale) (recipe, reason string) {
	const countsReason, linearReason = "the values look like counts", "the values look linear, like TPM or intensities"
	isFiltered := findStepName(j.matrix.Steps, geneFilter) != ""
	logarithmStep := findStepName(j.matrix.Steps, logarithm|standardization)
	forLogarithms := logarithmRecipe
	if len(j.matrix.Samples) > wideSampleCount {
		forLogarithms = wideLogarithmRecipe
	}
	switch {
	case logarithmStep != "":
		return forLogarithms, "the matrix has been through " + logarithmStep
	case scale == signedLinearScale:
		return "asinh," + forLogarithms, "the values look linear, less a background"
	case scale == countScale && isFiltered:
		return depthStep + "," + correctedCountRecipe, countsReason
	case scale == countScale:
		return countRecipe, countsReason
	case scale == linearScale && slices.Contains(j.matrix.Steps, depthStep):
		return correctedCountRecipe, "the values are counts that were corrected for depth"
	case scale == linearScale && (isFiltered || len(j.matrix.Genes) < minTranscriptomeGenes):
		return linearSubsetRecipe, linearReason
	case scale == linearScale:
		return linearRecipe, linearReason
	}
	return forLogarithms, "the values look like logarithms"
}

// hasEmptySamples reports whether a sample has only zeros and missing values. It is
// false for signed values, because a sample of zeros is the reference of log ratios.
func (j *job) hasEmptySamples() (bool, error) {
	reasons, err := j.findEmptySamples()
	if err != nil || !slices.ContainsFunc(reasons, func(reason string) bool { return reason != "" }) {
		return false, err
	}
	statistics, err := j.computeValueStatistics()
	return statistics.negativeGenes == 0 && statistics.nonzeroCells > 0, err
}

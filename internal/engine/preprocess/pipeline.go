package preprocess

import (
	"slices"

	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/parallel"
	"gonum.org/v1/gonum/floats"
)

func init() {
	register(Step{
		Name:    None,
		Group:   scaleGroup,
		Summary: "add no automatic step, such as the depth correction",
	})
}

// purpose is what a normalised matrix is used for.
type purpose int

const (
	// forCorrelation requires values that are ready to be correlated.
	forCorrelation purpose = iota
	// forStorage leaves raw counts uncorrected if a later build can still correct them.
	forStorage
)

// pipeline runs a recipe's steps, and inserts the automatic steps unless the
// recipe has None. Raw counts get these, each only if it changes the matrix:
//
//   - failed-libraries and undetected-genes, after the leading filters;
//   - depth, before the first logarithm, standardisation or batch correction, or
//     else last, unless the recipe corrects depth itself;
//   - log2, before a batch correction;
//   - poisson-residuals instead of those two for UMI counts, unless the recipe has a logarithm.
//
// Automatic steps are recorded like any other, so the recorded steps followed
// by None reproduce the values.
type pipeline struct {
	*job
	purpose purpose
	// remaining holds the steps that have not started.
	remaining []string
	// isInspected is set once no further detection or quality filter is due.
	isInspected bool
	// needsDepth and needsLogarithm are set while raw counts await those corrections.
	needsDepth, needsLogarithm bool
}

// runRecipe runs j.Steps and the automatic steps for purpose.
func (j *job) runRecipe(purpose purpose) (err error) {
	defer parallel.Recover(&err)
	if _, err := parseSteps(j.Steps); err != nil {
		return err
	}
	if err := j.selectListedCells(); err != nil {
		return err
	}
	p := &pipeline{job: j, purpose: purpose, remaining: slices.Clone(j.Steps)}
	p.isInspected = p.hasRemaining(None)
	for len(p.remaining) > 0 {
		if err := p.runAutomaticSteps(); err != nil {
			return err
		}
		next := p.remaining[0]
		p.remaining = p.remaining[1:]
		if err := j.runSteps(next); err != nil {
			return err
		}
		p.needsDepth = p.needsDepth && !hasEffect(next, depthCorrection)
		p.needsLogarithm = p.needsLogarithm && !hasEffect(next, logarithm|standardization)
	}
	// A later build cannot estimate depths from a small selection of the genes.
	retainedCount := len(j.matrix.RetainedGenes())
	isSmallSelection := retainedCount < minTranscriptomeGenes && 2*retainedCount < len(j.matrix.Genes)
	if purpose == forStorage && (j.isRescaled || !isSmallSelection) {
		return nil
	}
	if err := p.inspect(true); err != nil {
		return err
	}
	return p.runDepthCorrection()
}

// runSteps runs and records exactly the steps in texts.
func (j *job) runSteps(texts ...string) error {
	calls, err := parseSteps(texts)
	if err != nil {
		return err
	}
	for _, call := range calls {
		switch {
		case call.Name == Auto:
			err = j.runAuto()
		case call.run != nil:
			err = j.recordStep(call.text, func() error { return call.run(j, call.argument) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// recordStep calls run as the step that text names, and appends it to the matrix's steps.
func (j *job) recordStep(text string, run func() error) error {
	defer j.arena.Free()
	j.beginStep(parseStepName(text))
	j.recordedText = text
	if requiresDense(text) {
		if err := j.densify(); err != nil {
			return err
		}
	}
	if hasEffect(text, depthCorrection|compositionCorrection) {
		defer j.includeUndetectedGenes()()
	}
	if err := run(); err != nil {
		return err
	}
	j.matrix.Steps = append(slices.Clip(j.matrix.Steps), j.recordedText)
	j.isRescaled = j.isRescaled || hasEffect(text, anyRescaling)
	return nil
}

func (p *pipeline) hasRemaining(name string) bool {
	return slices.ContainsFunc(p.remaining, func(text string) bool { return parseStepName(text) == name })
}

// runAutomaticSteps runs the automatic steps that must precede p.remaining[0].
func (p *pipeline) runAutomaticSteps() error {
	next := p.remaining[0]
	if !hasEffect(next, anyRescaling|rounding) {
		return nil
	}
	// A stored matrix that is defined by a named formula retains all its genes and samples.
	isNamedFormula := p.hasUpcomingEffect(depthCorrection|compositionCorrection) || !p.hasUpcomingEffect(anyRescaling)
	if err := p.inspect(p.purpose == forCorrelation || !isNamedFormula || p.hasRemaining(Auto)); err != nil {
		return err
	}
	if !hasEffect(next, logarithm|standardization|batchCorrection) {
		return nil
	}
	if !p.hasUpcomingEffect(depthCorrection) {
		if err := p.runDepthCorrection(); err != nil {
			return err
		}
	}
	if !hasEffect(next, batchCorrection) || !p.needsLogarithm {
		return nil
	}
	p.needsLogarithm = false
	text := log2Step
	if i := slices.IndexFunc(p.remaining, isPlainLogarithm); i >= 0 {
		text = p.remaining[i]
		p.remaining = slices.Delete(p.remaining, i, i+1)
	}
	p.Infof("%s runs before %s, because batch effects are additive only on a log scale", text, parseStepName(next))
	return p.runSteps(text)
}

func isPlainLogarithm(text string) bool { return registry[parseStepName(text)].effects == logarithm }

// hasUpcomingEffect reports whether a remaining step has any of effects, up to the first
// step that centres genes. Depth cannot be corrected after that step.
func (p *pipeline) hasUpcomingEffect(effects effect) bool {
	for i, text := range p.remaining {
		if parseStepName(text) == Auto && findStepName(p.remaining[:i], logarithm) != "" {
			break // Auto corrects no depth in logarithms.
		}
		if hasEffect(text, effects) {
			return true
		}
		if hasEffect(text, standardization|batchCorrection) {
			break
		}
	}
	return false
}

// inspect detects the scale of the values and the corrections that they need.
// If excludesLowQuality is set, it drops failed libraries and undetected genes.
// Only its first call has an effect.
func (p *pipeline) inspect(excludesLowQuality bool) error {
	if p.isInspected {
		return nil
	}
	p.isInspected = true
	p.beginStep("inspection")
	if err := p.checkBatchScales(); err != nil {
		return err
	}
	scale, err := p.detectScale()
	if err != nil {
		return err
	}
	isCounts := scale == countScale
	if isCounts && !p.canEstimateDepths() {
		if !p.hasUpcomingEffect(depthCorrection) {
			p.Infof("the values may be counts, but the matrix is too small to show their depths; the step %s corrects them", depthStep)
		}
		return nil
	}
	p.needsDepth = isCounts
	p.needsLogarithm = isCounts && !p.hasUpcomingEffect(depthCorrection) ||
		(isCounts || scale == linearScale) && p.hasRemaining(Auto)
	if p.purpose == forStorage && isCounts && p.hasUpcomingEffect(compositionCorrection) && !p.hasRemaining(Auto) {
		p.Warnf("ctf retains the differences in depth, which correlate all genes; use tmm or depth for a network")
		p.needsDepth = false
	}
	wasCounts := findStepName(p.matrix.Steps, depthCorrection) != ""
	switch {
	case isCounts:
		return p.checkCountQuality(excludesLowQuality)
	case scale == linearScale && excludesLowQuality && (p.hasRemaining(Auto) || wasCounts):
		return p.excludeUndetectedGenes(0, undetectedGenesStep+"=0")
	}
	return nil
}

// canEstimateDepths reports whether the matrix is large enough for an automatic depth correction.
// Dividing by an estimate from n genes biases each correlation by about −1/n. A table of a few
// dozen integers is no evidence of sequencing, unless its file declares counts.
func (p *pipeline) canEstimateDepths() bool {
	const minGeneCount, minCellCount = 5, 200
	geneCount := len(p.matrix.Genes)
	hasEvidence := p.matrix.Unit == matrixspec.UnitCounts || geneCount*len(p.matrix.Samples) >= minCellCount
	return geneCount >= minRobustGenes || geneCount >= minGeneCount && hasEvidence
}

// checkCountQuality drops failed libraries and undetected genes if excludes is
// set, and otherwise warns of failed libraries.
func (p *pipeline) checkCountQuality(excludes bool) error {
	reasons, err := p.findFailedLibraries()
	if err != nil {
		return err
	}
	var failed []string
	for sample, reason := range reasons {
		if reason != "" {
			failed = append(failed, p.matrix.Samples[sample])
		}
	}
	switch {
	case !excludes && len(failed) > 0:
		p.Warnf("these libraries have failed: %s; start with the step %s to drop them", formatNameList(failed), failedLibrariesStep)
		return nil
	case !excludes:
		return nil
	case len(failed) > 0:
		if err := p.recordStep(failedLibrariesStep, func() error { return p.dropSamples(reasons) }); err != nil {
			return err
		}
	}
	return p.excludeUndetectedGenes(defaultMinReads, undetectedGenesStep)
}

// excludeUndetectedGenes runs the step text, whose argument is minReads, if it would change the network.
func (p *pipeline) excludeUndetectedGenes(minReads float64, text string) error {
	if found, err := p.hasUndetectedGenes(minReads); !found || err != nil {
		return err
	}
	return p.runSteps(text)
}

// runDepthCorrection runs the step depth if it is due and the depths differ.
func (p *pipeline) runDepthCorrection() error {
	if !p.needsDepth {
		return nil
	}
	p.needsDepth = false
	defer p.arena.Free()
	p.beginStep(depthStep)
	estimate, err := p.estimateDepths()
	if err != nil {
		return err
	}
	if estimate.isUniform() {
		p.Infof("the samples have equal depths, so depth is not corrected")
		return nil
	}
	usesResiduals, err := p.shouldUseResiduals()
	if err != nil {
		return err
	}
	if usesResiduals {
		return p.runResiduals(estimate.depths)
	}
	p.Infof(
		"the values are raw counts whose depths differ %.3g-fold, so each sample is divided by its depth (the step none turns this off)",
		floats.Max(estimate.depths)/floats.Min(estimate.depths),
	)
	if len(p.matrix.Genes) < minTranscriptomeGenes {
		p.Warnf("the depths are estimated from only %d genes, so a signal that most of them share is removed too", len(p.matrix.Genes))
	}
	return p.recordStep(depthStep, func() error { return p.divideByDepths(estimate.depths) })
}

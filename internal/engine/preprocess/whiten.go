package preprocess

import (
	"math"
	"slices"

	"github.com/corank/corank/internal/linalg"
)

func init() {
	register(Step{
		Name:        whitenStep,
		Group:       componentGroup,
		Summary:     "shrink the leading components, with a strength up to 1",
		Description: "shrinkage of the leading principal components, with strength $",
		parameter:   newRangeParameter("0.5", math.SmallestNonzeroFloat64, 1, "a strength above 0 and up to 1"),
		effects:     standardization | whitening,
		run:         (*job).whitenComponents,
	})
	register(Step{
		Name:        removePCsStep,
		Group:       componentGroup,
		Summary:     "remove that number of leading components",
		Description: "removal of the leading principal components ($)",
		parameter:   &parameter{defaultValue: "1", parse: parsePositiveInteger},
		effects:     standardization | whitening,
		run:         (*job).removeComponents,
	})
}

// The steps that change the weight of the principal components.
const (
	whitenStep    = "whiten"
	removePCsStep = "remove-pcs"
)

// Whitened reports whether steps, as given or recorded, shrink or remove principal components.
// Auto does. A correlation of such values is not Pearson's r of the expression, and has no
// p-value.
func Whitened(steps []string) bool { return slices.ContainsFunc(steps, isWhiteningStep) }

func isWhiteningStep(step string) bool {
	return hasEffect(step, whitening)
}

// whitenComponents shrinks each leading component by (λ + ridge)^(−strength/2), relative to the last of them.
func (j *job) whitenComponents(arg argument) error {
	const rounds = 4 // Only the last components, which are shrunk least, have not converged by then.
	p, err := j.findComponents(linalg.Subspace{Count: extraComponentCount, MaxIterations: rounds})
	if err != nil || len(p.Values) == 0 {
		return err
	}
	ridge := computeRidge(len(p.genes), len(j.matrix.Samples))
	floor := p.Values[len(p.Values)-1] + ridge
	fractions := make([]float64, len(p.Values))
	for i, fraction := range p.Values {
		fractions[i] = 1 - computePower(floor/(fraction+ridge), arg.number/2)
	}
	return p.subtractComponents(fractions)
}

// computeRidge returns the fraction of the variance below which whitening tapers off: a fifth of
// that of the mean component. The number of components is capped, because equalising more of them
// than the genes can resolve, or than real studies have, amplifies noise.
func computeRidge(genes, samples int) float64 {
	const genesPerComponent, maxComponents = 40, 100
	return 0.2 / min(float64(samples-1), float64(genes)/genesPerComponent, maxComponents)
}

// computePower returns x^p for p from 0 to 1. Square roots have the same bits on every processor, which math.Pow has not.
func computePower(x, p float64) float64 {
	result := 1.0
	for range 53 {
		if p >= 1 {
			result, p = result*x, p-1
		}
		x, p = math.Sqrt(x), p+p
	}
	return result
}

// maxRemovedComponents bounds the argument of remove-pcs, whose time is cubic in it.
const maxRemovedComponents = 500

// removeComponents subtracts the first arg principal components.
func (j *job) removeComponents(arg argument) error {
	const rounds = 100
	count := int(arg.number)
	if maximum := min(maxRemovedComponents, len(j.matrix.Samples)-minSampleCount); count > maximum {
		return j.errorf("can remove at most %d components from %d samples, not %d; remove fewer, or use whiten",
			max(0, maximum), len(j.matrix.Samples), count)
	}
	p, err := j.findComponents(linalg.Subspace{Count: count + extraComponentCount, MaxIterations: rounds, ConvergeCount: count})
	if err != nil {
		return err
	}
	if count >= len(p.Values) {
		return j.errorf("would leave nothing, as the genes vary along only %d components; remove fewer, or take logarithms first",
			len(p.Values))
	}
	var removed float64
	for _, fraction := range p.Values[:count] {
		removed += fraction
	}
	j.logf("took away %.3g%% of the variance", 100*removed)
	if !p.Converged {
		j.logf("cannot tell component %d from the next ones exactly, as they are nearly equal; they are probably noise", count)
	}
	return p.subtractComponents(slices.Repeat([]float64{1}, count))
}

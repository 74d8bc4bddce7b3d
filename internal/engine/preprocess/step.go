package preprocess

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Step describes one normalisation step. Each step registers itself in the file that implements it.
type Step struct {
	// Name identifies the step in a Recipe.
	Name string
	// Group is the section title under which help lists the step.
	Group string
	// Usage is Name with the syntax of its argument, such as "uq[=75]".
	Usage string
	// Summary is one line of help.
	Summary string
	// Description is a noun phrase for a methods section. "$" stands for the argument.
	Description string
	// Citations holds the bibliography keys of the papers that define the step.
	Citations []string

	parameter *parameter // nil if the step takes no argument
	effects   effect
	inputs    inputKind
	run       func(*job, argument) error // nil for None and Auto, which pipeline interprets
}

// effect is a set of changes that a step makes. It decides which steps may
// follow it, and where the automatic steps go. A sample filter has no effect.
type effect uint

const (
	geneFilter effect = 1 << iota
	rounding
	// compositionCorrection rescales samples, but retains their differences in depth.
	compositionCorrection
	depthCorrection
	logarithm
	// standardization centres each gene across the samples.
	standardization
	batchCorrection
	// whitening changes the weights of the principal components.
	whitening

	anyRescaling = compositionCorrection | depthCorrection | logarithm | standardization | batchCorrection
)

// inputKind is a set of the fields of Recipe that a step reads.
type inputKind uint

const (
	lengthsInput inputKind = 1 << iota
	batchInput
	conditionsInput
	geneListInput
	// sheetInput is Recipe.Samples, for other uses than Batch and Where.
	sheetInput
)

const (
	recommendedGroup  = "Recommended"
	scaleGroup        = "Scales"
	batchGroup        = "Batch corrections"
	componentGroup    = "Principal components"
	geneFilterGroup   = "Gene filters"
	sampleFilterGroup = "Sample filters"
	aggregationGroup  = "Sums of cells"
)

var groupOrder = []string{recommendedGroup, scaleGroup, batchGroup, componentGroup, geneFilterGroup, sampleFilterGroup, aggregationGroup}

// registry maps each step's name to its declaration.
var registry = map[string]Step{}

// register adds step to the registry, and derives its Usage.
func register(step Step) {
	switch {
	case step.parameter == nil:
		step.Usage = step.Name
	case step.parameter.defaultValue == "":
		step.Usage = step.Name + "=" + step.parameter.placeholder
	default:
		step.Usage = step.Name + "[=" + step.parameter.defaultValue + "]"
	}
	registry[step.Name] = step
}

// Steps returns every step, ordered by group and then by name.
func Steps() []Step {
	return slices.SortedFunc(maps.Values(registry), func(a, b Step) int {
		return cmp.Or(slices.Index(groupOrder, a.Group)-slices.Index(groupOrder, b.Group), cmp.Compare(a.Name, b.Name))
	})
}

// ParseStep returns the step that text names, as a recipe gives it or a matrix
// records it, such as "top-variable=5000". Its Description contains the argument.
func ParseStep(text string) (Step, error) {
	name, argumentText, _ := strings.Cut(strings.TrimSpace(text), "=")
	step, found := registry[name]
	if !found {
		return step, fmt.Errorf("%q is not a normalisation step; 'corank help normalize' lists them", name)
	}
	if step.parameter != nil {
		argumentText = cmp.Or(argumentText, step.parameter.defaultValue)
		if step.parameter.describe != nil {
			argumentText = step.parameter.describe(argumentText)
		}
	}
	step.Description = strings.ReplaceAll(step.Description, "$", argumentText)
	return step, nil
}

// parseStepName returns text without its argument.
func parseStepName(text string) string {
	name, _, _ := strings.Cut(strings.TrimSpace(text), "=")
	return name
}

// hasEffect reports whether the step that text names has any of effects.
func hasEffect(text string, effects effect) bool {
	return registry[parseStepName(text)].effects&effects != 0
}

// findStepName returns the name of the first of steps that has any of effects, or "".
func findStepName(steps []string, effects effect) string {
	for _, text := range steps {
		if hasEffect(text, effects) {
			return parseStepName(text)
		}
	}
	return ""
}

// stepCall is a step with its argument.
type stepCall struct {
	Step
	text     string // as the matrix will record it
	argument argument
}

// parseSteps resolves the names in texts, and validates their arguments.
func parseSteps(texts []string) ([]stepCall, error) {
	var calls []stepCall
	for _, text := range texts {
		step, err := ParseStep(text)
		if err != nil {
			return nil, err
		}
		call := stepCall{Step: step, text: strings.TrimSpace(text)}
		_, argumentText, hasArgument := strings.Cut(call.text, "=")
		switch {
		case step.parameter == nil && hasArgument:
			err = errors.New("no argument")
		case hasArgument:
			call.argument, err = step.parameter.parse(argumentText)
		case step.parameter != nil:
			call.argument, err = step.parameter.parse(step.parameter.defaultValue)
		}
		if err != nil {
			return nil, fmt.Errorf("the step %s takes %w, but was given as %q", step.Usage, err, call.text)
		}
		calls = append(calls, call)
	}
	return calls, nil
}

// IsScale reports whether text is a step that only rescales the values, with a valid argument.
func IsScale(text string) bool {
	calls, err := parseSteps([]string{text})
	return err == nil && calls[0].text == text && calls[0].Group == scaleGroup && calls[0].effects&anyRescaling != 0
}

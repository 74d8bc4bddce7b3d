package preprocess

import (
	"slices"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/option"
)

const (
	// None is the step that turns off the automatic steps of Recipe.Apply and Run.
	None = "none"
	// Auto is the step that selects the recommended steps from the values, and records those.
	Auto = "auto"
)

// Recipe is normalize.Recipe, which documents the fields, with the methods that corank itself
// uses. Each type converts to the other.
type Recipe struct {
	Steps   []string
	Lengths *annotation.Sheet
	Samples *annotation.Sheet
	Batch   string
	Where   map[string][]string
	Listed  func(geneIDs []string) ([]int32, error)
}

// Check returns an error if a step is invalid or lacks an input, or if no step reads one of the inputs.
func (r Recipe) Check() error {
	if _, err := parseSteps(r.Steps); err != nil {
		return err
	}
	switch {
	case r.readsInput(conditionsInput) && len(r.Where) == 0:
		return option.Errorf("the step select-samples needs {Where COLUMN=VALUE}")
	case r.readsInput(geneListInput) && r.Listed == nil:
		return option.Errorf("the step gene-list needs {Listed FILE}")
	case r.Samples == nil && slices.Contains(r.Steps, listedSamplesStep):
		return option.Errorf("the step listed-samples needs {Samples FILE}")
	}
	return r.CheckUsed()
}

// CheckUsed returns an error if r has an input that none of its steps reads.
func (r Recipe) CheckUsed() error {
	switch used := r.With(r.Steps); {
	case r.Lengths != used.Lengths:
		return option.Errorf("{Lengths} has no effect without the step fpkm or tpm")
	case r.Batch != used.Batch:
		return option.Errorf("{Batch} has no effect without the step center-batches, combat or metacells")
	case len(r.Where) != len(used.Where):
		return option.Errorf("{Where} has no effect without the step select-samples")
	case r.Listed != nil && used.Listed == nil:
		return option.Errorf("{Listed} has no effect without the step gene-list")
	case r.Samples != used.Samples:
		return option.Errorf(
			"{Samples} has no effect without {Batch COLUMN} or {Where COLUMN=VALUE}; the step listed-samples retains the samples that it lists",
		)
	}
	return nil
}

// With returns a recipe of steps, with only those inputs of r that steps read.
func (r Recipe) With(steps []string) Recipe {
	r.Steps = steps
	if !r.readsInput(lengthsInput) {
		r.Lengths = nil
	}
	if !r.readsInput(batchInput) {
		r.Batch = ""
	}
	if !r.readsInput(conditionsInput) {
		r.Where = nil
	}
	if !r.readsInput(geneListInput) {
		r.Listed = nil
	}
	if !r.UsesSampleColumns() {
		r.Samples = nil
	}
	return r
}

// Replay returns the recipe that repeats a build, given the steps that the build recorded. Those
// include its automatic steps, so the recipe adds none. If r has steps, they must name the
// recorded ones for that; otherwise r is returned. ok is false if r has no steps and the recorded
// ones need other inputs.
func (r Recipe) Replay(recorded []string) (replayed Recipe, ok bool) {
	replayed = r
	// WithSampleSheet may have added the only step.
	isOnlySelection := slices.Equal(r.Steps, []string{listedSamplesStep}) && slices.Contains(recorded, listedSamplesStep)
	if len(r.Steps) == 0 || isOnlySelection {
		replayed.Steps = append(slices.Clone(recorded), None)
		if replayed.Check() != nil {
			return r, false
		}
	} else if slices.EqualFunc(r.Steps, recorded, func(a, b string) bool { return parseStepName(a) == parseStepName(b) }) {
		replayed.Steps = append(slices.Clone(r.Steps), None)
	}
	return replayed, true
}

// UsesSampleColumns reports whether r reads Samples, or else the matrix's own sample table.
func (r Recipe) UsesSampleColumns() bool {
	return r.Batch != "" || len(r.Where) > 0 || r.readsInput(sheetInput)
}

// UsesLengths reports whether a step needs the genes' lengths.
func (r Recipe) UsesLengths() bool { return r.readsInput(lengthsInput) }

func (r Recipe) readsInput(input inputKind) bool {
	return slices.ContainsFunc(r.Steps, func(text string) bool { return registry[parseStepName(text)].inputs&input != 0 })
}

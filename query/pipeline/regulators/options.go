package regulators

import (
	"cmp"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
)

// The thresholds of CeTF.
const (
	defaultZ      = 2.57
	defaultMinRIF = 1.96
)

const defaultPermutations = 200

// The stages of an analysis, in order.
const (
	targetsStage  = "targets"
	rifStage      = "rif"
	networksStage = "networks"
)

// Options configures Analyze.
type Options struct {
	// Samples has each sample's condition in the column Condition. Contrast names the conditions A and B.
	// The default of Samples is the matrix's own sample table.
	Samples   *annotation.Sheet
	Condition string
	Contrast  [2]string
	// Normalize is applied to the samples of A and B. Unless it has the step none,
	// values that are still raw counts then get the steps cpm, expressed and log2.
	// Other linear values get expressed and log2, unless a step has scaled them.
	Normalize normalize.Recipe

	// Targets lists the differentially expressed genes. If it is nil, they are those
	// whose difference of means has a z-score beyond ±Z. The default Z is 2.57.
	Targets *query.Guides
	Z       float64
	// Regulators is required after the stage "targets".
	Regulators *query.Guides
	// ExcludeRegulators removes the regulators from the targets.
	ExcludeRegulators bool
	// MinRIF is the magnitude that a key regulator exceeds in either impact factor. The default is 1.96.
	MinRIF float64
	// Permutations is the number of permutations of the conditions, drawn from Seed, that test
	// the impact factors. The default is 200.
	Permutations int
	Seed         uint64
	// Tolerance is PCIT's rule, as in engine.Options.
	Tolerance string
	// StopAfter is the last stage: "targets", "rif" or, by default, "networks".
	StopAfter string

	resource.Limits
	event.Listener
}

var errNoConditions = option.Errorf("give a sample sheet with {Samples}, and name its column of conditions with {Condition}")

// Check returns an error if the options cannot apply to any matrix.
func (o Options) Check() error {
	lastStage := cmp.Or(o.StopAfter, networksStage)
	if err := option.CheckChoice("StopAfter", lastStage, targetsStage, rifStage, networksStage); err != nil {
		return err
	}
	switch {
	case o.Condition == "":
		return errNoConditions
	case o.Contrast[0] == "" || o.Contrast[1] == "" || o.Contrast[0] == o.Contrast[1]:
		return option.Errorf("{Contrast} needs two different conditions, such as untreated,treated")
	case o.Regulators == nil && (lastStage != targetsStage || o.ExcludeRegulators):
		return option.Errorf("list the regulators with {Regulators FILE}")
	case !(o.Z >= 0 && o.MinRIF >= 0):
		return option.Errorf("{Z} and {MinRIF} must be positive, got %v and %v", o.Z, o.MinRIF)
	case o.Permutations < 0:
		return option.Errorf("{Permutations} must be positive, got %d", o.Permutations)
	case o.Targets != nil && o.Z != 0:
		return option.Errorf("{Z} and {Targets} both choose the targets; give one of them")
	case o.Normalize.Where[o.Condition] != nil:
		return option.Errorf("{Contrast} chooses among the conditions, so leave their column out of {Where}")
	}
	return cmp.Or(engine.Options{Measure: engine.PCIT, Tolerance: o.Tolerance}.Check(),
		preprocess.Recipe(o.buildRecipe(false)).Check())
}

// buildRecipe returns o.Normalize, starting with the selection of samples.
// hasOtherConditions reports whether the matrix has samples outside o.Contrast.
func (o Options) buildRecipe(hasOtherConditions bool) normalize.Recipe {
	recipe := o.Normalize
	recipe.Samples = o.Samples
	if hasOtherConditions {
		return normalize.Recipe(preprocess.Recipe(recipe).SelectSamples(o.Condition, o.Contrast[:]))
	}
	return normalize.Recipe(preprocess.Recipe(recipe).SelectSamples(o.Condition, nil))
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/query"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// inputFlags holds the flags that read, normalise and join matrices.
type inputFlags struct {
	command        *cobra.Command
	getReadOptions func() (matrix.Options, error)
	openFiles      func(paths ...string) (*matrix.Reader, error)
	recipe         *recipeFlags
	// readIDMap is nil unless the command can join studies.
	readIDMap func(views ...*query.View) (map[string]string, error)
}

// addInputFlags adds the flags of addMatrixFlags and addRecipeFlags to command.
func (a *app) addInputFlags(command *cobra.Command) *inputFlags {
	f := &inputFlags{command: command, getReadOptions: a.addReadFlags(command)}
	f.openFiles = a.newMatrixOpener(command, f.getReadOptions)
	f.recipe = a.addRecipeFlags(command, "normalize", normalizeFlagHelp)
	return f
}

// addStudyFlags is addInputFlags for a command that can join studies.
func (a *app) addStudyFlags(command *cobra.Command) *inputFlags {
	f := a.addInputFlags(command)
	f.readIDMap = a.addIDMapFlag(command)
	return f
}

// readJoinOptions reads the files of the flags. --samples goes to the recipe only if a step reads it.
func (f *inputFlags) readJoinOptions(ctx context.Context) (options engine.JoinOptions, err error) {
	options.Read, err = f.getReadOptions()
	if err != nil {
		return options, err
	}
	options.Limits = options.Read.Limits
	options.Listener = options.Read.Listener
	options.Normalize, err = f.recipe.readFiles(ctx)
	if err != nil {
		return options, err
	}
	options.Samples = options.Normalize.Samples
	if !preprocess.Recipe(options.Normalize).UsesSampleColumns() {
		options.Normalize.Samples = nil
	}
	options.IDMap, err = f.readIDMap()
	return options, err
}

// jointBuildFlags holds the flags of build that apply only to several studies.
type jointBuildFlags struct {
	*inputFlags
	within string
}

// addJointBuildFlags adds --within to command, which must have the flags of inputs and --weights.
func addJointBuildFlags(command *cobra.Command, inputs *inputFlags) *jointBuildFlags {
	f := &jointBuildFlags{inputFlags: inputs}
	flags := command.Flags()
	flags.StringVar(&f.within, "within", "",
		"treat each group of this `COLUMN` of --samples, or of the matrix's sample table, as a study; batch selects the imported files")
	flags.Lookup("weights").Usage += "; for several studies, their weights instead: 2,1 or NAME=2,NAME=1 or equal (default: estimated)"
	bindField(flags, "weights", "StudyWeights")
	return f
}

// isJoint reports whether a build of the matrices at paths joins studies.
func (f *jointBuildFlags) isJoint(paths []string) bool { return len(paths) > 1 || f.within != "" }

// readOptions returns the options of the join, without those of the measure. It consumes
// --weights, whose value is then neither a parameter of the measure nor an input path.
func (f *jointBuildFlags) readOptions(ctx context.Context) (engine.JoinOptions, error) {
	options, err := f.readJoinOptions(ctx)
	if err != nil {
		return options, err
	}
	options.Within = f.within
	if f.within == "" && options.Samples != options.Normalize.Samples {
		return options, asUsageError(errors.New("--samples has no effect without --within, --batch or --where"))
	}
	if weights := f.command.Flags().Lookup("weights"); weights.Changed {
		options.StudyWeights = strings.Split(weights.Value.String(), ",")
		weights.Changed = false
		return options, weights.Value.Set("")
	}
	return options, nil
}

// resolveJoint completes f for a joint build.
func (f *buildFlags) resolveJoint(ctx context.Context, resolveMeasure func() error) error {
	options, err := f.joint.readOptions(ctx)
	if err != nil {
		return err
	}
	if err := resolveMeasure(); err != nil {
		return err
	}
	f.Normalize = options.Normalize
	f.Limits = options.Limits
	options.Options = f.Options
	f.openMatrix = func(paths ...string) (*matrix.Reader, error) {
		reader, err := engine.Join(ctx, paths, options)
		if err == nil {
			f.joint.recipe.labelSources.addMatrix(ctx, reader)
		}
		return reader, err
	}
	return asUsageError(options.Check())
}

// evidenceFlags holds the flags that add each study's correlation to a table of pairs.
type evidenceFlags struct {
	*inputFlags
	paths []string
}

const evidenceHelp = `
With --matrix, a joint network gains a column for each study:
  r_NAME            their correlation in that study, after its normalisation`

// addEvidenceFlags adds --matrix to command.
func addEvidenceFlags(command *cobra.Command, inputs *inputFlags) *evidenceFlags {
	f := &evidenceFlags{inputFlags: inputs}
	command.Flags().StringArrayVar(&f.paths, "matrix", nil,
		"add each study's correlation to a joint network's pairs; repeat for each `MATRIX` of its build")
	markInputs(command, "matrix")
	return f
}

// addTo returns pairs, a table of view, with the studies' correlations if --matrix is set.
func (f *evidenceFlags) addTo(ctx context.Context, view *query.View, pairs table.Batches) table.Batches {
	if f == nil || len(f.paths) == 0 {
		return pairs
	}
	options, err := f.readJoinOptions(ctx)
	if err != nil {
		return func(yield func(table.Batch, error) bool) { yield(nil, err) }
	}
	return inspect.AddEvidence(ctx, view, pairs, f.paths, options)
}

// rejectUnusedFlags returns an error if one of inputs is set without --matrix.
func (f *evidenceFlags) rejectUnusedFlags(inputs *pflag.FlagSet) error {
	if name := findChangedFlag(inputs, ""); name != "" && len(f.paths) == 0 {
		return asUsageError(fmt.Errorf("--%s requires --matrix", name))
	}
	return nil
}

package cli

import (
	"context"
	"fmt"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/query"
	"github.com/spf13/cobra"
)

// expressionFlags specifies how a command that works on expression profiles reads and normalises its matrix.
type expressionFlags struct {
	*recipeFlags
	out        *output
	openMatrix func(paths ...string) (*matrix.Reader, error)
	options    engine.Options
}

// addExpressionFlags adds the matrix and normalisation flags to command, whose result goes to destination.
func (a *app) addExpressionFlags(command *cobra.Command, destination *output) *expressionFlags {
	f := &expressionFlags{out: destination, openMatrix: a.addMatrixFlags(command)}
	f.recipeFlags = a.addRecipeFlags(
		command,
		"normalize",
		"first apply these `STEPS` of 'corank normalize', or none (default: as in 'corank build')",
	)
	addOverlapFlag(command, &f.options.MinOverlap)
	return f
}

// open opens the matrix at path, and returns it with the engine's options.
func (f *expressionFlags) open(ctx context.Context, path string) (reader *matrix.Reader, options engine.Options, err error) {
	if isNetwork(path) {
		return nil, options, fmt.Errorf(
			"%s is a directory, but this needs an expression matrix; use the file that the network was built from",
			path,
		)
	}
	options = f.options
	options.Listener = f.listener()
	options.Limits = f.limits
	if !f.out.isStdout() {
		options.Limits = f.limits.WithDefaults(disk.GetParentDirectory(f.out.path))
	}
	reader, options.Normalize, err = f.openWithRecipe(ctx, func() (*matrix.Reader, error) { return f.openMatrix(path) })
	return reader, options, err
}

// openInput is open for package cluster. If view is not nil, the matrix is that of its network, and by
// default is normalised as in its build. If needsSamples is true, the result has the sheet of --samples.
func (f *expressionFlags) openInput(
	ctx context.Context,
	path string,
	view *query.View,
	needsSamples bool,
) (input clustering.Input, err error) {
	if view != nil && view.Parameters["probe_map_digest"] != nil {
		return input, fmt.Errorf("%s was built with --probe-map, so its genes are not the rows of a matrix; omit --matrix", view.Path)
	}
	input.View = view
	f.readsSampleSheet = needsSamples
	input.Matrix, input.Engine, err = f.open(ctx, path)
	if needsSamples {
		input.Samples = f.sampleSheet
	}
	if err != nil || view == nil || view.Input == nil {
		return input, err
	}
	input.Engine.Normalize = replayRecipe(input.Engine.Normalize, input.Matrix, view.Input)
	if minOverlap, isRecorded := view.Parameters["min_overlap"].(float64); isRecorded && input.Engine.MinOverlap == 0 {
		input.Engine.MinOverlap = minOverlap
	}
	return input, nil
}

// replayRecipe returns provided if it has steps. Otherwise it returns the steps that a build
// applied to the matrix of reader, as recorded in built, if they require no further files.
func replayRecipe(provided normalize.Recipe, reader *matrix.Reader, built *network.Input) normalize.Recipe {
	replayed, _ := preprocess.Recipe(provided).Replay(built.Steps[min(len(reader.Steps), len(built.Steps)):])
	return normalize.Recipe(replayed)
}

// Package normalize filters the genes and samples of a matrix, and puts its values on a comparable
// scale. docs/normalize.md defines each step.
//
// Results do not depend on the thread count, the memory limit or the order of the input's rows. A
// step that does not suit the values returns an error, and never produces a NaN.
package normalize

import (
	"context"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/resource"
)

const (
	// None is the step that turns off the automatic steps of a build, or of Run.
	None = preprocess.None
	// Auto is the step that selects the recommended steps from the values, and records those.
	Auto = preprocess.Auto
)

// Recipe is a sequence of steps, and the inputs that they read.
type Recipe struct {
	// Steps are names from docs/normalize.md. Some take an argument, as in "top-variable=5000".
	Steps []string
	// Lengths has a row for each gene. If it is nil, the matrix's own lengths are used.
	Lengths *annotation.Sheet
	// Samples has a row for each sample. The default is the matrix's own sample table.
	Samples *annotation.Sheet
	// Batch names the column of Samples that holds the batches. If it is empty, the matrix's own batches are used.
	Batch string
	// Where maps columns of Samples to the values that select-samples retains.
	Where map[string][]string
	// Listed returns the genes that gene-list retains, as indexes into the matrix's sorted geneIDs.
	Listed func(geneIDs []string) ([]int32, error)
}

// Options configures Run. Its zero value selects the defaults.
type Options struct {
	resource.Limits
	event.Listener
}

// Run reads and closes reader, and applies recipe. It returns a reader of the retained genes, in
// the input's order, for matrix.Write or engine.BuildFrom; its Steps lists the steps that ran.
// The caller must close it. Scratch files go in the directory of outputPath, which may be "",
// unless options.TempDir is set.
//
// Run adds the automatic steps only where a later build could not: before a logarithm, a
// standardisation or a batch correction of raw counts, and after filters that retain few genes.
func Run(ctx context.Context, reader *matrix.Reader, recipe Recipe, outputPath string, options Options) (*matrix.Reader, error) {
	result, err := preprocess.Run(ctx, reader, preprocess.Recipe(recipe), outputPath,
		preprocess.Options{Limits: options.Limits, Listener: options.Listener})
	if err != nil {
		return nil, err
	}
	normalized, err := result.Reader(options.Threads)
	if err != nil {
		result.Close()
		return nil, err
	}
	normalized.OnClose(result.Close)
	return normalized, nil
}

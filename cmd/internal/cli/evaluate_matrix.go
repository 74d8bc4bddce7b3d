package cli

import (
	"context"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/query/evaluate"
	"github.com/corank/corank/query/geneset"
	"github.com/spf13/cobra"
)

// maxPredictedTermSize is the limit of Obayashi and Kinoshita (2009).
const maxPredictedTermSize = 19

// addMatrixEvaluationFlags adds the flags for a matrix to command, and returns the function
// that evaluates the matrix at a path.
func (a *app) addMatrixEvaluationFlags(
	command *cobra.Command, annotation *annotationLoader,
) func(context.Context, string) ([]namedTable, error) {
	var options engine.Options
	var decayGenes []string
	open := a.addMatrixFlags(command)
	recipe := a.addRecipeFlags(command, "normalize", normalizeFlagHelp)
	flags := command.Flags()
	addOverlapFlag(command, &options.MinOverlap)
	flags.StringVar((*string)(&options.Measure), "measure", "pearson",
		"compare a matrix's genes by this `MEASURE`, as build does")
	flags.BoolVar(&options.Absolute, "absolute", false, "rank a matrix's values by magnitude")
	flags.StringSliceVar(&decayGenes, "decay", nil,
		"add the decay curve and Kolmogorov-Smirnov test of each `GENE` of a matrix")
	return func(ctx context.Context, path string) (_ []namedTable, err error) {
		annotation.withIEA = true
		if !flags.Changed("max-term-size") {
			annotation.maxSize = maxPredictedTermSize
		}
		options.Limits = a.limits
		options.Listener = a.listener()
		if err := options.Check(); err != nil {
			return nil, asUsageError(err)
		}
		var reader *matrix.Reader
		reader, options.Normalize, err = recipe.openWithRecipe(ctx, func() (*matrix.Reader, error) { return open(path) })
		if err != nil {
			return nil, err
		}
		result, err := evaluate.ScoreMatrix(ctx, reader, evaluate.MatrixOptions{
			Engine: options, Source: path, DecayGeneIDs: decayGenes, Seed: a.seed,
			LoadSets: func(geneIDs, exclusionReasons []string) (*geneset.Sets, error) {
				sets, err := annotation.loadAll(ctx, geneIDs, exclusionReasons, path)
				if err != nil {
					return nil, err
				}
				return annotation.selectTerms(sets)
			},
		})
		if err != nil {
			return nil, err
		}
		return listEvaluationTables(result, "scope"), nil
	}
}

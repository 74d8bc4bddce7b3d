package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneid"
	"github.com/spf13/cobra"
)

// recipeFlags holds the steps of a normalisation, and the paths of their inputs.
type recipeFlags struct {
	*app
	normalize.Recipe
	lengthsPath, samplesPath, genesPath string
	// readsSampleSheet is set if the command itself reads sampleSheet, which openWithRecipe sets.
	readsSampleSheet bool
	sampleSheet      *annotation.Sheet
}

const normalizeFlagHelp = "first apply these `STEPS` of 'corank normalize', such as auto; " +
	"raw counts are also corrected for depth, unless a step is none"

// addRecipeFlags adds the flags of addStepInputFlags, and a flag called stepsFlag for the steps.
func (a *app) addRecipeFlags(command *cobra.Command, stepsFlag, stepsHelp string) *recipeFlags {
	f := a.addStepInputFlags(command)
	command.Flags().StringSliceVar(&f.Steps, stepsFlag, nil, stepsHelp)
	return f
}

// addStepInputFlags adds the flags for the inputs of steps to command.
func (a *app) addStepInputFlags(command *cobra.Command) *recipeFlags {
	f := &recipeFlags{app: a, Where: map[string][]string{}}
	flags := command.Flags()
	flags.StringVar(
		&f.lengthsPath,
		"lengths",
		"",
		"for fpkm and tpm, read each gene's length in bases from `FILE` (default: the matrix's own)",
	)
	flags.StringVar(&f.samplesPath, "samples", "", "read a sample sheet, with a row for each sample, from `FILE`")
	flags.StringVar(
		&f.Batch,
		"batch",
		"",
		"for center-batches, combat and metacells, take batches from this `COLUMN` of --samples (default: the imported files)",
	)
	flags.StringVar(&f.genesPath, "gene-list", "", "for gene-list, keep the genes in `FILE`")
	markInputs(command, "lengths", "samples", "gene-list")
	bindField(flags, "gene-list", "Listed")
	flags.Var(parsedFlag{"COLUMN=VALUE", func(text string) error {
		column, value, found := strings.Cut(text, "=")
		if !found || column == "" {
			return errors.New("give a column of --samples and a value, such as tissue=leaf")
		}
		f.Where[column] = append(f.Where[column], value)
		return nil
	}}, "where", "for select-samples, keep samples with this value in --samples; repeat for more values or columns")
	return f
}

// paths returns the files that the flags name.
func (f *recipeFlags) paths() []string {
	return slices.DeleteFunc([]string{f.lengthsPath, f.samplesPath, f.genesPath}, func(path string) bool { return path == "" })
}

// openWithRecipe returns the matrix from open, and the validated recipe for it. A sheet that no
// step reads must be a selection of the matrix's cells, unless f.readsSampleSheet is set.
func (f *recipeFlags) openWithRecipe(ctx context.Context, open func() (*matrix.Reader, error)) (*matrix.Reader, normalize.Recipe, error) {
	provided, err := f.readFiles(ctx)
	if err != nil {
		return nil, provided, err
	}
	f.sampleSheet = provided.Samples
	// Wrong usage is reported before the matrix is read.
	if err := preprocess.Recipe(provided).WithSampleSheet(f.sampleSheet, nil).Check(); err != nil {
		return nil, provided, asUsageError(err)
	}
	reader, err := open()
	if err != nil {
		return nil, provided, err
	}
	recipe := normalize.Recipe(preprocess.Recipe(provided).WithSampleSheet(f.sampleSheet, reader.Samples))
	if recipe.Samples != f.sampleSheet && !f.readsSampleSheet {
		reader.Close()
		return nil, provided, asUsageError(preprocess.Recipe(provided).CheckUsed())
	}
	return reader, recipe, nil
}

// readFiles reads the input files, and returns the recipe without validating it.
func (f *recipeFlags) readFiles(ctx context.Context) (recipe normalize.Recipe, err error) {
	recipe = f.Recipe
	if f.lengthsPath != "" {
		if recipe.Lengths, err = annotation.ReadSheet(ctx, f.lengthsPath); err != nil {
			return recipe, err
		}
	}
	if f.samplesPath != "" {
		if recipe.Samples, err = annotation.ReadSheet(ctx, f.samplesPath); err != nil {
			return recipe, err
		}
	}
	if f.genesPath != "" {
		list, err := query.ReadGenes(ctx, f.genesPath)
		if err != nil {
			return recipe, err
		}
		recipe.Listed = func(genes []string) ([]int32, error) {
			resolver, err := f.labelSources.loadResolver(ctx, genes, "the matrix")
			if err != nil {
				return nil, err
			}
			listed, message, err := resolver.ResolveAll(list.IDs(), list.Name)
			if message != "" {
				f.status.log(message)
			}
			return geneid.Distinct(listed), err
		}
	}
	return recipe, nil
}

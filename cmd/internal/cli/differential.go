package cli

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/query/genelabel"
	"github.com/corank/corank/query"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

func init() { register(buildGroup, (*app).differentialCommand) }

const differentialHelp = `Find the pairs of genes whose correlation differs most between the conditions A
and B, among all pairs, and store them as a network. Give a matrix for each
condition, or one matrix with --samples, --condition and --contrast.

False discovery rates come from permuting the conditions, after each gene is
standardised within each: a change of mean or variance does not count.

Columns of NET's edges:
  r_a, r_b   the correlation in each condition
  value      r_b - r_a
  z, score   Fisher's z of that difference, and its magnitude
  fdr        the estimated fraction of false pairs among those at least as strong

Columns of NET/genes.parquet, and of the table of genes that goes to standard
output unless that is a terminal:
  rewiring       the root mean square of r_b - r_a over all the gene's pairs
  p_value, fdr   is that more than in the permutations?`

func (a *app) differentialCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "differential MATRIX [MATRIX] -o NET",
		Short: "Find the pairs whose correlation changes between two conditions",
		Long:  differentialHelp,
		Example: `  corank differential normal.tsv tumour.tsv -o changed.net > genes.tsv
  corank differential counts.tsv --samples sheet.tsv --condition genotype --contrast wt,mutant -o changed.net`,
		Args: requireArgs(1, 2),
	}
	var options engine.DifferentialOptions
	flags := command.Flags()
	outputPath := flags.StringP("output", "o", "", "write the network to the directory `NET`")
	flags.StringVar((*string)(&options.Measure), "measure", "", "correlate by this `MEASURE`: pearson (the default) or spearman")
	flags.StringVar(&options.Condition, "condition", "", "take each sample's condition from this `COLUMN` of --samples")
	contrast := flags.StringSlice("contrast", nil, "compare the conditions `A,B`")
	flags.Var(newCountFlag(&options.Permutations, 1), "permutations", "estimate the FDR from N permutations (default: 100)")
	addCutFlags(command, &options.Cut, "all pairs (default: 2%, from 10,000 to 10M)")
	flags.Lookup("max-rank").Hidden = true
	flags.Lookup("min-value").Usage = "keep pairs whose correlation changes by at least X"
	recipe := a.addRecipeFlags(command, "normalize",
		"first apply these `STEPS` of 'corank normalize'; raw counts are also corrected for depth, unless a step is none")
	open := a.addMatrixFlags(command)
	addStoredLabelsFlag(command)
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		ctx := command.Context()
		if err := checkNetworkName(*outputPath); err != nil {
			return err
		}
		if len(*contrast) == len(options.Contrast) {
			options.Contrast = [2]string(*contrast)
		} else if flags.Changed("contrast") {
			return asUsageError(errors.New("--contrast needs two conditions, such as normal,tumour"))
		}
		if options.Normalize, err = recipe.readFiles(ctx); err != nil {
			return err
		}
		options.Seed = a.seed
		options.Force = a.force
		options.Limits = a.limits
		options.Listener = a.listener()
		if err := options.Check(len(args)); err != nil {
			return asUsageError(err)
		}
		var readers []*matrix.Reader
		for _, path := range args {
			reader, err := open(path)
			if err != nil {
				return err
			}
			defer reader.Close()
			readers = append(readers, reader)
		}
		genes, err := engine.BuildDifferential(ctx, readers, *outputPath, options)
		if err != nil {
			return err
		}
		a.status.log("wrote " + *outputPath)
		if term.IsTerminal(int(os.Stdout.Fd())) {
			a.status.log("each gene's rewiring score is in " + filepath.Join(*outputPath, "genes.parquet"))
			return nil
		}
		view, err := query.Open(ctx, *outputPath, network.Cut{}, 1)
		if err != nil {
			return err
		}
		defer view.Close()
		labels := (*genelabel.Labels)(nil).Extend(view.Genes, view.Path, view.Labels, false)
		return (&output{app: a}).writeTable(ctx, nil, labels.Add(genes))
	}
	return command
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/corank/corank/internal/query/genelist"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/pipeline/regulators"
	"github.com/spf13/cobra"
)

func init() { register(buildGroup, (*app).regulatorsCommand) }

const regulatorsHelp = `Find the regulators whose correlations with differentially expressed genes (the
targets) change most between the conditions A and B, as CeTF does. Then build a
PCIT network of the targets and key regulators in each condition.

COUNTS is any file that import reads. Swapping A and B flips every sign.

DIR holds:
  summary          the counts that are printed
  genes            each gene that the filters kept:
    avgexpr                  its mean over both conditions
    mean_a, mean_b           its mean in each
    difference, z            mean_a - mean_b, and its z-score among the genes
    target, regulator, key   1 if it is one, or else 0
  targets          the targets alone
  rif              each regulator's impact factors, as z-scores:
    rif1                     is it rewired to abundant targets that differ?
    rif2                     does it predict the targets better in A?
    p_value, fdr             is either beyond chance, in permutations of A and B?
  key_regulators   those beyond --min-rif in either factor, the furthest first, with:
    degree_a, degree_b       their edges in each network
    degree_difference        degree_a - degree_b
  correlations     bins (from, to) of all the networks' pairs (pairs_a, pairs_b)
                   and of their edges (kept_a, kept_b)
  a.net, b.net             each condition's network
  only_a.net, only_b.net   the edges that the other lacks`

// regulatorFlags holds the flags of the regulators command.
type regulatorFlags struct {
	regulators.Options
	recipe                      *recipeFlags
	contrast                    []string
	regulatorsPath, targetsPath string
	fdr                         float64
}

func (a *app) regulatorsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "regulators COUNTS --samples FILE --condition COLUMN --contrast A,B --regulators FILE -o DIR",
		Short: "Find the regulators that are rewired between two conditions",
		Long:  regulatorsHelp,
		Example: `  corank regulators counts.tsv --samples sheet.tsv --condition dex --contrast untrt,trt --regulators tfs.txt -o dex
  corank regulators counts.tsv --samples sheet.tsv --condition dex --contrast untrt,trt --regulators tfs.txt --targets deseq2.csv -o dex`,
		Args: requireArgs(1, 1),
	}
	f := &regulatorFlags{fdr: stats.DefaultFDR}
	f.recipe = a.addRecipeFlags(
		command,
		"normalize",
		"first apply these `STEPS` of 'corank normalize', or none (counts then get cpm,expressed,log2)",
	)
	open := a.addMatrixFlags(command)
	out := a.addOutputDirFlags(command)
	flags := command.Flags()
	flags.Lookup("output").Usage = "write the tables and networks into `DIR`"
	flags.Lookup("where").Usage = "keep only the samples with this value in --samples; repeat for more values or columns"
	flags.StringVar(&f.Condition, "condition", "", "take each sample's condition from this `COLUMN` of --samples")
	flags.StringSliceVar(&f.contrast, "contrast", nil, "compare the conditions `A,B`")
	flags.StringVar(&f.regulatorsPath, "regulators", "", "read the regulators, such as transcription factors, from `FILE`")
	flags.Var(positiveFlag(&f.Z), "z", "take as targets the genes whose difference has a z-score beyond X (default: 2.57)")
	flags.StringVar(&f.targetsPath, "targets", "", "read the targets from `FILE` instead: a list, or the results of DESeq2, edgeR or limma")
	addFDRFlag(command, &f.fdr)
	flags.Lookup("fdr").Usage = fmt.Sprintf(
		"of such results, take the genes with an adjusted p-value below this, or 1 for all (default: %v)",
		stats.DefaultFDR,
	)
	flags.BoolVar(&f.ExcludeRegulators, "exclude-regulators", false, "take no regulator as a target")
	flags.Var(positiveFlag(&f.MinRIF), "min-rif", "call a regulator key if either factor is beyond X (default: 1.96)")
	flags.Var(
		newCountFlag(&f.Permutations, 1),
		"permutations",
		"test the impact factors with N permutations of the conditions (default: 200)",
	)
	flags.StringVar(&f.Tolerance, "tolerance", "", "in PCIT, combine a trio's ratios by this `RULE`: mean (the default), min or max")
	flags.StringVar(&f.StopAfter, "stop-after", "", "stop after this `STEP`: targets or rif")
	markInputs(command, "regulators", "targets")
	labeller := addLabelsFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		switch {
		case !out.writesAllTables():
			return asUsageError(errors.New("name a directory for the results with -o"))
		case flags.Changed("fdr") && f.targetsPath == "":
			return asUsageError(errors.New("--fdr goes with --targets"))
		}
		if err := a.readRegulatorFlags(ctx, f); err != nil {
			return err
		}
		return out.writeTablesAndFiles(ctx, append(f.recipe.paths(), args[0]), func(dir string) (tables []namedTable, err error) {
			from, err := open(args[0])
			if err != nil {
				return nil, err
			}
			result, err := regulators.Analyze(ctx, from, dir, f.Options)
			if err != nil {
				return nil, err
			}
			if err := labeller.load(ctx, result.GeneIDs, args[0]); err != nil {
				return nil, err
			}
			for _, t := range result.Tables {
				tables = append(tables, namedTable{t.Name, labeller.labels.Add(t.Rows)})
			}
			return tables, nil
		})
	}
	return command
}

// readRegulatorFlags reads the files that the flags name, and checks the options.
func (a *app) readRegulatorFlags(ctx context.Context, f *regulatorFlags) (err error) {
	if len(f.contrast) == len(f.Contrast) {
		f.Contrast = [2]string(f.contrast)
	}
	if f.Normalize, err = f.recipe.readFiles(ctx); err != nil {
		return err
	}
	if f.regulatorsPath != "" {
		list, err := query.ReadGenes(ctx, f.regulatorsPath)
		if err != nil {
			return err
		}
		f.Regulators = &list
	}
	if f.targetsPath != "" {
		list, message, err := genelist.ReadDifferential(ctx, f.targetsPath, f.fdr)
		if err != nil {
			return err
		}
		f.Targets = &list
		a.logIfNotEmpty(message)
	}
	f.Samples = f.Normalize.Samples
	f.Seed = a.seed
	f.Limits = a.limits
	f.Listener = a.listener()
	return asUsageError(f.Check())
}

// positiveFlag returns a flag value that stores a finite, positive number in target.
func positiveFlag(target *float64) parsedFlag {
	return parsedFlag{"X", func(text string) (err error) {
		if *target, err = strconv.ParseFloat(text, 64); err != nil || !(*target > 0) || math.IsInf(*target, 1) {
			return errors.New("give a number above 0")
		}
		return nil
	}}
}

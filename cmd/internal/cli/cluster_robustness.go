package cli

import (
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/query"
	"github.com/spf13/cobra"
)

func init() { register(evaluateGroup, (*app).robustnessCommand) }

func (a *app) robustnessCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "robustness NET",
		Short: "Test how well clusters survive other cuts and missing genes",
		Long: `Test a method's clusters as Mutwil et al. (2010) did. Cluster a ranked network at
several cuts, and compare each pair. With --matrix, also drop a fifth of the genes
at random, rank the others again, and compare their clusters with those of all.

Columns:
  test, repeat            cut, or drop and which of --repeats it is
  rank_a, rank_b          the cuts of the two runs; genes are dropped from b
  clusters_a, clusters_b  how many clusters each has
  genes                   how many genes are assigned in both
  adjusted_rand           1 for the same clusters, and about 0 by chance`,
		Example: "  corank robustness leaf.net --matrix logtpm.tsv --method hcca",
		Args:    requireArgs(1, 1),
	}
	destination := a.addOutputFlags(command)
	expression := a.addExpressionFlags(command, destination)
	method := a.addMethodFlags(command,
		slices.DeleteFunc(clustering.Methods(), func(m clustering.Method) bool { return m.RequiresMatrix }))
	var options clustering.RobustnessOptions
	flags := command.Flags()
	matrixPath := flags.String("matrix", "", "drop genes from `FILE`, the matrix that NET was built from")
	flags.Float64Var(&options.MaxRank, "max-rank", 30, "drop genes at the cut `K`, which is also compared with --ranks")
	flags.Float64SliceVar(&options.Ranks, "ranks", nil, "compare these `CUTS` (default: those of 10,20,30,40,50 that are stored)")
	flags.Lookup("ranks").DefValue = "0" // The help would otherwise add "(default [])".
	flags.Float64Var(&options.Drop, "drop", 0.2, "drop this `FRACTION` of the genes")
	flags.IntVar(&options.Repeats, "repeats", 5, "drop genes `N` times")
	markInputs(command, "matrix")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		ctx := command.Context()
		options.Options, err = method.readOptions(ctx)
		if err != nil {
			return err
		}
		if err := options.Check(); err != nil {
			return asUsageError(err)
		}
		// The view has no cut: --max-rank is one of several that are applied to it.
		view, err := query.Open(ctx, args[0], network.Cut{}, a.limits.Threads)
		if err != nil {
			return err
		}
		defer view.Close()
		input := clustering.Input{View: view}
		if *matrixPath != "" {
			input, err = expression.openInput(ctx, *matrixPath, view, false)
			if err != nil {
				return err
			}
		}
		comparisons, err := clustering.Robustness(ctx, input, options)
		if err != nil {
			return err
		}
		return destination.writeTable(ctx, slices.Concat(args, expression.paths(), omitEmptyPaths(*matrixPath)), comparisons)
	}
	return command
}

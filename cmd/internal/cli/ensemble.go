package cli

import (
	"cmp"
	"errors"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/query/consensus"
	"github.com/spf13/cobra"
)

func init() { register(buildGroup, (*app).ensembleCommand) }

const ensembleHelp = `Run NetMiner (Yu et al. 2018) on raw counts. Shallow samples are dropped, and
genes that are rare or barely vary. The rest are scaled in six ways: raw, fpkm
(given gene lengths), uq, tmm, rle and vst. Each gives three initial networks: tom and
partial, with the pairs that beat shuffled data, and bc3net. A measure supports an
edge that half of its networks have, and NET holds the edges that two measures support.

--method rank-fusion is recommended in place of that vote: its best edges share
a function more often. It adds a network of the whitened counts, keeps the 50 edges
per gene with the best positions in all networks, and scores them by those positions
and by their shared neighbours. Cut the result with --top, to a few edges per gene.

The initial networks stay in NET.initial. Another run reuses each one whose data
and parameters are the same, so an interrupted run resumes.

Columns of NET:
  score, value        the confidence or the fused overlap, from 0 to 1
  support, methods    the initial networks that have the edge, and for two-step the measures that support it

It prints a row for each initial network:
  measure, scale      how it was made
  power, shrinkage    the parameter of tom, or of partial
  cutoff_above, cutoff_below   the values that an edge must lie beyond
  edges, limited      its edges, and whether --initial-top left out some that pass
  reused, network     whether an earlier run made it, and its directory`

func (a *app) ensembleCommand() *cobra.Command {
	var options consensus.Options
	var path, lengths, extra string
	command := &cobra.Command{
		Use:   "ensemble MATRIX -o NET",
		Short: "Build NetMiner's consensus of three measures and six normalisations",
		Long:  ensembleHelp,
		Example: `  corank ensemble counts.tsv.gz --lengths lengths.tsv -o leaf.net
  corank ensemble counts.tsv.gz --lengths lengths.tsv --method rank-fusion -o fused.net
  corank ensemble counts.tsv.gz --extra circular.tsv -o both.net
  corank ensemble counts.tsv.gz --lengths lengths.tsv --initial leaf.net.initial --min-methods 3 -o strict.net`,
		Args: requireArgs(1, 1),
	}
	open := a.addMatrixFlags(command)
	flags := command.Flags()
	flags.StringVarP(&path, "output", "o", "", "write the network to the directory `NET`")
	flags.StringVar(&options.InitialDir, "initial", "", "keep the initial networks in `DIR` (default: NET.initial)")
	flags.StringVar(&options.Method, "method", "two-step",
		"combine the initial networks by this `METHOD`: two-step, as published, or rank-fusion (recommended)")
	flags.StringVar(&lengths, "lengths", "", "for fpkm, read each gene's length in bases from `FILE` (default: the matrix's own)")
	flags.StringVar(
		&extra,
		"extra",
		"",
		"join the rows of `MATRIX`, such as counts of lncRNAs or circRNAs, that are above 0 in at least 3 samples",
	)
	flags.StringSliceVar(
		&options.Scales,
		"scales",
		nil,
		"make a data set by each of these `STEPS` of 'corank normalize', or raw (default: raw,fpkm,uq,tmm,rle,vst)",
	)
	flags.Var(
		newCountFlag(&options.Null.Permutations, 1),
		"permutations",
		"average each cut-off over `N` shuffles of the data (default 20)",
	)
	flags.Float64Var(&options.Null.Percentile, "percentile", 99.99, "take the cut-offs at the percentile `P` of the shuffled data's values")
	flags.Var(newCountFlag(&options.Bootstraps, 1), "bootstraps", "run bc3net on `N` resamplings (default 100)")
	flags.Var(parsedFlag{"N", func(text string) (err error) {
		options.InitialTop, err = netfile.ParseAmount(text)
		return err
	}}, "initial-top", "keep at most the best N edges in each initial network, or 100% for all that pass (default 10M)")
	flags.Var(
		newCountFlag(&options.MinSupport, 1),
		"min-support",
		"let a measure support an edge that `K` of its networks have (default: half)",
	)
	flags.Var(newCountFlag(&options.MinMethods, 1), "min-methods", "keep the edges that `K` measures support (default 2)")
	markInputs(command, "lengths", "extra")
	bindField(flags, "initial", "InitialDir")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		ctx := command.Context()
		if lengths != "" {
			if options.Lengths, err = annotation.ReadSheet(ctx, lengths); err != nil {
				return err
			}
		}
		options.Limits = a.limits
		options.Force = a.force
		options.Null.Seed = a.seed
		options.Listener = a.listener()
		if options.Null.Percentile == 0 || len(options.Scales) == 0 && flags.Changed("scales") {
			return asUsageError(errors.New("--percentile cannot be 0, nor --scales empty"))
		}
		if err := cmp.Or(requireNetworkName(path), asUsageError(options.Check())); err != nil {
			return err
		}
		from, err := open(args[0])
		if err != nil {
			return err
		}
		defer from.Close()
		if extra != "" {
			if options.Extra, err = open(extra); err != nil {
				return err
			}
		}
		result, err := consensus.Run(ctx, from, path, options)
		if err != nil {
			return err
		}
		a.logWritten(path, result.Manifest)
		return (&output{app: a}).writeTable(ctx, nil, result.Table())
	}
	return command
}

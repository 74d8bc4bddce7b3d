package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/query/consensus"
	"github.com/corank/corank/internal/query/functional"
	"github.com/corank/corank/internal/query/inspect"
	"github.com/spf13/cobra"
)

func init() { register(buildGroup, (*app).voteCommand) }

const voteHelp = `Combine networks, such as those of several measures or studies, into one. Their
genes may differ, and a cut applies to each network before it votes.

--method sets an edge's score:
  votes        the number of networks that have it
  weighted     their fraction of all the weights. A network's weight is its fold enrichment
               on the positive standard over that on the negative one, as in known-links.
  mean-score   the mean of its scores; with --rescale, after each network's go from 0 to 1
  mean-rank    the mean of its positions in the networks' orders; the lowest is best
  mean-logit   the mean of log2((genes - MR) / MR), for networks built with --rank mr
  two-step     NetMiner's confidence: a vote within each group, and then among the groups
  rank-fusion  the weighted mean of k / (k + position), with k five times a network's genes
A mean of scores, ranks or logits is over the networks that measured both genes, whether
they have the edge or not.

Further columns of NET:
  value        the score again, so that --min-value cuts by it; where the lowest
               score is best, the mean of the networks' values
  support      the networks that have the edge
  measured     for a mean: the networks that have both genes
  methods      for two-step: the groups that support the edge`

func (a *app) voteCommand() *cobra.Command {
	var options consensus.VoteOptions
	var path string
	command := &cobra.Command{
		Use:   "vote NET NET... -o NET",
		Short: "Combine networks by votes or by mean scores",
		Long:  voteHelp,
		Example: `  corank vote pearson.net mi.net partial.net --top 1M --min-support 2 -o agreed.net
  corank vote studies/*.net --method mean-logit -o all.net
  corank vote *.net --method weighted --annotation go.gaf --ontology go-basic.obo -o best`,
		Args: requireArgs(2, -1),
	}
	standards := a.addStandardFlags(command)
	open := a.addViewFlags(command)
	readIDs := a.addIDMapFlag(command)
	flags := command.Flags()
	flags.StringVarP(&path, "output", "o", "", "write the network to the directory `NET`")
	flags.StringVar(&options.Method, "method", "votes", "score edges by this `METHOD`")
	flags.Var(
		newCountFlag(&options.MinSupport, 1),
		"min-support",
		"keep the edges that at least `K` networks have (default: 1; for two-step, half of each group)",
	)
	flags.Float64SliceVar(&options.Weights, "weights", nil, "for rank-fusion, give the networks these `WEIGHTS`, one for each")
	flags.Lookup("weights").DefValue = ""
	flags.StringSliceVar(
		&options.Groups,
		"groups",
		nil,
		"for two-step, put the networks in the groups of these `NAMES`, one for each (default: by measure)",
	)
	flags.Var(
		newCountFlag(&options.MinMethods, 1),
		"min-methods",
		"for two-step, keep the edges that at least `K` groups support (default: more than half)",
	)
	flags.BoolVar(
		&options.Rescale,
		"rescale",
		false,
		"for mean-score, first bring each network's scores from 0 at its worst to 1 at its best",
	)
	flags.BoolVar(&options.Absolute, "absolute", false, "for mean-score and two-step, take the scores' magnitudes")
	flags.BoolVar(&options.AllowEmpty, "allow-empty", false, "let a network without edges count against every pair")
	bindField(flags, "annotation", "Standard")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		ctx := command.Context()
		if standards.isSet() {
			options.Standard = func(genes []string) (*functional.GoldStandard, error) {
				return standards.load(ctx, genes, "the networks")
			}
		}
		if err := cmp.Or(requireNetworkName(path), asUsageError(options.Check(len(args)))); err != nil {
			return err
		}
		options.Limits = a.limits
		options.Output = a.newNetworkTarget(path)
		options.Listener = a.listener()
		views, closeAll, err := inspect.OpenAll(args, open)
		if err != nil {
			return err
		}
		defer closeAll()
		if options.IDMap, err = readIDs(views...); err != nil {
			return err
		}
		written, err := consensus.Vote(ctx, views, options)
		if err == nil {
			a.logWritten(path, written)
		}
		return err
	}
	return command
}

// requireNetworkName returns a usage error unless path, the value of -o, can be the directory of a network.
func requireNetworkName(path string) error {
	if path == "" || path == "-" {
		return asUsageError(errors.New("name the network's directory with -o"))
	}
	return checkNetworkName(path)
}

func (a *app) logWritten(path string, written *network.Manifest) {
	a.status.log(fmt.Sprintf("wrote %s: %d edges among %d genes", path, written.Counts.Edges, written.Counts.Vertices))
}

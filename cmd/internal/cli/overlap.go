package cli

import (
	"errors"
	"fmt"

	"github.com/corank/corank/internal/query/genelist"
	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/overlap"
	"github.com/spf13/cobra"
)

func init() { register(queryGroup, (*app).overlapCommand) }

const overlapHelp = `Count what each pair of networks shares. Their genes may differ, and a cut
applies to each network. With -o NET, also store the edges that they share.

Columns:
  network_a, network_b        the pair
  common_genes                genes that could have had an edge in both
  vertices_a, vertices_b      genes with an edge
  shared_vertices             genes with an edge in both
  edges_a, edges_b            edges
  shared_edges, shared_ends   edges in both, and the genes at their ends
  jaccard                     shared edges over the edges in either
  comparable_a, comparable_b  edges among the common genes
  common_jaccard              jaccard of those
  expected_edges              shared edges if those fell at random
  fold_enrichment, log10_p    shared over expected, and its hypergeometric tail
  value_correlation           Pearson's r of the shared edges' values
  rank_correlation            Spearman's rho of their scores, positive if they agree
  log10_p_calibrated          log10_p against shuffled gene labels, allowing for hubs

In NET an edge has its mean value, its support, and each network's score as
score_NAME. Its own score is the one at which it gains the support, or the
support itself if the networks score in different ways.`

func (a *app) overlapCommand() *cobra.Command {
	var options overlap.Options
	command := &cobra.Command{
		Use:   "overlap NET NET...",
		Short: "Compare networks, and keep the edges that they share",
		Long:  overlapHelp,
		Example: `  corank overlap arrays.net rnaseq.net --top 100k
  corank overlap leaf.net root.net seed.net --min-support 2 -o shared.net`,
		Args: requireArgs(2, -1),
	}
	openView := a.addViewFlags(command)
	out := a.addOutputFlags(command)
	flags := command.Flags()
	flags.Lookup("output").Usage = "store the shared edges as the network `NET`; a name such as x.csv gets the counts instead"
	flags.Var(newCountFlag(&options.MinSupport, 1), "min-support", "store the edges that at least `K` networks have (default: all)")
	readIDMap := a.addIDMapFlag(command)
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		ctx := command.Context()
		if checkNetworkName(out.path) == nil {
			options.Output = a.newNetworkTarget(out.path, args...)
			out.path = ""
		} else if flags.Changed("min-support") {
			return asUsageError(errors.New("--min-support selects the edges to store; name their network with -o, such as shared.net"))
		}
		if _, err := out.selectFormat(); err != nil {
			return err
		}
		options.Limits = a.limits
		if err := options.Check(len(args)); err != nil {
			return asUsageError(err)
		}

		views, closeAll, err := inspect.OpenAll(args, openView)
		if err != nil {
			return err
		}
		defer closeAll()
		if options.IDs, err = readIDMap(views...); err != nil {
			return err
		}
		result, err := overlap.Compare(ctx, views, options)
		if err != nil {
			return err
		}
		if written := result.Written; written != nil {
			a.status.log(
				fmt.Sprintf("wrote %s: %d edges among %d genes", options.Output.Path, written.Counts.Edges, written.Counts.Vertices),
			)
		}
		return out.writeTable(ctx, args, result.Table())
	}
	return command
}

// addIDMapFlag adds --id-map to command, and returns the function that reads the rows of its file
// for the genes of views.
func (a *app) addIDMapFlag(command *cobra.Command) func(views ...*query.View) (map[string]string, error) {
	path := command.Flags().String("id-map", "", "rename genes by this `FILE` of two columns: an ID, and the ID to use instead")
	markInputs(command, "id-map")
	return func(views ...*query.View) (map[string]string, error) {
		if *path == "" {
			return nil, nil
		}
		return genelist.LoadIDMap(command.Context(), *path, views, a.listener())
	}
}

package cli

import (
	"fmt"

	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/query/topology"
	"github.com/spf13/cobra"
)

func init() { register(queryGroup, (*app).topologyCommand) }

func (a *app) topologyCommand() *cobra.Command {
	var hubs int
	var isExact bool
	command := &cobra.Command{
		Use:   "topology NET",
		Short: "Describe a network's components, degrees, clustering and hubs",
		Long: `Describe a network's shape, as rows of metric and value. Given no cut, it uses
the edges of a built network up to rank 30.

Metrics, over the genes that have an edge:
  vertices, edges, components, largest_component, mean_degree, max_degree, density
  mean_path_length, diameter  over the pairs that are connected
  path_sources, mean_path_length_se   the genes from which paths were measured, which
                      are a sample in a large network, and the standard error
  transitivity        the fraction of all pairs of a gene's neighbours that are adjacent
  mean_local_cc       the mean of that fraction by gene; _zero counts degree 1 as 0
  spearman_degree_cc  its correlation with degree, which is negative in a hierarchy
  mle_...             laws for the degrees by likelihood: exp(-rate k), k^-exponent,
                      and the truncated k^(shape-1) exp(-k/cutoff)
  ols_...             k^-gamma and k^-gamma exp(-lambda k) by least squares, with R²

-o DIR adds the tables genes (gene, degree, local_cc and component, hubs first),
degrees (degree, vertices and their share) and components (component, vertices).`,
		Example: `  corank topology strong.net --min-value 0.8 -o shape
  corank topology leaf.net --max-rank 100 --hubs 20`,
		Args: requireArgs(1, 1),
	}
	open := a.addViewFlags(command)
	out := a.addOutputDirFlags(command)
	labeller := addLabelsFlag(command)
	command.Flags().Var(newCountFlag(&hubs, 1), "hubs", "print the N genes of highest degree instead of the metrics")
	command.Flags().BoolVar(&isExact, "exact-paths", false, "measure paths from every gene, however large the network is")
	command.RunE = func(command *cobra.Command, args []string) error {
		view, err := open(args[0])
		if err != nil {
			return err
		}
		defer view.Close()
		return out.writeTables(command.Context(), args, func() (tables []namedTable, _ error) {
			if err := labeller.load(command.Context(), view.Genes, view.Path); err != nil {
				return nil, err
			}
			shape, err := topology.Describe(command.Context(), view, topology.Options{
				SkipPaths: hubs > 0 && out.path == "", ExactPaths: isExact,
				Seed: a.seed, Limits: a.limits, Listener: a.listener(),
			})
			if err != nil {
				return nil, fmt.Errorf("%s: %w", args[0], err)
			}
			if hubs > 0 {
				tables = []namedTable{{"hubs", labeller.labels.Add(inspect.BuildVertexTable(shape, hubs))}}
			}
			return append(tables,
				namedTable{"summary", tabulate.FromMetrics(inspect.ListShapeMetrics(shape), "")},
				namedTable{"genes", labeller.labels.Add(inspect.BuildVertexTable(shape, len(shape.Vertices)))},
				namedTable{"degrees", inspect.BuildDegreeTable(shape)}, namedTable{"components",
					inspect.BuildComponentTable(shape)}), nil
		})
	}
	return command
}

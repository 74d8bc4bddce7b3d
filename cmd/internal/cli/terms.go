package cli

import (
	"fmt"

	"github.com/corank/corank/internal/query/phenotype"
	"github.com/spf13/cobra"
)

func init() { register(evaluateGroup, (*app).termsCommand) }

func (a *app) termsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "terms NET --annotation FILE",
		Short: "Link terms that are enriched in the same parts of a network",
		Long: `Link terms that are enriched in the same parts of a network.

Each repeat selects vicinities that do not overlap, in random order, and tests
whether two terms are enriched in the same ones. A link needs half the repeats.

Columns:
  term_a, term_b, name_a, name_b  the pair
  p                               the median over repeats
  support                         the fraction of repeats that reach --max-p
  nested                          1 if one term is an ancestor of the other

With -o NET, the terms are the genes of a network whose value is -log10 p.`,
		Example: "  corank terms leaf.net --annotation tair.gaf --ontology go.obo --namespace BP",
		Args:    requireArgs(1, 1),
	}
	openView := a.addViewFlags(command)
	out := a.addTableOrNetworkFlags(command)
	annotation := a.addAnnotationFlags(command, termSelection{minSize: 10, maxSize: 100})
	cobra.CheckErr(command.MarkFlagRequired("annotation"))
	var options phenotype.TermOptions
	flags := command.Flags()
	flags.Var(newCountFlag(&options.Hops, 1), "hops", "make a vicinity of the genes within N edges (default: 2)")
	flags.Var(newCountFlag(&options.Repeats, 1), "repeats", "try N random orders (default: 100)")
	flags.BoolVar(&options.AllVicinities, "all-vicinities", false, "also count the vicinities without an enriched term; p is then too low")
	flags.Float64Var(&options.MaxP, "max-p", 0.05, "link terms with a p-value up to `P`")

	command.RunE = func(command *cobra.Command, args []string) error {
		if !(options.MaxP > 0 && options.MaxP < 1) {
			return asUsageError(fmt.Errorf("--max-p must be in (0, 1), got %v", options.MaxP))
		}
		ctx := command.Context()
		view, err := openView(args[0])
		if err != nil {
			return err
		}
		defer view.Close()
		sets, err := annotation.loadForView(ctx, view)
		if err != nil {
			return err
		}
		options.Seed = a.seed
		options.Limits = a.limits
		options.Listener = a.listener()
		termNetwork, err := phenotype.LinkTerms(ctx, view, sets, options)
		if err != nil {
			return err
		}
		return out.writeTableOrNetwork(ctx, args, termNetwork, "terms")
	}
	return command
}

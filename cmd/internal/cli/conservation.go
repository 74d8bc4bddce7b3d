package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/query/overlap"
	"github.com/spf13/cobra"
)

func init() { register(queryGroup, (*app).conservationCommand) }

const conservationHelp = `Test, for each pair of orthologues, whether their neighbors in the networks of two
species belong to the same gene families. A family counts once, however many
of its genes are neighbors. A cut applies to each network. Without one, a
built network is used up to rank 30; raise --max-rank if few genes have orthologues.

FILE has pairs of genes, in either order and many to many, or OrthoFinder's groups.

Columns, with the most conserved pair first:
  gene_a, gene_b          a gene of the first network, and its orthologue in the second
  family                  the number of their family: the genes that FILE connects
  copies_a, copies_b      the family's genes in each network
  best_a                  1 if fdr < 0.05 and gene_a is the most conserved orthologue
                          of gene_b: the paralogue that kept the ancestral role
  best_b                  the same for gene_b, among the orthologues of gene_a
  families_a, families_b  other families among the neighbors of each gene
  shared_families         families among the neighbors of both
  p_ab, p_ba              the test of gene_a's neighborhood in the second network,
                          and the reverse
  p_value, fdr            the larger of those, and its Benjamini-Hochberg adjustment

With -o NET, also store the edges of the first network that join orthologues of
an edge of the second, with that edge's ortholog_value and ortholog_score.`

func (a *app) conservationCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "conservation NET NET --orthologs FILE",
		Short: "Find the orthologues whose neighborhoods are conserved between two species",
		Long:  conservationHelp,
		Example: `  corank conservation arabidopsis.net rice.net --orthologs Orthogroups.tsv -o pairs.xlsx
  corank conservation bsubtilis.net ecoli.net --orthologs pairs.tsv -o conserved.net > pairs.txt`,
		Args: requireArgs(2, 2),
	}
	openView := a.addViewFlags(command)
	out := a.addOutputFlags(command)
	flags := command.Flags()
	flags.Lookup("output").Usage = "store the conserved edges as the network `NET`; a name such as x.csv gets the pairs instead"
	orthologsPath := flags.String("orthologs", "", "read pairs or groups of orthologues from `FILE`")
	markInputs(command, "orthologs")
	labels := addLabelsFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		if *orthologsPath == "" {
			return asUsageError(errors.New("name a table of orthologues with --orthologs"))
		}
		options := overlap.SpeciesOptions{Limits: a.limits, Listener: a.listener()}
		if checkNetworkName(out.path) == nil {
			options.Output = a.newNetworkTarget(out.path)
			out.path = ""
		}
		if _, err := out.selectFormat(); err != nil {
			return err
		}
		views, closeAll, err := inspect.OpenAll(args, openView)
		if err != nil {
			return err
		}
		defer closeAll()
		geneIDs := slices.Compact(slices.Sorted(slices.Values(slices.Concat(views[0].Genes, views[1].Genes))))
		if err := labels.load(ctx, geneIDs, strings.Join(args, " or ")); err != nil {
			return err
		}
		rows, err := overlap.CompareSpecies(ctx, views[0], views[1], *orthologsPath, options)
		if err != nil {
			return err
		}
		return out.writeTable(ctx, args, labels.labels.Add(rows))
	}
	return command
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/query/extract"
	"github.com/corank/corank/internal/query/transfer"
	"github.com/corank/corank/query"
	"github.com/spf13/cobra"
)

func init() { register(queryGroup, (*app).subgraphCommand) }

const subgraphHelp = `Extract the part of a network around some guide genes. Name them as arguments,
or list them in --guides with one on each line and perhaps a sub-pathway beside it.

By default this is pathway-level co-expression: the guides, the genes adjacent to
at least --min-guides of them, and every edge among those. --vertices N uses the
fewest of the network's best edges that give N genes. Instead, --hops N takes
the genes within N edges of a guide, and --genes FILE just the genes listed.

--motif or --targets selects the guides by a regulator. Given --guides too, the
subgraph is the selected genes in that set and the selected genes adjacent to them,
and the set's fold enrichment among the selected genes is reported.

-o NET stores the result as a network and prints a summary. Without -o, or with
a format, it writes the edges as corank edges does.
` + exportHelp

// subgraphJob holds the flags of the subgraph command.
type subgraphJob struct {
	*app
	options               extract.Options
	guidesPath, genesPath string
	hopCount              int
}

// newCountFlag returns a flag that stores an integer of at least minCount in count.
func newCountFlag(count *int, minCount int) parsedFlag {
	return parsedFlag{"N", func(text string) (err error) {
		*count, err = strconv.Atoi(text)
		if err != nil || *count < minCount || *count > math.MaxInt32 {
			return fmt.Errorf("expected an integer of at least %d", minCount)
		}
		return nil
	}}
}

func (s *subgraphJob) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.Lookup("output").Usage = "store the subgraph as the network `NET`, or export it to a file whose suffix names a format"
	flags.StringVar(&s.guidesPath, "guides", "", "take the guide genes from `FILE`")
	flags.Var(
		newCountFlag(&s.options.MinGuides, 1),
		"min-guides",
		"keep the genes adjacent to at least N guides (default: 2, or 1 among selected genes)",
	)
	flags.Var(newCountFlag(&s.options.Vertices, 1), "vertices", "find the cut that gives N genes")
	flags.Var(newCountFlag(&s.hopCount, 0), "hops", "keep the genes within N edges of a guide instead")
	flags.StringVar(&s.genesPath, "genes", "", "keep just the edges among the genes in `FILE`")
	flags.StringVar(&s.options.Motif, "motif", "", "select the genes with these IUPAC `LETTERS` on either strand, such as WTTSSCSS")
	flags.StringVar(&s.options.Promoters, "promoters", "", "look for the motif in this `FASTA` file, whose records are named by gene")
	flags.StringVar(&s.options.Targets, "targets", "", "select the targets in this `FILE` of regulators, such as miRNAs, and their targets")
	flags.StringSliceVar(&s.options.Regulators, "regulator", nil, "use only the targets of these `NAMES` (default: all)")
	bindField(flags, "regulator", "Regulators")
	markInputs(command, "guides", "genes", "promoters", "targets")
	command.MarkFlagsRequiredTogether("motif", "promoters")
	command.MarkFlagsMutuallyExclusive("hops", "vertices", "genes")
	command.MarkFlagsMutuallyExclusive("hops", "min-guides", "genes")
	command.MarkFlagsMutuallyExclusive("motif", "targets", "genes")
	command.MarkFlagsMutuallyExclusive("guides", "genes")
}

func (a *app) subgraphCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "subgraph NET [GENE...]",
		Short: "Extract a pathway, a vicinity or the edges among some genes",
		Long:  subgraphHelp,
		Example: `  corank subgraph leaf.net --guides lignin.tsv --vertices 1000 -o lignin.net
  corank subgraph leaf.net AT5G13930 --hops 2 --max-rank 10 -o chs.graphml
  corank subgraph leaf.net --motif WTTSSCSS --promoters upstream.fa --guides cell_cycle.txt`,
		Args: requireArgs(1, -1),
	}
	s := &subgraphJob{app: a}
	openView := a.addViewFlags(command)
	out := a.addExportFlags(command)
	s.addFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		if err := s.checkFlags(args[1:], out); err != nil {
			return err
		}
		view, err := openView(args[0])
		if err != nil {
			return err
		}
		defer view.Close()
		if err := out.labelView(ctx, view); err != nil {
			return err
		}
		resolver := view.IDs()
		guides, genes, err := a.readGeneSelection(ctx, resolver, args[1:], s.guidesPath, query.ReadGuides)
		if s.genesPath != "" {
			_, genes, err = a.readGeneSelection(ctx, resolver, nil, s.genesPath, query.ReadGenes)
		}
		if err != nil {
			return err
		}
		s.options.Listener = a.listener()
		// The edges among a list of genes are its vicinity of 0 hops.
		if s.genesPath != "" || command.Flags().Changed("hops") {
			s.options.Hops = &s.hopCount
		}
		subgraph, summary, err := extract.Subgraph(ctx, view, genes, s.options)
		if err != nil {
			return err
		}
		return s.writeSubgraph(ctx, out, subgraph, guides, propertyTable{summary})
	}
	return command
}

func (s *subgraphJob) checkFlags(namedIDs []string, out *graphOutput) error {
	hasList := s.guidesPath != "" || s.genesPath != ""
	if err := s.options.Check(); err != nil {
		return asUsageError(err)
	}
	switch {
	case hasList && len(namedIDs) > 0:
		return asUsageError(errors.New("name the genes as arguments or in a file, not both"))
	case !hasList && len(namedIDs) == 0 && s.options.Motif == "" && s.options.Targets == "":
		return asUsageError(errors.New("select genes: as arguments, or with --guides, --genes, --motif or --targets"))
	case out.namesFormat():
		return out.check()
	case out.nodes:
		return asUsageError(errors.New("a network does not store --nodes; pass it to corank edges, or export to a file such as x.graphml"))
	}
	return nil
}

// writeSubgraph exports subgraph and logs summary, or stores it as a network and prints summary.
func (s *subgraphJob) writeSubgraph(
	ctx context.Context,
	out *graphOutput,
	subgraph *query.View,
	guides query.Guides,
	summary propertyTable,
) error {
	inputs := []string{s.guidesPath, s.genesPath, s.options.Promoters, s.options.Targets}
	if out.namesFormat() {
		for _, property := range summary.rows {
			s.options.Infof("%s: %v", property.Name, property.Value)
		}
		return out.writeView(ctx, inputs, subgraph, guides)
	}
	parameters := map[string]any{}
	for _, property := range summary.rows {
		parameters[property.Name] = property.Value
	}
	saved, err := transfer.Save(ctx, subgraph, s.newNetworkTarget(out.output.path, inputs...), s.limits,
		netfile.Subgraph, parameters)
	if err != nil {
		return err
	}
	summary.add("vertices", saved.Counts.Vertices)
	summary.add("edges", saved.Counts.Edges)
	return (&output{app: s.app}).writeTable(ctx, nil, summary.table())
}

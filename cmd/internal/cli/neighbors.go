package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneid"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func init() { register(queryGroup, (*app).neighborsCommand) }

const neighborsHelp = `List the neighbors of each gene, best first.

Given a matrix instead of a network, it computes each gene's row on demand and
lists it by rank. That reaches any pair (--with) and anti-correlated neighbors
(--negative). A reverse rank costs another row, so without --limit or --with only
the first 100 neighbors get one.

Columns:
  gene, neighbor  the requested gene, and one neighbor
  rank            the neighbor's rank among the gene's neighbors
  reverse_rank    the gene's rank among the neighbor's
  score           HRR or MR (lowest first), or else the value (highest first)
  value           their correlation
` + evidenceHelp + `

With --combined, one list for all the genes:
  neighbor        a neighbor of any of them
  links           how many of them it is paired with
  mean_score      its mean score with them all, a pair outside the cut counting as
                  the cut's last score; from a matrix, its mean rank in their rows
  mean_value      its mean correlation with those that it is paired with`

// neighborsJob holds the flags of the neighbors command.
type neighborsJob struct {
	*output
	labeller  *labelFlags
	options   query.NeighborOptions
	genesPath string
	with      []string
	evidence  *evidenceFlags
}

func (a *app) neighborsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "neighbors NET|MATRIX GENE...",
		Short: "List the best neighbors of genes",
		Long:  neighborsHelp,
		Example: `  corank neighbors leaf.net AT5G13930 --limit 20 --labels names.tsv
  corank neighbors leaf.net AT5G13930 AT3G51240 AT3G55120 --combined
  corank neighbors counts.arrow AT5G13930 --negative --limit 20`,
		Args: requireArgs(1, -1),
	}
	// Each kind of input has flags that the other rejects.
	networkFlags := &cobra.Command{}
	matrixFlags := &cobra.Command{}
	openView := a.addViewFlags(networkFlags)
	inputs := a.addInputFlags(matrixFlags)
	studyFlags := &cobra.Command{}
	studyFlags.Flags().AddFlagSet(matrixFlags.Flags())
	inputs.readIDMap = a.addIDMapFlag(studyFlags)
	rankFlags := &cobra.Command{}
	openRows := a.newRowsOpener(rankFlags, inputs)
	matrixFlags.Flags().AddFlagSet(rankFlags.Flags())
	n := &neighborsJob{output: a.addOutputFlags(command), labeller: addLabelsFlag(command)}
	n.evidence = addEvidenceFlags(networkFlags, inputs)
	networkFlags.Flags().AddFlag(studyFlags.Flag("id-map"))
	flags := command.Flags()
	flags.StringVar(&n.genesPath, "genes", "", "take the genes from `FILE`, one on each line") // This hides the matrix's --genes.
	markInputs(command, "genes")
	flags.AddFlagSet(networkFlags.Flags())
	flags.AddFlagSet(matrixFlags.Flags())
	flags.Var(newCountFlag(&n.options.Limit, 0), "limit", "list at most N neighbors of each gene (default: all)")
	flags.BoolVar(&n.options.Combined, "combined", false, "give one list for all the genes, by mean score")
	flags.StringSliceVar(&n.with, "with", nil, "list only these neighbor `GENES`")
	flags.BoolVar(&n.options.Negative, "negative", false, "list only anti-correlated neighbors, the strongest first")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		path := args[0]
		networkFlags.SetContext(ctx)
		matrixFlags.SetContext(ctx)
		studyFlags.SetContext(ctx)
		if (len(args) > 1) == (n.genesPath != "") {
			return asUsageError(errors.New("expected: corank " + command.Use + ", or --genes FILE in place of the genes"))
		}
		if _, err := n.selectFormat(); err != nil {
			return err
		}
		matrixOnlyFlags := matrixFlags.Flags()
		if len(n.evidence.paths) > 0 {
			matrixOnlyFlags = rankFlags.Flags()
		}
		isNetwork, err := detectNetworkInput(path, networkFlags.Flags(), matrixOnlyFlags)
		if err != nil {
			return err
		}
		if isNetwork {
			if err := n.evidence.rejectUnusedFlags(studyFlags.Flags()); err != nil {
				return err
			}
			view, err := openView(path)
			if err != nil {
				return err
			}
			defer view.Close()
			return n.listFromNetwork(ctx, view, args)
		}
		rows, err := openRows(path)
		if err != nil {
			return err
		}
		defer rows.Close()
		buildTable := func(ctx context.Context, genes []int32, options query.NeighborOptions) table.Batches {
			return query.MatrixNeighborTable(ctx, rows, genes, options)
		}
		return n.writeNeighbors(ctx, buildTable, rows.Genes, args, func() ([]string, error) { return rows.ExclusionReasons, nil })
	}
	return command
}

// detectNetworkInput reports whether path is a network rather than a matrix, and rejects the flags of the
// other kind of input.
func detectNetworkInput(path string, networkFlags, matrixFlags *pflag.FlagSet) (bool, error) {
	if _, err := os.Stat(path); err != nil && path != "-" {
		return false, err
	}
	isNetwork := isNetwork(path)
	kind := "a matrix"
	inapplicableFlags := networkFlags
	if isNetwork {
		kind = "a network"
		inapplicableFlags = matrixFlags
	}
	if name := findChangedFlag(inapplicableFlags, ""); name != "" {
		return false, asUsageError(fmt.Errorf("--%s does not apply to %s, which is %s", name, path, kind))
	}
	return isNetwork, nil
}

// newRowsOpener adds the flags of addRankFlags to command, and returns a function that opens a matrix with them and inputs.
func (a *app) newRowsOpener(command *cobra.Command, inputs *inputFlags) func(path string) (*engine.Rows, error) {
	var options engine.Options
	addRankFlags(command, &options)
	return func(path string) (*engine.Rows, error) {
		ctx := inputs.command.Context()
		options.Limits = a.limits
		options.Listener = a.listener()
		if err := options.Check(); err != nil {
			return nil, asUsageError(err)
		}
		reader, recipe, err := inputs.recipe.openWithRecipe(ctx, func() (*matrix.Reader, error) { return inputs.openFiles(path) })
		if err != nil {
			return nil, err
		}
		rowOptions := options
		rowOptions.Normalize = recipe
		return engine.OpenRows(ctx, reader, rowOptions)
	}
}

func (n *neighborsJob) listFromNetwork(ctx context.Context, view *query.View, args []string) error {
	if n.options.Negative && view.Origin == netfile.Built && !view.Scoring.Absolute {
		return asUsageError(
			fmt.Errorf(
				"%s stores the best positive neighbors; for --negative, use its matrix instead, or build with --absolute",
				view.Path,
			),
		)
	}
	if n.with != nil {
		n.status.log("a network lists only the pairs that it stores; use its matrix for any other")
	}
	if n.options.Combined && len(n.evidence.paths) > 0 {
		return asUsageError(errors.New("--combined lists genes rather than pairs, so it has no columns for --matrix"))
	}
	buildTable := func(ctx context.Context, genes []int32, options query.NeighborOptions) table.Batches {
		return n.evidence.addTo(ctx, view, view.NeighborTable(ctx, genes, options))
	}
	return n.writeNeighbors(ctx, buildTable, view.Genes, args, view.ExclusionReasons)
}

// writeNeighbors resolves the genes of args or of the flags among ids, and writes the table of their neighbors.
func (n *neighborsJob) writeNeighbors(
	ctx context.Context, buildTable func(context.Context, []int32, query.NeighborOptions) table.Batches,
	ids, args []string, getExclusionReasons func() ([]string, error),
) error {
	resolver, err := n.labeller.loadResolver(ctx, ids, args[0])
	if err != nil {
		return err
	}
	_, genes, err := n.readGeneSelection(ctx, resolver, args[1:], n.genesPath, query.ReadGenes)
	if err == nil && n.genesPath != "" {
		genes, err = n.removeExcluded(genes, ids, getExclusionReasons)
	}
	if err != nil {
		return err
	}
	if _, n.options.With, err = n.readGeneSelection(ctx, resolver, n.with, "", nil); err != nil {
		return err
	}
	result := buildTable(ctx, genes, n.options)
	return n.writeTable(ctx, []string{args[0], n.genesPath, n.labeller.path}, n.labeller.labels.Add(result))
}

// removeExcluded returns genes without the excluded ones, and logs their number.
func (n *neighborsJob) removeExcluded(genes []int32, ids []string, getExclusionReasons func() ([]string, error)) ([]int32, error) {
	reasons, err := getExclusionReasons()
	if err != nil {
		return nil, err
	}
	isExcluded := func(gene int32) bool { return reasons[gene] != "" }
	retained := slices.DeleteFunc(slices.Clone(genes), isExcluded)
	if len(retained) == 0 {
		return genes, nil // The look-up will give the reason.
	}
	if i := slices.IndexFunc(genes, isExcluded); i >= 0 {
		n.status.log(
			fmt.Sprintf(
				"%d genes of %s were left out, such as %q: %s",
				len(genes)-len(retained),
				n.genesPath,
				ids[genes[i]],
				reasons[genes[i]],
			),
		)
	}
	return retained, nil
}

// readGeneSelection resolves the genes of the file at path, which may include unknown ones, or else
// namedIDs, which must all be known.
func (a *app) readGeneSelection(
	ctx context.Context, ids *geneid.Resolver, namedIDs []string, path string, read func(context.Context, string) (query.Guides, error),
) (list query.Guides, genes []int32, err error) {
	if path == "" {
		for _, id := range namedIDs {
			gene, err := ids.Resolve(id)
			if err != nil {
				return list, nil, err
			}
			list.List = append(list.List, query.Guide{ID: id})
			genes = append(genes, gene)
		}
		return list, genes, nil
	}
	if list, err = read(ctx, path); err != nil {
		return list, nil, err
	}
	genes, message, err := ids.ResolveAll(list.IDs(), list.Name)
	a.logIfNotEmpty(message)
	return list, slices.DeleteFunc(genes, func(gene int32) bool { return gene == geneid.Missing }), err
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/corank/corank/cmd/internal/figure"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/functional"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneset"
	"github.com/spf13/cobra"
)

func init() { register(evaluateGroup, (*app).knownLinksCommand) }

const knownLinksHelp = `Compare a network's edges with gold standards, after NetMiner (Yu et al. 2018).
Positive pairs share a term, or are in --links. Negative pairs are in small, unrelated
processes. Only eligible pairs count, which are those that a standard could contain:
two annotated genes, two genes of a table of interactions, or a regulator and any gene.
A fold is a standard's fraction of the eligible edges over its fraction of the eligible
pairs: a good network is above 1 on positives, and below 1 on negatives.

Rows of metric and value:
  edges, pairs                    the network's edges, and all pairs of its genes
  positives, negatives            the pairs in each standard
  similarity_threshold            the maximum similarity of the genes of a negative pair
  positive_hits, negative_hits    the edges in each standard
  positive_fold, negative_fold    their folds
  top_score_...                   the folds of the best 5% of the edges
  top_abundance_...               with --matrix: of the 5% whose genes are most abundant
  top_expressing_samples_...      and of the 5% whose genes are expressed in most samples
  eligible_edges, eligible_pairs  those that the positives could contain
  negative_eligible_...           those that the negatives could contain
  precision, recall               positive_hits over eligible_edges, and over positives
  aupr, random_aupr               the area under precision against recall, and that of a random order
With --traits:
  traits, enriched_traits         the traits, and those with more edges than random genes have
  within_edges, within_pairs      among trait genes that share a trait
  between_edges, between_pairs    among those that do not
  trait_fold                      the density within over that between
-o DIR gets the tables summary, fold_enrichment (at each 5% of the edges) and traits.`

// knownLinksJob holds the flags of the known-links command.
type knownLinksJob struct {
	*app
	standards              *standardLoader
	openMatrix             func(paths ...string) (*matrix.Reader, error)
	traitsPath, matrixPath string
	options                functional.KnownLinksOptions
}

func (a *app) knownLinksCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "known-links NET [--annotation FILE] [--links FILE] [--traits FILE]",
		Short: "Count how many of a network's edges are known pairs, such as interactions, or join genes of a trait",
		Long:  knownLinksHelp,
		Example: `  corank known-links leaf.net --annotation go.gaf --ontology go-basic.obo --links ppi.tsv -o gold
  corank known-links leaf.net --traits traits.tsv`,
		Args: requireArgs(1, 1),
	}
	job := knownLinksJob{app: a, standards: a.addStandardFlags(command), openMatrix: a.addMatrixFlags(command)}
	openView := a.addViewFlags(command)
	out := a.addOutputDirFlags(command)
	addLabelsFlag(command)
	flags := command.Flags()
	flags.StringVar(&job.options.LinkType, "link-type", "auto",
		"take --links as this `TYPE`: directed (regulators first), undirected, or auto, from the genes in each column")
	flags.BoolVar(&job.options.AllPairs, "all-pairs", false, "count every pair of genes as eligible, as NetMiner does")
	flags.StringVar(
		&job.traitsPath,
		"traits",
		"",
		"compare links within and between the traits in `FILE`: a table of gene and trait, or GMT",
	)
	flags.StringVar(&job.matrixPath, "matrix", "", "also rank the edges by their genes' abundance and expressing samples in `MATRIX`")
	flags.Float64Var(&job.options.ExpressedAbove, "expressed-above", 0, "count a sample as expressing a gene if its value is above `X`")
	job.options.Permutations = flags.Int("permutations", 1000, "compare each trait with at least `N` random sets of genes, or 0 for none")
	markInputs(command, "traits", "matrix")
	command.MarkFlagsOneRequired("annotation", "links", "traits")

	command.RunE = func(command *cobra.Command, args []string) error {
		if *job.options.Permutations < 0 {
			return asUsageError(fmt.Errorf("--permutations must not be negative, got %d", *job.options.Permutations))
		}
		if job.matrixPath != "" && !job.standards.isSet() {
			return asUsageError(errors.New("--matrix needs --annotation or --links"))
		}
		if err := option.CheckChoice("LinkType", job.options.LinkType, "auto", "directed", "undirected"); err != nil {
			return asUsageError(err)
		}
		view, err := openView(args[0])
		if err != nil {
			return err
		}
		defer view.Close()
		return out.writeTables(command.Context(), args, func() ([]namedTable, error) { return job.run(command.Context(), view) })
	}
	return command
}

func (j *knownLinksJob) run(ctx context.Context, view *query.View) (_ []namedTable, err error) {
	options := j.options
	options.Seed = j.seed
	options.Limits = j.limits
	options.Listener = j.listener()
	options.Knowledge, err = j.standards.loadKnowledge(ctx, view.Genes, view.Path, func() (*geneset.Sets, error) {
		return j.standards.annotation.loadAllForView(ctx, view)
	})
	if err != nil {
		return nil, err
	}
	if j.traitsPath != "" {
		traits := annotationLoader{app: j.app, source: geneset.Source{Annotation: j.traitsPath, Exclude: []string{}}}
		options.Traits, err = traits.loadAllForView(ctx, view)
		if err != nil {
			return nil, fmt.Errorf("--traits takes a GMT file, or a table with the columns gene and trait: %w", err)
		}
	}
	if j.matrixPath != "" {
		options.Matrix, err = j.openMatrix(j.matrixPath)
		if err != nil {
			return nil, err
		}
		defer options.Matrix.Close()
	}
	result, err := functional.CountKnownLinks(ctx, view, options)
	if err != nil {
		return nil, err
	}
	tables := []namedTable{{"summary", tabulate.FromMetrics(result.Summary, "")}}
	if result.FoldEnrichment != nil {
		tables = append(tables, namedTable{"fold_enrichment", appendCutColumn(result.FoldEnrichment, view)})
	}
	if result.Traits != nil {
		tables = append(tables, namedTable{"traits", result.Traits})
	}
	return tables, nil
}

// appendCutColumn adds to rows the column network_cut, which describes the edges of view for a figure.
func appendCutColumn(rows table.Batches, view *query.View) table.Batches {
	texts := []string{figure.DescribeViewCut(view)}
	return func(yield func(table.Batch, error) bool) {
		for batch, err := range rows {
			if err == nil {
				values := table.Coded{Codes: make([]int32, batch.RowCount()), Texts: texts}
				batch = append(slices.Clip(batch), table.Column{Name: "network_cut", Values: values})
			}
			if !yield(batch, err) {
				return
			}
		}
	}
}

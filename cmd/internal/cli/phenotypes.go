package cli

import (
	"context"

	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/internal/query/phenotype"
	"github.com/corank/corank/query"
	"github.com/spf13/cobra"
)

func init() { register(evaluateGroup, (*app).phenotypesCommand) }

const phenotypesHelp = `Find where the genes with a phenotype, such as essential genes, lie in a network.

The summary has the columns test, genes (the listed ones that it covers), observed,
expected and p (one-sided). Its tests:
  degree                  the median degree, against the other genes' (Wilcoxon)
  single_copy             genes without a family (with --families)
  unique_in_vicinity      genes with a family, but no relative within --hops
  significant_clusters    clusters with more listed genes than chance, at 5% FDR
  significant_candidates  unlisted genes with more listed neighbours, likewise

With -o DIR, also:
  degree      for each cut: edges, last_score, median_listed, median_other, u,
              p_greater and p_two_sided
  clusters    with --clusters: cluster, size, listed, expected, p_greater,
              p_two_sided and q (the FDR of p_greater)
  candidates  gene, degree and the same for its neighbours, best first

Genes that were excluded from the network are dropped from every test.
Degrees use every edge of the cut. Given no cut, the rest uses ranks up to 30.`

// phenotypeJob holds the flags of the phenotypes command.
type phenotypeJob struct {
	*app
	genesPath, clustersPath, familiesPath string
	options                               phenotype.Options
}

func (a *app) phenotypesCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "phenotypes NET --genes FILE",
		Short:   "Test where listed genes lie, and suggest more like them",
		Long:    phenotypesHelp,
		Example: "  corank phenotypes leaf.net --genes essential.txt --clusters modules.tsv --families families.tsv -o essential",
		Args:    requireArgs(1, 1),
	}
	job := phenotypeJob{app: a}
	openView := a.addViewFlags(command)
	out := a.addOutputDirFlags(command)
	addLabelsFlag(command)
	flags := command.Flags()
	flags.StringVar(&job.genesPath, "genes", "", "read the genes with the phenotype from `FILE`, one on each line")
	flags.StringVar(&job.clustersPath, "clusters", "", "test each cluster of this `FILE` of gene and cluster")
	flags.StringVar(&job.familiesPath, "families", "", "read a `FILE` of gene and family; a gene with none is single copy")
	flags.Var(newCountFlag(&job.options.Hops, 1), "hops", "search for relatives within N edges (default: 2)")
	flags.Var(newCountFlag(&job.options.MinLinks, 1), "min-links", "list candidates with at least N listed neighbours (default: 2)")
	markInputs(command, "genes", "clusters", "families")
	cobra.CheckErr(command.MarkFlagRequired("genes"))

	command.RunE = func(command *cobra.Command, args []string) error {
		view, err := openView(args[0])
		if err != nil {
			return err
		}
		defer view.Close()
		return out.writeTables(command.Context(), args, func() ([]namedTable, error) { return job.run(command.Context(), view) })
	}
	return command
}

func (j *phenotypeJob) run(ctx context.Context, view *query.View) ([]namedTable, error) {
	if err := j.labelSources.labelView(ctx, view); err != nil {
		return nil, err
	}
	listed, err := j.resolveGenes(ctx, view.IDs(), nil, j.genesPath)
	if err != nil {
		return nil, err
	}
	options := j.options
	options.Seed = j.seed
	options.Limits = j.limits
	options.Listener = j.listener()
	if j.familiesPath != "" {
		options.Families, err = clustering.Load(ctx, j.familiesPath, clustering.LoadOptions{
			GeneIDs: view.Genes, Labels: view.Labels, Source: view.Path, Families: true, Listener: options.Listener,
		})
		if err != nil {
			return nil, err
		}
	}
	if j.clustersPath != "" {
		options.Clusters, err = clustering.Load(ctx, j.clustersPath, clustering.LoadOptions{
			GeneIDs: view.Genes, Labels: view.Labels, Source: view.Path, Listener: options.Listener,
		})
		if err != nil {
			return nil, err
		}
	}
	result, err := phenotype.Analyze(ctx, view, listed, options)
	if err != nil {
		return nil, err
	}
	tables := []namedTable{
		{"summary", result.Summary},
		{"degree", result.Degree},
		{"candidates", j.labelSources.labels.Add(result.Candidates)},
	}
	if result.Clusters != nil {
		tables = append(tables, namedTable{"clusters", result.Clusters})
	}
	return tables, nil
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/enrich"
	"github.com/corank/corank/query/geneid"
	"github.com/corank/corank/query/graph"
	"github.com/spf13/cobra"
)

func init() { register(evaluateGroup, (*app).enrichCommand) }

const enrichHelp = `Find the terms that are over-represented in a list of genes. Name the genes, or give
--genes, --clusters or --subgraph. Given only a network, test its genes that have an edge.

The background is the genes that took part in NET, or those of MATRIX that are detected
and not constant. Listed genes outside it are dropped and counted.

Columns, for each term with q below --fdr, best first:
  cluster          the cluster, with --clusters
  term, name, namespace
  hits, list_size  the listed genes that have the term, and all the listed genes
  term_size        the background genes that have the term
  p, q             Fisher's one-sided p, and its Benjamini-Hochberg correction over all terms
  background       the number of background genes
  fold             hits/list_size over term_size/background
  genes            the listed genes that have the term; gene_symbols names them, if it can`

// enrichJob holds the flags of the enrich command.
type enrichJob struct {
	*app
	annotation                            *annotationLoader
	openView                              func(path string) (*query.View, error)
	openMatrix                            func(paths ...string) (*matrix.Reader, error)
	genesPath, clustersPath, subgraphPath string
	options                               enrich.Options
}

func (a *app) enrichCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "enrich NET|MATRIX [GENE...] --annotation FILE",
		Short: "Find the terms that are enriched in a gene list, subgraph or cluster",
		Long:  enrichHelp,
		Example: `  corank enrich leaf.net --genes induced.txt --annotation go.gaf --ontology go-basic.obo
  corank enrich counts.tsv --clusters clusters.tsv --annotation mercator.txt`,
		Args: requireArgs(1, -1),
	}
	job := enrichJob{
		app:        a,
		annotation: a.addAnnotationFlags(command, termSelection{minSize: 2}),
		openView:   a.addViewFlags(command),
	}
	out := a.addOutputFlags(command)
	labeller := addLabelsFlag(command)
	flags := command.Flags()
	flags.StringVar(&job.genesPath, "genes", "", "test the genes listed in `FILE`")
	job.openMatrix = a.addMatrixFlags(command) // After --genes, which it would otherwise define.
	flags.StringVar(&job.clustersPath, "clusters", "", "test each cluster in `FILE`, a table of gene and cluster")
	flags.StringVar(&job.subgraphPath, "subgraph", "", "test the genes that have an edge in the network `NET`")
	flags.BoolVar(
		&job.options.AnnotatedOnly,
		"annotated-only",
		false,
		"count only the genes that have a term, in the list and in the background",
	)
	flags.Var(newCountFlag(&job.options.Limit, 0), "limit", "list at most the best N terms of each list or cluster (default: all)")
	addFDRFlag(command, &job.options.FDR)
	markInputs(command, "genes", "clusters", "subgraph")
	command.MarkFlagsMutuallyExclusive("genes", "clusters", "subgraph")
	cobra.CheckErr(command.MarkFlagRequired("annotation"))

	command.RunE = func(command *cobra.Command, args []string) error {
		path := args[0]
		namedIDs := args[1:]
		hasListFile := job.genesPath != "" || job.clustersPath != ""
		if len(namedIDs) > 0 && (hasListFile || job.subgraphPath != "") {
			return asUsageError(errors.New("name genes or give --genes, --clusters or --subgraph, but not both"))
		}
		hasCut := slices.ContainsFunc([]string{"max-rank", "min-value", "top"}, flags.Changed)
		if hasCut && (len(namedIDs) > 0 || hasListFile) {
			return asUsageError(errors.New("a cut selects the genes that have an edge, so it does not apply to listed genes or clusters"))
		}
		result, err := job.run(command.Context(), path, namedIDs)
		if err != nil {
			return err
		}
		return out.writeTable(command.Context(), []string{path}, labeller.labels.Add(result.Table()))
	}
	return command
}

// addFDRFlag adds --fdr to command. *fdr stays 0 unless the flag is set.
func addFDRFlag(command *cobra.Command, fdr *float64) {
	command.Flags().Var(parsedFlag{"Q", func(text string) (err error) {
		*fdr, err = strconv.ParseFloat(text, 64)
		if err != nil || !(*fdr > 0 && *fdr <= 1) {
			return errors.New("expected a number in (0, 1]")
		}
		return nil
	}}, "fdr", fmt.Sprintf("list terms with a q below this, or 1 for all (default: %v)", stats.DefaultFDR))
}

// omitEmptyPaths returns the paths that are not empty.
func omitEmptyPaths(paths ...string) []string {
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// run tests the requested genes against the background of the network or matrix at path.
func (j *enrichJob) run(ctx context.Context, path string, namedIDs []string) (*enrich.Result, error) {
	if !isNetwork(path) {
		reader, err := j.openMatrix(path)
		if err != nil {
			return nil, err
		}
		defer reader.Close()
		geneIDs, background, err := enrich.ScanMatrix(ctx, reader, j.limits)
		if err != nil {
			return nil, err
		}
		return j.testLists(ctx, path, geneIDs, background, namedIDs)
	}
	// The cut flags apply only to the network that gives the list.
	view, err := query.Open(ctx, path, network.Cut{}, j.limits.Threads)
	if err != nil {
		return nil, err
	}
	defer view.Close()
	j.labelSources.addNetwork(view)
	return j.testLists(ctx, path, view.Genes, view, namedIDs)
}

// testLists loads the lists and the annotation over geneIDs, the genes of path, and tests them against background.
func (j *enrichJob) testLists(
	ctx context.Context,
	path string,
	geneIDs []string,
	background enrich.Background,
	namedIDs []string,
) (*enrich.Result, error) {
	options := j.options
	options.Limits = j.limits
	options.Listener = j.listener()
	exclusionReasons, err := background.ExclusionReasons()
	if err != nil {
		return nil, err
	}
	allTerms, err := j.annotation.loadAll(ctx, geneIDs, exclusionReasons, path)
	if err != nil {
		return nil, err
	}
	lists, clusterNames, err := j.readLists(ctx, path, geneIDs, namedIDs)
	if err != nil {
		return nil, err
	}
	options.ClusterNames = clusterNames
	sets, err := j.annotation.selectTerms(allTerms)
	if err != nil {
		return nil, err
	}
	result, err := enrich.Run(ctx, background, sets, lists, options)
	if err != nil {
		return nil, err
	}
	if len(lists) == 1 && result.ListSizes[0] == result.BackgroundSize {
		return nil, fmt.Errorf("the list is all %d genes of %s, so no term can be enriched; "+
			"give the whole network or matrix first, and then --genes, --clusters or --subgraph", result.BackgroundSize, path)
	}
	options.Infof("enriched terms against a background of %d genes: %d", result.BackgroundSize, len(slices.Concat(result.Hits...)))
	return result, nil
}

// readLists returns the lists to test, as indexes into the geneIDs of path. clusterNames is nil without --clusters.
func (j *enrichJob) readLists(
	ctx context.Context,
	path string,
	geneIDs, namedIDs []string,
) (lists [][]int32, clusterNames []string, err error) {
	resolver, err := j.labelSources.loadResolver(ctx, geneIDs, path)
	if err != nil {
		return nil, nil, err
	}
	if j.clustersPath != "" {
		partition, err := clustering.Load(ctx, j.clustersPath, clustering.LoadOptions{
			GeneIDs: geneIDs, Labels: j.labelSources.getByID(), Source: path, Listener: j.listener(),
		})
		if err != nil {
			return nil, nil, err
		}
		lists = partition.Members()[1:]
		if len(lists) == 0 {
			return nil, nil, fmt.Errorf("%s puts no gene in a cluster; 0 means none", j.clustersPath)
		}
		for i := range lists {
			clusterNames = append(clusterNames, partition.Name(int32(i+1)))
		}
		return lists, clusterNames, nil
	}
	var genes []int32
	switch {
	case len(namedIDs) > 0 || j.genesPath != "":
		genes, err = j.resolveGenes(ctx, resolver, namedIDs, j.genesPath)
	case j.subgraphPath != "":
		genes, err = j.readVertices(ctx, j.subgraphPath, resolver)
	case isNetwork(path):
		genes, err = j.readVertices(ctx, path, resolver)
	default:
		err = asUsageError(errors.New("name the genes to test, or give --genes, --clusters or --subgraph"))
	}
	return [][]int32{genes}, nil, err
}

// readVertices returns the genes of resolver that have an edge in the network at path.
func (j *enrichJob) readVertices(ctx context.Context, path string, resolver *geneid.Resolver) ([]int32, error) {
	view, err := j.openView(path)
	if err != nil {
		return nil, err
	}
	defer view.Close()
	if err := inspect.RequireEdges(ctx, view); err != nil {
		return nil, err
	}
	g, err := workgraph.LoadWithin(ctx, view, graph.Unweighted, workgraph.Work{}, j.limits)
	if err != nil {
		return nil, err
	}
	var vertexIDs []string
	for _, gene := range g.Vertices() {
		vertexIDs = append(vertexIDs, g.Genes[gene])
	}
	return j.resolveList(resolver, vertexIDs, path)
}

// resolveGenes returns the genes of namedIDs and of the list file at listPath,
// in ascending order. It returns nil if both are empty.
func (a *app) resolveGenes(ctx context.Context, resolver *geneid.Resolver, namedIDs []string, listPath string) ([]int32, error) {
	var genes []int32
	if listPath != "" {
		list, err := query.ReadGenes(ctx, listPath)
		if err != nil {
			return nil, err
		}
		genes, err = a.resolveList(resolver, list.IDs(), list.Name)
		if err != nil {
			return nil, err
		}
	}
	for _, id := range namedIDs {
		gene, err := resolver.Resolve(id)
		if err != nil {
			return nil, err
		}
		genes = append(genes, gene)
	}
	return geneid.Distinct(genes), nil
}

// resolveList returns the distinct genes of ids, and logs the IDs of listName that match none.
func (a *app) resolveList(resolver *geneid.Resolver, ids []string, listName string) ([]int32, error) {
	genes, message, err := resolver.ResolveAll(ids, listName)
	a.listener().Info(message)
	return geneid.Distinct(genes), err
}

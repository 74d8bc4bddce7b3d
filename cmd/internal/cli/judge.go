package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/corank/corank/internal/format/genefile"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneset"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func init() { register(evaluateGroup, (*app).judgeCommand) }

// judgeJob holds the flags of the judge command.
type judgeJob struct {
	*app
	command    *cobra.Command
	output     *output
	openView   func(path string) (*query.View, error)
	expression *expressionFlags
	annotation *annotationLoader
	options    clustering.JudgeOptions
	matrixPath string
	// networkFlags are the flags that require a network.
	networkFlags []*pflag.Flag
}

func (a *app) judgeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "judge NET|MATRIX [CLUSTERS...]",
		Short: "Score clusterings and trees of genes, not edges, side by side",
		Long: `Score clusterings and trees, from corank or from elsewhere, with a row for each.

CLUSTERS are tables of gene and cluster. Modularity uses the same default cut
as cluster.

Columns:
  name                   the file
  genes, unassigned      how many genes are in a cluster or tree, and in none
  clusters               how many there are
  size_min ... size_max  the quartiles of their sizes
  modularity             Newman's Q with --weights; modularity_unweighted has none
  davies_bouldin         scatter over separation, from the matrix (lower is better);
                         davies_bouldin_rms takes scatter as a root mean square
  mutual_information     with the terms of --annotation, summed, in nats; by default
                         of the terms with at least 10 genes
  clusterjudge_z         how far that lies above 1,000 shuffles of the labels
  ari_NAME               the adjusted Rand index with each clustering
  junctions_NAMESPACE    a tree's junctions whose leaves all share a term; by default
                         of the terms with 5 to 19 genes, IEA included`,
		Example: `  corank judge leaf.net hcca.tsv mcl.tsv --matrix logtpm.tsv --annotation go.gaf --ontology go.obo
  corank judge logtpm.tsv --tree pcc.nwk --tree mr.nwk --annotation go.gaf --ontology go.obo`,
		Args: requireArgs(1, -1),
	}
	j := &judgeJob{app: a, command: command, output: a.addOutputFlags(command)}
	j.expression = a.addExpressionFlags(command, j.output)
	j.annotation = a.addAnnotationFlags(command, termSelection{})
	j.networkFlags = collectAddedFlags(command, func() {
		j.openView = a.addViewFlags(command)
		addWeightsFlag(command, &j.options.Weights)
		command.Flags().StringVar(&j.matrixPath, "matrix", "", "take expression from `FILE`, the matrix that NET was built from")
	})
	command.Flags().StringArrayVar(&j.options.TreePaths, "tree", nil, "score the Newick tree in `FILE`; repeat for more")
	markInputs(command, "matrix", "tree")
	command.RunE = func(command *cobra.Command, args []string) error {
		j.options.PartitionPaths = args[1:]
		switch {
		case len(args) == 1 && j.options.TreePaths == nil:
			return asUsageError(errors.New("name a table of clusters, or a tree with --tree"))
		case j.options.TreePaths != nil && !j.annotation.isSet():
			return asUsageError(errors.New("trees are scored by the terms of their genes; set --annotation"))
		case !isNetwork(args[0]) && slices.ContainsFunc(j.networkFlags, func(flag *pflag.Flag) bool { return flag.Changed }):
			return asUsageError(errors.New("--matrix, --weights and cuts require a network, which " + args[0] + " is not"))
		}
		return j.run(command.Context(), args[0])
	}
	return command
}

// run scores the partitions and trees against the network or matrix at sourcePath.
func (j *judgeJob) run(ctx context.Context, sourcePath string) (err error) {
	var input clustering.Input
	matrixPath := sourcePath
	if isNetwork(sourcePath) {
		matrixPath = j.matrixPath
		input.View, err = j.openView(sourcePath)
		if err != nil {
			return err
		}
		defer input.View.Close()
	}
	options := j.buildOptions(sourcePath)
	if matrixPath != "" {
		input, err = j.expression.openInput(ctx, matrixPath, input.View, false)
		if err != nil {
			return err
		}
		options.Limits = input.Engine.Limits
	}
	scores, err := clustering.Judge(ctx, input, options)
	if err != nil {
		return err
	}
	inputPaths := slices.Concat(
		omitEmptyPaths(sourcePath, j.matrixPath),
		options.PartitionPaths,
		options.TreePaths,
		j.annotation.getInputPaths(),
		j.expression.paths(),
	)
	return j.output.writeTable(ctx, inputPaths, scores)
}

// buildOptions returns the options that the flags specify. sourceName is the network or matrix in messages.
func (j *judgeJob) buildOptions(sourceName string) clustering.JudgeOptions {
	options := j.options
	options.Seed = j.seed
	options.Limits = j.limits
	options.Listener = j.listener()
	if j.command.Flags().Changed("min-term-size") {
		options.MinTermSize = &j.annotation.minSize
	}
	if j.command.Flags().Changed("max-term-size") {
		options.MaxTermSize = &j.annotation.maxSize
	}
	if !j.annotation.isSet() {
		return options
	}
	options.LoadTerms = func(ctx context.Context, geneIDs, exclusionReasons []string, includeIEA bool) (*geneset.Sets, error) {
		loader := *j.annotation
		loader.withIEA = includeIEA
		terms, err := loader.loadAll(ctx, geneIDs, exclusionReasons, sourceName)
		if err != nil || loader.namespace == "" {
			return terms, err
		}
		return terms.In(genefile.NormalizeNamespace(loader.namespace))
	}
	return options
}

package cli

import (
	"context"
	"errors"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/spf13/cobra"
)

func init() { register(evaluateGroup, (*app).preservationCommand) }

const preservationHelp = `Test whether the clusters of the matrix REFERENCE hold in the matrix TEST, by the
statistics of WGCNA's modulePreservation (Langfelder et al. 2011).

Columns:
  cluster, genes  the cluster, and its genes that vary in both matrices
  z_summary       the mean of z_density and z_connectivity. Below 2 is no evidence
                  of preservation, and above 10 strong evidence. It grows with size.
  median_rank     the cluster's median rank on the seven statistics; 1 is the best
                  preserved. It depends little on size.
  p, q            the permutation p-value of z_summary, which is at least
                  1/(permutations + 1), and its FDR among the clusters
  z_density, z_connectivity, median_rank_density, median_rank_connectivity
                  the medians over each group of statistics

Each statistic follows, with its Z score (z_...) and its p-value (p_...).
Density, or whether the genes are still co-expressed in TEST:
  prop_var_explained   the mean kME², where kME is a gene's r with the eigengene
  mean_sign_aware_kme  the mean kME, each with its sign in REFERENCE as positive
  mean_sign_aware_cor  the mean r of the pairs, likewise
  mean_adj             the mean adjacency of the pairs, r^6
Connectivity, or whether the same genes and pairs lead in both matrices:
  cor_kim              the correlation of the genes' sums of adjacencies
  cor_kme              the correlation of their kME
  cor_cor              the correlation of the pairs' r`

func (a *app) preservationCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "preservation REFERENCE TEST --clusters FILE",
		Short: "Test whether clusters hold in a second matrix",
		Long:  preservationHelp,
		Example: `  corank preservation female.tsv male.tsv --clusters modules/clusters.tsv -o preservation.tsv
  corank plot preservation preservation.tsv -o preservation.pdf`,
		Args: requireArgs(2, 2),
	}
	destination := a.addOutputFlags(command)
	expression := a.addExpressionFlags(command, destination)
	var options clustering.PreservationOptions
	flags := command.Flags()
	clustersPath := flags.String("clusters", "", "read the clusters of REFERENCE from this `FILE` of gene and cluster")
	markInputs(command, "clusters")
	flags.Var(newCountFlag(&options.Permutations, 1), "permutations",
		"draw N random gene sets for each cluster (default: 100)")
	flags.Var(newCountFlag(&options.MaxSize, 1), "max-size",
		"test a larger cluster on a random N of its genes (default: 1000)")
	flags.BoolVar(&options.Signed, "signed", false, "for modules of a signed network, use the adjacency ((1 + r)/2)^12")
	command.RunE = func(command *cobra.Command, args []string) error {
		if *clustersPath == "" {
			return asUsageError(errors.New("--clusters must name a table of gene and cluster, such as corank cluster writes"))
		}
		if err := options.Check(); err != nil {
			return asUsageError(err)
		}
		ctx := command.Context()
		// The output is staged first, so that an existing file fails before the work.
		return destination.writeTable(ctx, append(expression.paths(), args...), func(yield func(table.Batch, error) bool) {
			batch, err := computePreservation(ctx, expression, args[0], args[1], *clustersPath, options)
			a.status.stop()
			yield(batch, err)
		})
	}
	return command
}

// computePreservation opens the two matrices as expression specifies, and completes options from it.
func computePreservation(
	ctx context.Context, expression *expressionFlags, referencePath, testPath, clustersPath string,
	options clustering.PreservationOptions,
) (table.Batch, error) {
	reference, engineOptions, err := expression.open(ctx, referencePath)
	if err != nil {
		return nil, err
	}
	defer reference.Close()
	test, _, err := expression.open(ctx, testPath)
	if err != nil {
		return nil, err
	}
	options.Seed = expression.seed
	options.Normalize = engineOptions.Normalize
	options.MinOverlap = engineOptions.MinOverlap
	options.Limits = engineOptions.Limits
	options.Listener = engineOptions.Listener
	return clustering.ComputePreservation(ctx, reference, test, clustersPath, options)
}

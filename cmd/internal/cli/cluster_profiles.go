package cli

import (
	"errors"

	"github.com/corank/corank/internal/query/clustering"
	"github.com/spf13/cobra"
)

func init() { register(queryGroup, (*app).profilesCommand) }

func (a *app) profilesCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "profiles MATRIX CLUSTERS",
		Short: "Give each cluster's mean expression in each tissue or other group",
		Long: `Give each cluster's mean profile in each group of samples, or in each sample.

CLUSTERS is any table of gene and cluster. Each gene is first turned into
z-scores, so that highly expressed genes do not outweigh the rest.

Columns:
  cluster, group  the cluster, and a value of --group (or else a sample)
  genes, samples  how many of each the mean is over
  mean            the mean z-score
  sd              the standard deviation of the genes' own means in the group`,
		Example: "  corank profiles logtpm.tsv modules.tsv --samples sheet.csv --group tissue",
		Args:    requireArgs(2, 2),
	}
	destination := a.addOutputFlags(command)
	expression := a.addExpressionFlags(command, destination)
	groupColumn := command.Flags().String("group", "", "group the samples by this `COLUMN` of --samples")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		errUnpaired := asUsageError(errors.New("--group names a column of the sample sheet in --samples; set both"))
		if *groupColumn == "" && expression.samplesPath != "" && expression.Steps == nil {
			return errUnpaired
		}
		input, err := expression.openInput(ctx, args[0], nil, true)
		if err != nil {
			return err
		}
		defer input.Matrix.Close()
		if *groupColumn != "" && input.Samples == nil && input.Matrix.SampleSheet() == nil {
			return errUnpaired
		}
		return destination.writeTable(
			ctx,
			append(expression.paths(), args...),
			clustering.ComputeGroupMeans(ctx, input, args[1], *groupColumn),
		)
	}
	return command
}

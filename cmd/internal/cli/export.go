package cli

import (
	"errors"
	"slices"

	"github.com/corank/corank/internal/format/lake"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/internal/query/transfer"
	"github.com/spf13/cobra"
)

func init() { register(exportGroup, (*app).exportCommand) }

func (a *app) exportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "export NET LAKE",
		Short: "Add a network to a lake of Hive-partitioned Parquet",
		Long: `Add a network, or a cut of it, to the directory LAKE, with tables of its genes,
clusters and provenance. Each of the four is one dataset across all the networks:
LAKE/networks (the edges), LAKE/genes, LAKE/clusters and LAKE/provenance.
LAKE/views.sql gives DuckDB a view of each, and the macros neighbors, cut and shared_edges.
Exporting the same NET again replaces it, and nothing else.

An export first upgrades a lake of an earlier format, and completes any interrupted
export. With --upgrade, give LAKE alone.`,
		Example: `  corank export leaf.net lake --max-rank 100 --clusters modules.tsv
  cd lake && duckdb -init views.sql -c "select network, count(*) from edges group by all"
  corank export --upgrade lake`,
	}
	isUpgrade := command.Flags().Bool("upgrade", false, "only convert LAKE to the current format")
	command.Args = func(command *cobra.Command, args []string) error {
		if !*isUpgrade {
			return requireArgs(2, 2)(command, args)
		}
		if len(args) != 1 {
			return errors.New("expected: corank export --upgrade LAKE")
		}
		return nil
	}
	openView := a.addViewFlags(command)
	name := command.Flags().String("name", "", "call the network `NAME` in the lake (default: its directory's name, without .net)")
	clustersPath := command.Flags().String("clusters", "", "also export the table of gene and cluster in `FILE`")
	markInputs(command, "clusters")
	command.RunE = func(command *cobra.Command, args []string) error {
		if *isUpgrade {
			return lake.Upgrade(command.Context(), args[0], a.listener())
		}
		view, err := openView(args[0])
		if err != nil {
			return err
		}
		defer view.Close()
		options := transfer.ExportOptions{Limits: a.limits, Listener: a.listener(), Name: *name, Force: a.force}
		if *clustersPath != "" {
			partition, err := clustering.Load(command.Context(), *clustersPath,
				clustering.LoadOptions{Listener: a.listener(), GeneIDs: view.Genes, Labels: view.Labels, Source: view.Path})
			if err != nil {
				return err
			}
			options.Clusters = map[string]string{}
			for gene, label := range partition.Labels {
				if label > 0 {
					options.Clusters[partition.Genes[gene]] = partition.Name(label)
				}
			}
		}
		err = transfer.Export(command.Context(), view, args[1], options)
		if optionError, ok := errors.AsType[*option.Error](err); ok && slices.Equal(optionError.Fields, []string{"Name"}) {
			return asUsageError(err)
		}
		return err
	}
	return command
}

package cli

import (
	"context"
	"fmt"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/internal/resource"
	"github.com/spf13/cobra"
)

func init() { register(queryGroup, (*app).metaCommand) }

func (a *app) metaCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "meta NET CLUSTERS",
		Short: "Connect clusters into a meta-network",
		Long: `Connect the clusters of a table of gene and cluster, by the edges between them.
Use the cut and weights that made the clusters.

Columns:
  cluster_a, cluster_b    the pair
  connectivity            the mean of weight/outgoing_a and weight/outgoing_b
  weight                  of the edges between the two
  outgoing_a, outgoing_b  of each one's edges to any other cluster

With -o NET, the clusters are the genes of a network whose value is the connectivity.`,
		Example: `  corank cluster leaf.net -o modules.tsv
  corank meta leaf.net modules.tsv -o modules.net`,
		Args: requireArgs(2, 2),
	}
	openView := a.addViewFlags(command)
	destination := a.addTableOrNetworkFlags(command)
	var weighting clustering.Weighting
	addWeightsFlag(command, &weighting)
	minConnectivity := command.Flags().Float64(
		"min-connectivity",
		clustering.DefaultConnectivity,
		"connect clusters with a connectivity of at least `X`",
	)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		if !(*minConnectivity >= 0 && *minConnectivity <= 1) {
			return asUsageError(fmt.Errorf("--min-connectivity must be in [0, 1], got %v", *minConnectivity))
		}
		view, err := openView(args[0])
		if err != nil {
			return err
		}
		defer view.Close()
		partition, err := clustering.Load(
			ctx,
			args[1],
			clustering.LoadOptions{GeneIDs: view.Genes, Labels: view.Labels, Source: view.Path, Listener: a.listener()},
		)
		if err != nil {
			return err
		}
		if partition.ClusterCount() == 0 {
			return fmt.Errorf("%s assigns no gene to a cluster, so there is nothing to connect", args[1])
		}
		g, err := a.loadTraversalGraph(ctx, view, weighting.RequiredWeights())
		if err != nil {
			return err
		}
		weights, err := weighting.ComputeWeights(g, view.Scoring)
		if err != nil {
			return fmt.Errorf("%s: %w", view.Path, err)
		}
		meta, err := clustering.BuildMetaNetwork(g, weights, partition, *minConnectivity)
		if err != nil {
			return err
		}
		return destination.writeTableOrNetwork(ctx, args, meta, "clusters")
	}
	return command
}

// tableOrNetwork is a result that can be written as a table or stored as a network.
type tableOrNetwork interface {
	Table() table.Batches
	Save(context.Context, disk.Target, resource.Limits) (*network.Manifest, error)
}

// addTableOrNetworkFlags adds the output flags of a command whose result is a tableOrNetwork.
func (a *app) addTableOrNetworkFlags(command *cobra.Command) *output {
	destination := a.addOutputFlags(command)
	command.Flags().Lookup("output").Usage = "store the edges as the network `NET`; a name such as x.csv gets the table instead"
	return destination
}

// writeTableOrNetwork stores result as a network if -o names one, and otherwise writes its table. vertexKind is a plural noun for messages.
func (o *output) writeTableOrNetwork(ctx context.Context, inputPaths []string, result tableOrNetwork, vertexKind string) error {
	if o.formatName != "" || checkNetworkName(o.path) != nil {
		return o.writeTable(ctx, inputPaths, result.Table())
	}
	manifest, err := result.Save(ctx, o.newNetworkTarget(o.path, inputPaths...), o.limits)
	if err != nil {
		return err
	}
	o.listener().Infof("wrote %s: %d edges among %d %s", o.path, manifest.Counts.Edges, manifest.Counts.Vertices, vertexKind)
	return nil
}

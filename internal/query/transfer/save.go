package transfer

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
)

// Save stores the view as a network at target, with all the genes and columns of
// its source. The manifest records origin, and parameters in addition to the source's.
func Save(
	ctx context.Context, view *query.View, target disk.Target, limits resource.Limits, origin string, parameters map[string]any,
) (*network.Manifest, error) {
	target.Inputs = append(slices.Clip(target.Inputs), view.Path)
	writer, err := netfile.NewWriter(ctx, target, limits, len(view.Extra))
	if err != nil {
		return nil, err
	}
	defer writer.Discard()
	exclusionReasons, err := view.ExclusionReasons()
	if err != nil {
		return nil, err
	}
	for block, err := range view.WithThreads(netfile.CountReadThreads(writer.Limits.Memory)).Blocks(ctx) {
		if err != nil {
			return nil, err
		}
		if err := writer.Edges.AddBlock(0, block); err != nil {
			return nil, err
		}
	}
	description := network.Description{
		Origin: origin, Parameters: map[string]any{}, Input: view.Input, Scoring: view.Scoring, Cut: view.Extent().Cut, Extra: view.Extra,
		Labels: view.Labels,
	}
	maps.Copy(description.Parameters, view.Parameters)
	for name, value := range parameters {
		// JSON cannot represent NaN.
		if number, isFloat := value.(float32); isFloat && math.IsNaN(float64(number)) {
			value = nil
		}
		description.Parameters[name] = value
	}
	if origin == netfile.Subgraph {
		description.Parameters[netfile.MemberCountParameter] = len(listIncludedGenes(exclusionReasons))
	}
	return writer.Finish(ctx, description, view.Genes, exclusionReasons)
}

// listIncludedGenes returns the indexes of the genes without an exclusion reason, ascending.
func listIncludedGenes(exclusionReasons []string) (geneIndexes []int32) {
	for gene, reason := range exclusionReasons {
		if reason == "" {
			geneIndexes = append(geneIndexes, int32(gene))
		}
	}
	return geneIndexes
}

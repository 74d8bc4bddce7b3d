package regulators

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
)

// exclusiveNetworkNames holds the directory names of the edges that only condition A, or only B, has.
var exclusiveNetworkNames = [2]string{"only_a.net", "only_b.net"}

// histogram counts correlations in equal bins from -1 to 1.
type histogram [100]int64

func (h *histogram) add(r float32) { h[min(len(h)-1, int((float64(r)+1)/2*float64(len(h))))]++ }

// buildNetworks runs PCIT on the targets and key regulators in each condition, and compares the two.
func (a *analysis) buildNetworks(ctx context.Context, outputDirectory string) (err error) {
	if a.filterGenes(isKey) == nil {
		a.Infof("no regulator has an impact factor beyond ±%v ({MinRIF}), so the networks hold just the targets", a.MinRIF)
	}
	genes := a.filterGenes(func(g *geneRecord) bool { return g.Target || g.Key })
	// The rest of the memory holds the matrix, its names and the tables.
	limits := a.Limits
	limits.Memory -= a.matrix.ResidentBytes() + 600*int64(len(a.matrix.Genes))
	defer func() {
		if memoryError, ok := errors.AsType[*resource.MemoryError](err); ok {
			matrixBytes := 8 * int64(len(a.matrix.Genes)*a.matrix.Stride())
			reservedBytes := a.Memory - limits.Memory + matrixBytes - a.matrix.ResidentBytes()
			err = &resource.MemoryError{Limit: a.Memory, Required: memoryError.Required + reservedBytes}
		}
	}()
	limits.Memory = max(limits.Memory, 1)
	var views [2]*query.View
	for condition, name := range netfile.ConditionNetworkNames {
		path := filepath.Join(outputDirectory, name)
		if err := a.buildConditionNetwork(ctx, condition, genes, path, limits); err != nil {
			return fmt.Errorf("in the condition %q: %w", a.Contrast[condition], err)
		}
		if views[condition], err = query.Open(ctx, path, network.Cut{}, 1); err != nil {
			return err
		}
		defer views[condition].Close()
	}
	for condition, name := range exclusiveNetworkNames {
		if err := a.writeExclusiveEdges(ctx, condition, genes, views, filepath.Join(outputDirectory, name), limits); err != nil {
			return err
		}
	}
	return nil
}

// buildConditionNetwork writes the PCIT network of genes in condition to path, and fills that
// condition's histogram of all pairs.
func (a *analysis) buildConditionNetwork(
	ctx context.Context,
	condition int,
	genes []*geneRecord,
	path string,
	limits resource.Limits,
) error {
	header := matrix.Header{Steps: a.matrix.Steps}
	ids := make([]string, len(genes))
	for _, sample := range a.sampleIndexes[condition] {
		header.Samples = append(header.Samples, a.matrix.Samples[sample])
	}
	header.Steps = append(slices.Clip(header.Steps), "select-samples="+a.Condition+":"+a.Contrast[condition])
	for i, gene := range genes {
		ids[i] = gene.ID
	}
	buffer := make([]float64, a.matrix.Stride())
	open := func() (*matrix.Reader, error) {
		return matrix.Generate(header, ids, 1, func(i int, row []float64) error {
			values, err := a.readConditionValues(genes[i], condition, buffer)
			copy(row, values)
			return err
		})
	}
	reader, err := open()
	if err != nil {
		return err
	}
	pearsonOptions := engine.Options{Normalize: normalize.Recipe{Steps: []string{normalize.None}}, Limits: limits, Progress: a.Progress}
	pcitOptions := pearsonOptions
	pcitOptions.Measure = engine.PCIT
	pcitOptions.Tolerance = a.Tolerance
	pcitOptions.Logger = event.NewLogger(func(message string) { a.Info(a.Contrast[condition] + ": " + message) })
	built, err := engine.BuildFrom(ctx, reader, path, pcitOptions)
	if err != nil {
		return err
	}
	a.edgeCounts[condition] = built.Counts.Edges

	if reader, err = open(); err != nil {
		return err
	}
	rows, err := engine.OpenRows(ctx, reader, pearsonOptions)
	if err != nil {
		return err
	}
	defer rows.Close()
	counts := make([]histogram, rows.Workers)
	err = rows.ForEachTile(ctx, nil, func(worker int, genes, neighbors []int32, values []float64) error {
		for i, gene := range genes {
			for j, neighbor := range neighbors {
				if gene < neighbor {
					counts[worker].add(float32(values[i*len(neighbors)+j]))
				}
			}
		}
		return nil
	})
	for _, count := range counts {
		for bin, pairs := range count {
			a.pairHistograms[condition][bin] += pairs
		}
	}
	return err
}

// writeExclusiveEdges writes to path the edges of views[condition] that the other view lacks. It
// also records that condition's degrees and its histogram of edges.
func (a *analysis) writeExclusiveEdges(
	ctx context.Context,
	condition int,
	genes []*geneRecord,
	views [2]*query.View,
	path string,
	limits resource.Limits,
) error {
	pending, err := netfile.NewWriter(ctx, disk.Target{Path: path}, limits, 0)
	if err != nil {
		return err
	}
	defer pending.Discard()
	view := views[condition]
	otherView := views[1-condition]
	// Both networks have the same gene indexes. marks[b] is a+1 if the other network has the edge (a, b).
	marks := make([]int32, len(genes))
	for i, gene := range genes {
		geneIndex := int32(i)
		edges, err := view.ReadGeneEdges(geneIndex, 0)
		if err != nil {
			return err
		}
		others, err := otherView.ReadGeneEdges(geneIndex, 0)
		if err != nil {
			return err
		}
		for _, edge := range others {
			if edge.A == geneIndex {
				marks[edge.B] = geneIndex + 1
			}
		}
		gene.Degrees[condition] = int32(len(edges))
		exclusive := edges[:0]
		for _, edge := range edges {
			if edge.A != geneIndex {
				continue
			}
			a.edgeHistograms[condition].add(edge.Value)
			if marks[edge.B] != geneIndex+1 {
				exclusive = append(exclusive, edge)
			}
		}
		if err := cmp.Or(pending.Edges.Add(0, exclusive, nil), ctx.Err()); err != nil {
			return err
		}
	}
	exclusionReasons, err := view.ExclusionReasons()
	if err != nil {
		return err
	}
	description := network.Description{
		Origin:     "regulators",
		Parameters: maps.Clone(view.Parameters),
		Input:      view.Input,
		Scoring:    view.Scoring,
	}
	description.Labels = a.matrix.Labels
	description.Parameters["only_in"] = a.Contrast[condition]
	description.Parameters["not_in"] = a.Contrast[1-condition]
	a.exclusiveEdgeCounts[condition] = pending.Edges.Len()
	_, err = pending.Finish(ctx, description, view.Genes, exclusionReasons)
	return err
}

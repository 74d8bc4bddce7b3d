package clustering

import (
	"context"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/clustering/internal/expression"
	"github.com/corank/corank/internal/query/clustering/internal/hierarchy"
	"github.com/corank/corank/internal/query/clustering/internal/indexes"
)

func init() {
	registerMethod(Method{
		Name:     "hclust",
		Summary:  "a hierarchical tree on 1 - r or mutual rank",
		Citation: "Müllner 2011",
		Help: `hclust also writes:
  merges           step, left, right, height: the tree, numbered as by R's hclust`,
		RequiresMatrix: true,
		BuildsTree:     true,
		Parameters: []Parameter{
			onlyParameter,
			clustersParameter,
			{Name: "Height", Default: 0.0, IsOptional: true, Placeholder: "H", Usage: "cut the tree at the height H"},
			{
				Name: "Distance", Default: "correlation", Choices: []string{"correlation", "mr"},
				Placeholder: "DISTANCE", Usage: "build the tree on 1 - r or on mutual rank",
			},
			{Name: "Linkage", Default: "average", Choices: hierarchy.Linkages, Placeholder: "LINKAGE", Usage: "use this linkage"},
		},
		checkParameters: func(options Options) error {
			_, hasHeight := options.Parameters["Height"]
			_, hasClusters := options.Parameters["Clusters"]
			if hasHeight && hasClusters {
				return option.Errorf("{Clusters} and {Height} are mutually exclusive")
			}
			if linkage := options.getParameter[string]("Linkage"); hasHeight && (linkage == "median" || linkage == "centroid") {
				return option.Errorf("heights can decrease under {Linkage %s}, so {Height} cannot cut its tree; use {Clusters}", linkage)
			}
			return nil
		},
		runMatrix: runHierarchical,
	})
}

func runHierarchical(ctx context.Context, input Input, options Options) (*Result, error) {
	input.Engine.Rank = engine.Unranked
	scratchFactor := int64(1)
	if options.getParameter[string]("Distance") == "mr" {
		input.Engine.Rank = engine.MR
		scratchFactor = 2 // Both ranks of each pair are saved.
	}
	requirement := func(shape expression.Shape, _ int) (memory, scratch int64) {
		distanceBytes := hierarchy.ComputeDistanceBytes(shape)
		return distanceBytes, scratchFactor * distanceBytes
	}
	source, err := expression.Open(ctx, input.Matrix, input.Engine, options.getParameter[[]string]("Only"), requirement)
	if err != nil {
		return nil, err
	}
	defer source.CloseEngine()
	height, hasHeight := options.lookupParameter[float64]("Height")
	var clusterCount int
	if !hasHeight {
		clusterCount, err = options.resolveClusterCount(source)
		if err != nil {
			return nil, err
		}
	}
	tree, _, err := hierarchy.BuildTree(ctx, source, options.getParameter[string]("Linkage"), nil)
	if err != nil {
		return nil, err
	}
	mergeCount := len(source.Selected) - clusterCount
	if hasHeight {
		mergeCount = tree.CountMerges(height)
	}
	result := newResult(source.GeneIDs, indexes.RelabelBySize(source.ExpandLabels(tree.Cut(mergeCount))))
	result.Tree = tree.ToNewick(source)
	result.Tables = append(result.Tables, Table{"merges", tree.Table()})
	return result, nil
}

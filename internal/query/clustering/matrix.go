package clustering

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/clustering/internal/expression"
)

// These parameters are shared by kmeans and hclust.
var (
	onlyParameter = Parameter{
		Name: "Only", Default: []string(nil), IsOptional: true, IsGeneList: true,
		Placeholder: "FILE", Usage: "cluster only the genes in FILE; ranks remain among all genes",
	}
	clustersParameter = Parameter{
		Name: "Clusters", Default: 0, IsOptional: true, Min: 1,
		Placeholder: "K", Usage: "make K clusters (default: the square root of half the gene count)",
	}
)

// getClusterCount returns the parameter Clusters, or else √(geneCount/2), rounded.
func (o Options) getClusterCount(geneCount int) int {
	if clusterCount, isSet := o.lookupParameter[int](clustersParameter.Name); isSet {
		return clusterCount
	}
	return int(math.Round(math.Sqrt(float64(geneCount) / 2)))
}

// resolveClusterCount is getClusterCount for the selected genes of source. It checks the range, and logs a default.
func (o Options) resolveClusterCount(source *expression.Source) (int, error) {
	geneCount := len(source.Selected)
	clusterCount := o.getClusterCount(geneCount)
	if clusterCount > geneCount {
		return 0, option.Errorf(
			"%s: %d genes cannot make %d clusters; {Clusters} must be in [1, %d]",
			source.Name,
			geneCount,
			clusterCount,
			geneCount,
		)
	}
	if _, isSet := o.Parameters[clustersParameter.Name]; !isSet {
		o.Infof("making %d clusters, the square root of half the gene count; set {Clusters} for another number", clusterCount)
	}
	return clusterCount, nil
}

// loadProfiles reads input.Matrix, provided that its profiles fit the memory limit together with
// extraBytes. If input.View records its matrix, that must be input.Matrix, normalised in the same way.
func (input Input) loadProfiles(ctx context.Context, extraBytes int64) (*expression.Profiles, error) {
	source, err := expression.Open(ctx, input.Matrix, input.Engine, nil, func(shape expression.Shape, _ int) (memory, scratch int64) {
		return shape.ProfileBytes() + extraBytes, shape.ProfileBytes()
	})
	if err != nil {
		return nil, err
	}
	defer source.CloseEngine()
	if view := input.View; view != nil && view.Input != nil {
		actual := source.Rows.Input
		if view.Input.Digest != actual.Digest {
			return nil, fmt.Errorf(
				"%s is not the matrix that %s was built from: their names or values differ; use that matrix, or build the network again",
				source.Name,
				view.Path,
			)
		}
		if !slices.Equal(view.Input.Steps, actual.Steps) {
			return nil, option.Errorf("%s was built after the steps [%s], but %s went through [%s]; use the {Normalize} of the build",
				view.Path, strings.Join(view.Input.Steps, ", "), source.Name, strings.Join(actual.Steps, ", "))
		}
	}
	return source.LoadProfiles(ctx, nil)
}

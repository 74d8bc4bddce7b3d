package clustering

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/clustering/internal/expression"
	"github.com/corank/corank/internal/query/clustering/internal/indexes"
	"github.com/corank/corank/internal/query/clustering/internal/kmeans"
)

func init() {
	registerMethod(Method{
		Name:           "kmeans",
		Summary:        "k-means on z-scores",
		Citation:       "Hartigan and Wong 1979",
		RequiresMatrix: true,
		Parameters: []Parameter{
			onlyParameter,
			clustersParameter,
			{
				Name: "Centers", Default: []string(nil), IsOptional: true, IsGeneList: true,
				Placeholder: "FILE", Usage: "start from the genes in FILE, one for each cluster",
			},
			{Name: "Starts", Default: 1, Min: 1, Placeholder: "N", Usage: "retain the best of N random starts"},
		},
		checkParameters: func(options Options) error {
			_, hasCenters := options.Parameters["Centers"]
			_, hasClusters := options.Parameters["Clusters"]
			if hasCenters && (hasClusters || options.getParameter[int]("Starts") > 1) {
				return option.Errorf("{Centers} fixes the start and the cluster count, so it excludes {Starts} and {Clusters}")
			}
			return nil
		},
		runMatrix: runKMeans,
	})
}

// runKMeans numbers clusters in the order of the parameter Centers, or else by descending size.
func runKMeans(ctx context.Context, input Input, options Options) (*Result, error) {
	centerIDs := options.getParameter[[]string]("Centers")
	requirement := func(shape expression.Shape, workerCount int) (memory, scratch int64) {
		clusterCount := len(centerIDs)
		if clusterCount == 0 {
			clusterCount = min(options.getClusterCount(shape.SelectedCount), shape.SelectedCount)
		}
		return shape.ProfileBytes() + kmeans.ComputeBytes(clusterCount, shape.SampleCount, workerCount), shape.ProfileBytes()
	}
	source, err := expression.Open(ctx, input.Matrix, input.Engine, options.getParameter[[]string]("Only"), requirement)
	if err != nil {
		return nil, err
	}
	defer source.CloseEngine()
	initialItems, err := findCenterItems(source, centerIDs)
	clusterCount := len(initialItems)
	if len(centerIDs) == 0 {
		clusterCount, err = options.resolveClusterCount(source)
	}
	if err != nil {
		return nil, err
	}
	profiles, err := source.LoadProfiles(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer profiles.Close()

	best := kmeans.Result{SumOfSquares: math.Inf(1)}
	startCount := options.getParameter[int]("Starts")
	random := rand.New(rand.NewPCG(options.Seed, 0))
	for start := range startCount {
		options.ReportProgress("clustering", float64(start)/float64(startCount))
		if len(centerIDs) == 0 {
			initialItems = random.Perm(len(source.Selected))[:clusterCount]
		}
		current, err := kmeans.Run(ctx, profiles, source.Selected, initialItems)
		if err != nil {
			return nil, err
		}
		if current.SumOfSquares < best.SumOfSquares {
			best = current
		}
	}
	if !best.Converged {
		options.Warnf("k-means did not converge in %d rounds; try another {Seed}", kmeans.MaxRounds)
	}
	options.Infof("the sum of squares within clusters is %.12g", best.SumOfSquares)
	labels := source.ExpandLabels(best.Labels)
	if len(centerIDs) == 0 {
		labels = indexes.RelabelBySize(labels)
	}
	return newResult(source.GeneIDs, labels), nil
}

// findCenterItems returns the index in source.Selected of each of centerIDs, which must be distinct.
func findCenterItems(source *expression.Source, centerIDs []string) ([]int, error) {
	var items []int
	for _, id := range centerIDs {
		gene, err := source.Resolver.Resolve(id)
		if err != nil {
			return nil, option.Errorf("{Centers}: %w", err)
		}
		item, isSelected := slices.BinarySearch(source.Selected, gene)
		if !isSelected || slices.Contains(items, item) {
			return nil, option.Errorf("%s: {Centers} must be distinct genes among those to cluster, got %q", source.Name, id)
		}
		items = append(items, item)
	}
	return items, nil
}

package clustering

import (
	"context"
	"errors"
	"math"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/format/sheetfile"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/clustering/internal/expression"
	"gonum.org/v1/gonum/stat"
)

// groupMean summarises the z-scores of one cluster in one group of samples.
type groupMean struct {
	group                  string
	geneCount, sampleCount int32
	mean, deviation        float64
}

// ComputeGroupMeans returns rows of cluster, group, genes, samples, mean and sd: the mean z-score in
// input.Matrix of each cluster in the file at partitionPath, in each group of samples, and the standard
// deviation of its genes' own means there. The groups are the values in the column groupColumn of
// input.Samples, or single samples if that is empty. The limits and the listener are those of input.Engine.
// The table is computed when it is iterated, which closes input.Matrix and is possible once.
func ComputeGroupMeans(ctx context.Context, input Input, partitionPath, groupColumn string) table.Batches {
	return func(yield func(table.Batch, error) bool) {
		if err := yieldGroupMeans(ctx, input, partitionPath, groupColumn, yield); err != nil {
			yield(nil, err)
		}
	}
}

// yieldGroupMeans passes yield one batch per cluster, after an empty one that defines the columns.
func yieldGroupMeans(ctx context.Context, input Input, partitionPath, groupColumn string, yield func(table.Batch, error) bool) error {
	defer input.closeMatrix()
	if input.Matrix == nil {
		return errors.New("group means require an expression matrix")
	}
	input.applySampleSheet()
	input.Samples = preprocess.CombineSheets(input.Samples, input.Matrix.SampleSheet())
	if groupColumn != "" && input.Samples == nil {
		return option.Errorf("the column %q requires a sample sheet; set {Samples}", groupColumn)
	}
	profiles, err := input.loadProfiles(ctx, 0)
	if err != nil {
		return err
	}
	defer profiles.Close()
	groupBySample := profiles.Samples
	if groupColumn != "" {
		groupBySample, err = (*sheetfile.Sheet)(input.Samples).GetLabels(groupColumn, profiles.Samples, profiles.SummedCells)
		if err != nil {
			return err
		}
	}
	partition, err := Load(
		ctx,
		partitionPath,
		LoadOptions{GeneIDs: profiles.GeneIDs, Labels: profiles.Labels, Source: profiles.Name, Listener: input.Engine.Listener},
	)
	if err != nil {
		return err
	}
	groups, samplesByGroup := expression.GroupSamples(groupBySample)
	for label, members := range partition.Members() {
		var labels []int32
		var rows []groupMean
		genes := profiles.FindGenes(partition.Genes, members)
		for group := 0; group < len(groups) && label > 0; group++ {
			labels = append(labels, int32(label))
			rows = append(rows, computeGroupMean(profiles, genes, groups[group], samplesByGroup[group]))
		}
		columns := tabulate.BatchOf(rows,
			tabulate.Text("group", func(row groupMean) string { return row.group }),
			tabulate.Number("genes", func(row groupMean) int32 { return row.geneCount }),
			tabulate.Number("samples", func(row groupMean) int32 { return row.sampleCount }),
			tabulate.Number("mean", func(row groupMean) float64 { return row.mean }),
			tabulate.Number("sd", func(row groupMean) float64 { return row.deviation }),
		)
		if !yield(append(table.Batch{partition.Column(labels)}, columns...), nil) {
			break
		}
	}
	return nil
}

// computeGroupMean skips missing values, and genes that have no value in samples.
func computeGroupMean(profiles *expression.Profiles, genes []int32, group string, samples []int) groupMean {
	zScale := math.Sqrt(float64(len(profiles.Samples) - 1))
	var geneMeans []float64
	for _, gene := range genes {
		profile := profiles.Get(gene)
		var sum, count float64
		for _, sample := range samples {
			if !expression.IsMissing(profile[sample]) {
				sum += profile[sample]
				count++
			}
		}
		if count > 0 {
			geneMeans = append(geneMeans, sum/count*zScale)
		}
	}
	mean, deviation := stat.MeanStdDev(geneMeans, nil)
	return groupMean{group: group, geneCount: int32(len(geneMeans)), sampleCount: int32(len(samples)), mean: mean, deviation: deviation}
}

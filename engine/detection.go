package engine

import (
	"context"
	"slices"

	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/option"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// detectionCounts holds the number of genes that are not 0 in each sample of an input. It measures
// the depth of a cell even if the values are logarithms already.
type detectionCounts struct {
	samples []string
	counts  []float64
}

// measureUnevenDetection returns the detection counts of m if most values of its non-empty genes are 0,
// and the counts vary more than sampling explains. Otherwise, or without b.PValues, it returns the zero value.
func (b *builder) measureUnevenDetection(ctx context.Context, m *workmatrix.Matrix) (detectionCounts, error) {
	const minSampleCount, minDispersion = 20, 2
	sampleCount := len(m.Samples)
	workerCount := b.plan.Threads
	if !b.PValues || sampleCount < minSampleCount {
		return detectionCounts{}, nil
	}
	// The last element of a worker's counts is its number of non-empty genes.
	countsByWorker := make([][]float64, workerCount)
	for worker := range countsByWorker {
		countsByWorker[worker] = make([]float64, sampleCount+1)
	}
	err := m.ForEachRow(ctx, workerCount, func(worker, _ int, row []float64) error {
		counts := countsByWorker[worker]
		var isDetected float64
		for sample, value := range row[:sampleCount] {
			if value != 0 {
				counts[sample]++
				isDetected = 1
			}
		}
		counts[sampleCount] += isDetected
		return nil
	})
	totals := countsByWorker[0]
	for _, counts := range countsByWorker[1:] {
		floats.Add(totals, counts)
	}
	mean, variance := stat.MeanVariance(totals[:sampleCount], nil)
	if err != nil || 2*mean > totals[sampleCount] || variance <= minDispersion*mean {
		return detectionCounts{}, err
	}
	return detectionCounts{m.Samples, totals[:sampleCount]}, nil
}

// selectSamples returns the counts of samples, or nil unless samples is a subsequence of d.samples.
func (d detectionCounts) selectSamples(samples []string) (selected []float64) {
	offset := 0
	for _, name := range samples {
		index := slices.Index(d.samples[offset:], name)
		if index < 0 {
			return nil
		}
		selected = append(selected, d.counts[offset+index])
		offset += index + 1
	}
	return selected
}

// findConfoundingDepths returns the depth of each sample of the normalised matrix m, if the measure depends
// on depth even for independent genes, and otherwise nil. That holds for the logarithms and the ranks of
// sparse counts, whose expectation rises with the probability that a gene is detected.
func (b *builder) findConfoundingDepths(ctx context.Context, m *workmatrix.Matrix, detection detectionCounts) ([]float64, error) {
	depths := detection.selectSamples(m.Samples)
	if depths == nil || b.inputSummary.MissingCount > 0 || preprocess.HasResiduals(m.Steps) {
		return nil, nil
	}
	scale, err := preprocess.DetectScale(ctx, m, preprocess.Options{Limits: b.getPreparationLimits(m)})
	if err != nil || scale.IsLinear && b.getMeasure().isLinear {
		return nil, err
	}
	b.Warnf("logarithms and ranks of sparse counts correlate through depth, so the p-values are of the correlations at equal depth")
	return depths, nil
}

// checkResiduals returns an error if m holds Poisson residuals, and the measure is not linear in them.
func (b *builder) checkResiduals(m *workmatrix.Matrix) error {
	if !preprocess.HasResiduals(m.Steps) || b.getMeasure().isLinear {
		return nil
	}
	return option.Errorf("%s: the order of Poisson residuals follows depth, so {Measure %s} would correlate all sparse genes; "+
		"use the counts with the step metacells, or one of %s",
		m.Name, b.Measure, formatMeasureNames(func(other measure) bool { return other.isLinear }))
}

package preprocess

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/option"
)

var scaleNames = map[valueScale]string{
	logScale:          "logarithms",
	linearScale:       "normalised linear values",
	signedLinearScale: "linear values less a background",
	countScale:        "raw counts",
}

// CheckScales is Run without any step. It returns an error if the batches of reader are clearly on different scales.
// Every recipe checks that too, but only an Arrow matrix stores the batches.
func CheckScales(ctx context.Context, reader *matrix.Reader, output string, options Options) (*Result, error) {
	return loadAndRun(ctx, reader, Recipe{}, output, options, (*job).checkBatchScales)
}

// checkBatchScales returns an error if two batches of the matrix, such as the files of an import,
// are clearly on different scales. No step could then be right for all samples.
func (j *job) checkBatchScales() error {
	if j.matrix.Batches == nil || j.matrix.Unit != "" || findStepName(j.matrix.Steps, anyRescaling) != "" {
		return nil
	}
	samplesByBatch := map[string][]int{}
	for sample, batch := range j.matrix.Batches {
		samplesByBatch[batch] = append(samplesByBatch[batch], sample)
	}
	poolSingleSamples(samplesByBatch)
	batches := slices.Sorted(maps.Keys(samplesByBatch))
	statistics, err := j.computeBatchStatistics(batches, samplesByBatch)
	if err != nil {
		return err
	}
	reference := -1
	for i, batch := range batches {
		switch {
		case len(samplesByBatch[batch]) < 2 || !statistics[i].isConclusive():
		case reference < 0:
			reference = i
		case statistics[i].classify() != statistics[reference].classify():
			return j.newMixedScalesError(batches[reference], scaleNames[statistics[reference].classify()],
				batch, scaleNames[statistics[i].classify()])
		}
	}
	if findStepName(j.Steps, batchCorrection) != "" {
		return nil
	}
	return j.checkUncorrectedBatches(batches, statistics)
}

// checkUncorrectedBatches is checkBatchScales for the differences in offset and spread that a batch correction removes.
func (j *job) checkUncorrectedBatches(batches []string, statistics []valueStatistics) error {
	// Logarithms to the bases 2 and 10 differ by a factor of 3.3, and those of arrays and of RNA-seq by about 2.
	const maxMagnitudeRatio = 2.8
	unsigned := slices.IndexFunc(statistics, func(s valueStatistics) bool { return s.isConclusive() && s.negativeGenes == 0 })
	centered := slices.IndexFunc(statistics, func(s valueStatistics) bool { return s.isConclusive() && 3*s.negativeGenes > 2*s.geneCount })
	if unsigned >= 0 && centered >= 0 {
		return j.newMixedScalesError(batches[unsigned], "non-negative levels", batches[centered], "centred values or log ratios")
	}
	var logBatches []int
	for i, s := range statistics {
		if s.isConclusive() && s.classify() == logScale && s.negativeGenes == 0 {
			logBatches = append(logBatches, i)
		}
	}
	if len(logBatches) < 2 {
		return nil
	}
	getMean := func(i int) float64 {
		return float64(statistics[i].magnitudeSum) / 1000 / float64(statistics[i].nonzeroCells)
	}
	slices.SortStableFunc(logBatches, func(a, b int) int { return cmp.Compare(getMean(a), getMean(b)) })
	if low, high := logBatches[0], logBatches[len(logBatches)-1]; getMean(high) > maxMagnitudeRatio*getMean(low) {
		return j.newMixedScalesError(batches[low], fmt.Sprintf("values around %.2g", getMean(low)),
			batches[high], fmt.Sprintf("values around %.2g", getMean(high)))
	}
	return nil
}

// poolSingleSamples moves the batches of one sample, which are too small to classify, into the first of them.
func poolSingleSamples(samplesByBatch map[string][]int) {
	batches := slices.DeleteFunc(
		slices.Sorted(maps.Keys(samplesByBatch)),
		func(batch string) bool { return len(samplesByBatch[batch]) > 1 },
	)
	for _, batch := range batches[min(1, len(batches)):] {
		samplesByBatch[batches[0]] = append(samplesByBatch[batches[0]], samplesByBatch[batch]...)
		delete(samplesByBatch, batch)
	}
}

func (j *job) newMixedScalesError(firstBatch, firstScale, secondBatch, secondScale string) error {
	return option.Errorf("%s joins files on different scales: %q holds %s, but %q holds %s; normalise each by itself "+
		"with 'corank build FILE1 FILE2 -o NET', or build this matrix with {Within batch}",
		j.matrix.Name, firstBatch, firstScale, secondBatch, secondScale)
}

// computeBatchStatistics returns the statistics of the samples of each of batches.
func (j *job) computeBatchStatistics(batches []string, samplesByBatch map[string][]int) ([]valueStatistics, error) {
	defer j.includeFilteredGenes()()
	byWorker := make([][]valueStatistics, j.Threads)
	buffers := make([][]float64, j.Threads)
	for worker := range byWorker {
		byWorker[worker] = make([]valueStatistics, len(batches))
	}
	err := j.forEachGene(func(worker, _ int, row []float64) error {
		values := buffers[worker]
		for i, batch := range batches {
			values = values[:0]
			for _, sample := range samplesByBatch[batch] {
				values = append(values, row[sample])
			}
			byWorker[worker][i].addRow(values)
		}
		buffers[worker] = values
		return nil
	})
	for _, statistics := range byWorker[1:] {
		for i := range batches {
			byWorker[0][i].merge(statistics[i])
		}
	}
	return byWorker[0], err
}

// isConclusive reports whether classify rests on enough genes and values that
// two batches of one kind of data cannot get different scales by chance.
func (sample valueStatistics) isConclusive() bool {
	const minNonzeroCells, minHighGenes = 100, 5
	if sample.geneCount < minRobustGenes || sample.nonzeroCells < minNonzeroCells {
		return false
	}
	return sample.classify() == countScale || sample.highGenes == 0 || sample.highGenes >= minHighGenes
}

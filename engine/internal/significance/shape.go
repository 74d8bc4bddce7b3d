package significance

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/corank/corank/internal/kernel"
	"gonum.org/v1/gonum/floats"
)

// Input describes the vectors whose correlations are tested. Genes are indexed from 0.
type Input struct {
	GeneCount, SampleCount int
	// ReadVector returns the unit vector of gene, with NaN for a missing value. The result is valid until the next call.
	ReadVector func(gene int) ([]float64, error)
	// CountSharedSamples returns the number of samples in which both genes have a value.
	CountSharedSamples func(geneA, geneB int) int
	// CenteredBatches names the batch of each sample, if every gene was centred within batches.
	CenteredBatches []string
	// IsRanked reports that the vectors hold ranks, whose correlation takes finitely many values.
	IsRanked bool
	// Depths, if set, holds the depth of each sample. The tests are then of the partial correlation given a cubic
	// polynomial in its logarithm. No value may be missing, and the results of ReadVector are overwritten.
	Depths []float64
}

// geneShape holds the moments of one gene's vector, on which the null distribution of its correlations depends.
type geneShape struct {
	skewness float64
	// excessKurtosis is relative to the mean kurtosis of as many normal samples.
	excessKurtosis float64
	// varianceLoading is the standard deviation, across samples, of the gene's relative
	// variance, to the extent that it follows the profile that all genes share.
	varianceLoading float64
	// betweenBatches is the fraction of the vector's variance that lies between the centred batches.
	// It is 0 unless the vector is a non-linear function of the centred values, as ranks are.
	betweenBatches float64
}

// geneShapes holds the shapes of all genes, as one array for each field.
type geneShapes struct{ skewness, excessKurtosis, varianceLoading, betweenBatches []float64 }

func newGeneShapes(geneCount int) geneShapes {
	allocate := func() []float64 { return make([]float64, geneCount, geneCount+vectorWidth) }
	return geneShapes{allocate(), allocate(), allocate(), allocate()}
}

func (s *geneShapes) get(gene int) geneShape {
	return geneShape{s.skewness[gene], s.excessKurtosis[gene], s.varianceLoading[gene], s.betweenBatches[gene]}
}

func (s *geneShapes) set(gene int, shape geneShape) {
	s.skewness[gene] = shape.skewness
	s.excessKurtosis[gene] = shape.excessKurtosis
	s.varianceLoading[gene] = shape.varianceLoading
	s.betweenBatches[gene] = shape.betweenBatches
}

// New reads every vector of input twice, and returns tests for workerCount workers. The caller must close them.
func New(ctx context.Context, input Input, kernels *kernel.Set, workerCount int) (*Tests, error) {
	t := &Tests{
		Input:       input,
		shapes:      newGeneShapes(input.GeneCount),
		gammaRatios: getGammaRatios(),
		batches:     make([]pairBatch, workerCount),
		scoreTables: make([]atomic.Pointer[scoreTable], input.SampleCount+1),
	}
	t.covariates = computeCovariates(input.Depths)
	t.loadings = make([]covariateLoadings, input.GeneCount)
	batchNames := slices.Compact(slices.Sorted(slices.Values(input.CenteredBatches)))
	t.batchCount = max(1, len(batchNames))
	batchIndexes := make([]int, len(input.CenteredBatches))
	for sample, name := range input.CenteredBatches {
		batchIndexes[sample], _ = slices.BinarySearch(batchNames, name)
	}
	batchSums := make([]batchSum, t.batchCount)
	profile, err := t.computeVarianceProfile(ctx)
	if err != nil {
		return nil, err
	}
	var meanLoading float64
	hasMissing := false
	err = t.forEachVector(ctx, func(gene int, vector []float64, valueCount float64) {
		shape := computeShape(vector, valueCount, profile)
		if t.batchCount > 1 {
			shape.betweenBatches = sumSquaresBetweenBatches(vector, batchIndexes, batchSums)
		}
		t.shapes.set(gene, shape)
		meanLoading += shape.varianceLoading / float64(t.GeneCount)
		hasMissing = hasMissing || int(valueCount) < t.SampleCount
	})
	if err != nil {
		return nil, err
	}
	// A loading far above the mean marks a module whose own co-expression forms the profile, as
	// the markers of a rare cell type do. That is signal, so it must not widen the null distribution.
	maxLoading := 2 * max(0, meanLoading)
	for gene, loading := range t.shapes.varianceLoading {
		t.shapes.varianceLoading[gene] = max(0, min(maxLoading, loading))
	}
	if !hasMissing && t.getScoreTable(t.SampleCount).degrees >= 1 {
		t.kernel = acceleratedKernels[kernels.Name]
	}
	t.histogram = newHistogram(workerCount)
	return t, nil
}

// forEachVector visits the genes in index order, so that sums over genes are deterministic.
// valueCount is the number of values in vector that are not missing.
func (t *Tests) forEachVector(ctx context.Context, visit func(gene int, vector []float64, valueCount float64)) error {
	for gene := range t.GeneCount {
		if err := ctx.Err(); err != nil {
			return err
		}
		vector, err := t.readResidual(gene)
		if err != nil {
			return err
		}
		visit(gene, vector, float64(len(vector)-floats.Count(math.IsNaN, vector)))
	}
	return nil
}

// computeVarianceProfile returns, for each sample, how much more than average the genes vary in it, as
// shallow libraries do. The profile has mean square 1, reduced by the fraction that is sampling noise.
func (t *Tests) computeVarianceProfile(ctx context.Context) ([]float64, error) {
	profile := make([]float64, t.SampleCount)
	sumsOfSquares := make([]float64, t.SampleCount)
	geneCounts := make([]float64, t.SampleCount)
	err := t.forEachVector(ctx, func(_ int, vector []float64, valueCount float64) {
		for sample, value := range vector {
			if !math.IsNaN(value) {
				excess := float64(valueCount*value*value) - 1
				profile[sample] += excess
				sumsOfSquares[sample] += float64(excess * excess)
				geneCounts[sample]++
			}
		}
	})
	var total, noise float64
	for sample, geneCount := range geneCounts {
		if geneCount < 2 {
			profile[sample] = 0
			continue
		}
		mean := profile[sample] / geneCount
		profile[sample] = mean
		total += float64(mean * mean)
		noise += (sumsOfSquares[sample]/geneCount - float64(mean*mean)) / (geneCount - 1)
	}
	scale := 0.0
	if total > max(noise, 0) {
		scale = math.Sqrt((1 - noise/total) * float64(t.SampleCount) / total)
	}
	floats.Scale(scale, profile)
	return profile, err
}

// computeShape returns the moments of a unit vector with valueCount values that are not NaN.
func computeShape(vector []float64, valueCount float64, varianceProfile []float64) geneShape {
	var sumOfCubes, sumOfFourthPowers, loading float64
	for sample, value := range vector {
		if !math.IsNaN(value) {
			square := float64(value * value)
			sumOfCubes += float64(square * value)
			sumOfFourthPowers += float64(square * square)
			loading += float64(square * varianceProfile[sample])
		}
	}
	return geneShape{
		skewness:        sumOfCubes * math.Sqrt(valueCount),
		excessKurtosis:  float64(sumOfFourthPowers*valueCount) - 3*(valueCount-1)/(valueCount+1),
		varianceLoading: loading,
	}
}

type batchSum struct{ sum, count float64 }

// sumSquaresBetweenBatches returns the squared length of the projection of vector on its batch means. It overwrites buffer.
func sumSquaresBetweenBatches(vector []float64, batchIndexes []int, buffer []batchSum) (total float64) {
	clear(buffer)
	for sample, batch := range batchIndexes {
		if !math.IsNaN(vector[sample]) {
			buffer[batch].sum += vector[sample]
			buffer[batch].count++
		}
	}
	for _, batch := range buffer {
		total += batch.sum * batch.sum / max(1, batch.count)
	}
	return total
}

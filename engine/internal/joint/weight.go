package joint

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/internal/stats"
	"github.com/zeebo/xxh3"
	"gonum.org/v1/gonum/floats"
)

// These constants determine the weights, so they must not depend on the resource limits.
const (
	// The estimate correlates up to maxQueryGenes genes with up to maxSampledGenes genes, and
	// follows up to maxNeighbors neighbours of each.
	maxQueryGenes   = 256
	maxSampledGenes = 2048
	maxNeighbors    = 10
	// minSplitSamples is the smallest study whose halves have informative correlations.
	minSplitSamples = 8
	// minWeight is the weight of a study without measurable signal. Varied studies have 5 to 20.
	minWeight = 0.05
)

// EstimateWeight returns the default weight of a study: signal / variance, the coefficient of its
// correlations in a linear discriminant between neighbours and other pairs.
//
// variance is that of the correlations of all pairs, about 1/(effective sample count). signal is
// the mean correlation, in one half of the samples, of the neighbours that the other half selects,
// less that of all pairs. It is 0 for noise. Replicates of a few conditions reproduce each other, so
// signal is limited to twice its value for the halves at opposite ends of the first principal
// component, which share no condition. Two standard errors are subtracted from it.
//
// The result is at least minWeight, has four significant digits, and does not depend on config.
func EstimateWeight(ctx context.Context, vectors Vectors, config linalg.Config) (float64, error) {
	if vectors.SampleCount < minSplitSamples {
		return minWeight, nil
	}
	var arena scratch.Arena
	defer arena.Free()
	e := estimator{Vectors: vectors, config: config, genes: sampleGenes(vectors.GeneIDs)}
	e.queryCount = min(len(e.genes), maxQueryGenes)
	e.neighborCount = max(1, min(maxNeighbors, len(e.genes)/20))
	for i := range e.correlations {
		e.correlations[i] = scratch.Make[float64](&arena, e.queryCount*len(e.genes))
	}
	order, err := e.orderSamples()
	if err != nil {
		return 0, err
	}
	var alternating [2][]int
	for position, sample := range order {
		alternating[position%2] = append(alternating[position%2], sample)
	}
	replicated, err := e.measureSignal(ctx, alternating)
	if err != nil {
		return 0, err
	}
	generalized, err := e.measureSignal(ctx, [2][]int{order[:len(order)/2], order[len(order)/2:]})
	if err != nil {
		return 0, err
	}
	variance, err := e.measureVariance(ctx, order)
	if err != nil {
		return 0, err
	}
	standardError := 1 / math.Sqrt(float64((len(order)/2-1)*e.queryCount*e.neighborCount))
	signal := min(replicated, 2*generalized) - 2*standardError
	// No study has more effective samples than samples, although few pairs may suggest so.
	weight := signal / max(variance, 1/float64(len(order)))
	return strconv.ParseFloat(strconv.FormatFloat(max(minWeight, weight), 'g', 4, 64), 64)
}

// sampleGenes returns the indexes of up to maxSampledGenes of geneIDs, selected and ordered by hash.
func sampleGenes(geneIDs []string) []int {
	hashes := make([]uint64, len(geneIDs))
	indexes := make([]int, len(geneIDs))
	for i, id := range geneIDs {
		hashes[i] = xxh3.HashString(id)
		indexes[i] = i
	}
	slices.SortFunc(indexes, func(a, b int) int { return cmp.Or(cmp.Compare(hashes[a], hashes[b]), a-b) })
	return indexes[:min(len(indexes), maxSampledGenes)]
}

// estimator holds the state of EstimateWeight. The query genes are the first queryCount of genes.
type estimator struct {
	Vectors
	config                    linalg.Config
	genes                     []int
	queryCount, neighborCount int
	// correlations holds, for each half of the samples, a row for each query gene and a column for each of genes.
	correlations [2][]float64
}

// orderSamples returns the sample indexes in the order of their scores on the first principal
// component. The power iteration converges slowly only if no component dominates, and then any order serves.
func (e *estimator) orderSamples() ([]int, error) {
	const iterationCount = 8
	axis := make([]float64, e.SampleCount)
	next := make([]float64, e.SampleCount)
	vector := make([]float64, e.SampleCount)
	if err := e.Read(e.genes[0], axis); err != nil {
		return nil, err
	}
	for range iterationCount {
		clear(next)
		for _, gene := range e.genes {
			if err := e.Read(gene, vector); err != nil {
				return nil, err
			}
			score := computeDot(vector, axis)
			for sample, value := range vector {
				next[sample] += float64(score * value)
			}
		}
		Standardize(next)
		copy(axis, next)
	}
	order := make([]int, e.SampleCount)
	for sample := range order {
		order[sample] = sample
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(axis[a], axis[b]) })
	return order, nil
}

// correlate writes to out the correlation over samples of each query gene with each of e.genes.
func (e *estimator) correlate(ctx context.Context, samples []int, out []float64) error {
	genes := linalg.Rows[float64]{Len: len(e.genes), Width: len(samples), Buffer: len(samples) + e.SampleCount}
	genes.Get = func(i int, buffer []float64) ([]float64, error) {
		subset := buffer[:len(samples)]
		vector := buffer[len(samples):][:e.SampleCount]
		if err := e.Read(e.genes[i], vector); err != nil {
			return nil, err
		}
		for position, sample := range samples {
			subset[position] = vector[sample]
		}
		Standardize(subset)
		return subset, nil
	}
	queries := genes
	queries.Len = e.queryCount
	return linalg.Products(ctx, e.config, queries, genes, func(_ int, tile *linalg.Tile) error {
		for row := range tile.Rows {
			copy(out[(tile.Row+row)*len(e.genes)+tile.Column:], tile.RowValues(row))
		}
		return nil
	})
}

// getOthers moves the query gene's correlation with itself to the end of its row of correlations,
// and returns the rest of the row. Call it once for each row.
func (e *estimator) getOthers(correlations []float64, query int) []float64 {
	row := correlations[query*len(e.genes):][:len(e.genes)]
	row[query] = row[len(row)-1]
	return row[:len(row)-1]
}

// measureSignal returns the mean excess correlation, in each of halves, of the neighbours that the other selects.
func (e *estimator) measureSignal(ctx context.Context, halves [2][]int) (float64, error) {
	for i, samples := range halves {
		if err := e.correlate(ctx, samples, e.correlations[i]); err != nil {
			return 0, err
		}
	}
	buffer := make([]float64, 2*len(e.genes))
	var sum float64
	for query := range e.queryCount {
		first := e.getOthers(e.correlations[0], query)
		second := e.getOthers(e.correlations[1], query)
		sum += computeExcess(first, second, stats.SelectKthLargest(first, e.neighborCount, buffer))
		sum += computeExcess(second, first, stats.SelectKthLargest(second, e.neighborCount, buffer))
	}
	return sum / float64(2*e.queryCount), nil
}

// computeExcess returns the mean of the elements of validation whose element of training is at
// least threshold, less the mean of all of them.
func computeExcess(training, validation []float64, threshold float64) float64 {
	var total, selectedSum, selectedCount float64
	for i, value := range validation {
		total += value
		if training[i] >= threshold {
			selectedSum += value
			selectedCount++
		}
	}
	return selectedSum/selectedCount - total/float64(len(validation))
}

// measureVariance returns the variance of the correlations over samples.
func (e *estimator) measureVariance(ctx context.Context, samples []int) (float64, error) {
	if err := e.correlate(ctx, samples, e.correlations[0]); err != nil {
		return 0, err
	}
	var sum, squares float64
	for query := range e.queryCount {
		for _, value := range e.getOthers(e.correlations[0], query) {
			sum += value
			squares += float64(value * value)
		}
	}
	pairCount := float64(e.queryCount * (len(e.genes) - 1))
	mean := sum / pairCount
	return squares/pairCount - float64(mean*mean), nil
}

// Standardize centres vector and scales it to length 1. vector must derive from unit vectors:
// if its centred length is at the level of their rounding errors, it becomes zero.
func Standardize(vector []float64) {
	const minSquares = 1e-20
	var sum float64
	for _, value := range vector {
		sum += value
	}
	floats.AddConst(-sum/float64(len(vector)), vector)
	if squares := computeDot(vector, vector); squares > minSquares {
		floats.Scale(1/math.Sqrt(squares), vector)
	} else {
		clear(vector)
	}
}

// computeDot returns the dot product of a and b, with the same bits on every processor.
func computeDot(a, b []float64) (sum float64) {
	for i, value := range a {
		sum += float64(value * b[i])
	}
	return sum
}

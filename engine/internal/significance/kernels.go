package significance

import (
	"math"
	"structs"
)

const (
	// batchSize is the maximum number of pairs in one call of a scoreKernel.
	batchSize = 256
	// MaxNeighbors is the maximum number of neighbors in one call of Tests.AppendPValues.
	MaxNeighbors = batchSize
	// vectorWidth is the multiple to which a scoreKernel rounds its pair count up. The shapes are padded to it.
	vectorWidth = 4
)

// pairBatch holds pairs of one gene, all without missing values.
type pairBatch struct {
	_                                                   structs.HostLayout // Assembly addresses the fields, some of which Go never uses.
	row                                                 rowFactors
	table                                               *scoreTable
	gammaRatios                                         *cubicTable
	skewness, kurtosis, varianceLoading, betweenBatches *float64 // of the first neighbor
	correlations                                        [batchSize]float64
	// neighborShapes holds the shapes of neighbors that are not consecutive.
	neighborShapes geneShapes
	// The kernel writes these.
	tailSkewness, continuityShifts, scores, ratios [batchSize]float64
	bins                                           [batchSize]uint32
}

// scoreKernel sets batch.scores to computeZScore, and batch.bins to their bins, for the first pairCount pairs, which is at least 1.
type scoreKernel func(batch *pairBatch, pairCount int)

// computeBins returns the bins of up to batchSize correlations of gene with the genes from
// firstNeighbor on. It omits NaN. The result is part of batch.
func (t *Tests) computeBins(batch *pairBatch, gene, firstNeighbor int, correlations []float64) []uint32 {
	if t.kernel == nil {
		bins := batch.bins[:0]
		for i, r := range correlations {
			if !math.IsNaN(r) {
				bins = append(bins, uint32(findBin(t.computeZScore(gene, firstNeighbor+i, r))))
			}
		}
		return bins
	}
	copy(batch.correlations[:], correlations)
	if len(t.covariates) > 0 {
		for i, r := range correlations {
			batch.correlations[i] = t.computePartialCorrelation(gene, firstNeighbor+i, r)
		}
	}
	t.runKernel(batch, gene, &t.shapes, firstNeighbor, len(correlations))
	return batch.bins[:len(correlations)]
}

// computeZScores returns the z-scores of up to batchSize correlations of gene with neighbors. The result is part of batch.
func (t *Tests) computeZScores(batch *pairBatch, gene int, neighbors []int32, correlations []float64) []float64 {
	zScores := batch.scores[:len(neighbors)]
	if t.kernel == nil {
		for i, neighbor := range neighbors {
			zScores[i] = t.computeZScore(gene, int(neighbor), correlations[i])
		}
		return zScores
	}
	if batch.neighborShapes.skewness == nil {
		batch.neighborShapes = newGeneShapes(batchSize)
	}
	for i, neighbor := range neighbors {
		batch.neighborShapes.set(i, t.shapes.get(int(neighbor)))
		batch.correlations[i] = t.computePartialCorrelation(gene, int(neighbor), correlations[i])
	}
	t.runKernel(batch, gene, &batch.neighborShapes, 0, len(neighbors))
	return zScores
}

// runKernel scores the first pairCount of batch.correlations, which are those of gene with the
// neighbors from index first of shapes on.
func (t *Tests) runKernel(batch *pairBatch, gene int, shapes *geneShapes, first, pairCount int) {
	batch.table = t.getScoreTable(t.SampleCount)
	batch.gammaRatios = &t.gammaRatios
	batch.row = t.newRowFactors(gene, batch.table)
	batch.skewness = &shapes.skewness[first]
	batch.kurtosis = &shapes.excessKurtosis[first]
	batch.varianceLoading = &shapes.varianceLoading[first]
	batch.betweenBatches = &shapes.betweenBatches[first]
	t.kernel(batch, pairCount)
}

// Package significance computes two-sided p-values of correlations, and their
// Benjamini-Hochberg false discovery rate (FDR) among all pairs.
//
// The p-value is that of Student's t, corrected for the ways in which
// expression values depart from independent normal samples; see Tests.computeZScore.
// There are too many pairs to sort, so they are counted in a histogram of their
// z-scores, whose bins leave a p-value within 1e-6 of that of the bin's centre.
package significance

import (
	"context"
	"slices"
	"sync/atomic"
	"unsafe"
)

// WorkerBytes returns the memory of each worker, for sampleCount samples.
func WorkerBytes(sampleCount int) int64 {
	return binCount + int64(unsafe.Sizeof(pairBatch{})) + 8*int64(sampleCount)
}

// SharedBytes returns the memory that the workers share.
func SharedBytes(geneCount, sampleCount int) int64 {
	const bytesPerGene = int64(unsafe.Sizeof(geneShape{}) + unsafe.Sizeof(covariateLoadings{}))
	// With missing values there is a table for each count of shared samples, which rarely has 1,024 values.
	tableBytes := octaveBytes * int64(shortOctaves*min(sampleCount, 1024)+longOctaves*min(sampleCount, maxLongDegrees))
	return 4*binCount + tableBytes + bytesPerGene*int64(geneCount) + 160*int64(sampleCount)
}

// Tests holds the tests of all pairs of a matrix. Call Count for every pair,
// then Adjust once, and then AppendPValues for any pairs.
type Tests struct {
	Input
	shapes geneShapes
	// covariates are orthonormal functions of Depths, and loadings their products with each gene.
	covariates [][]float64
	loadings   []covariateLoadings
	// batchCount is the number of means that were subtracted from each gene.
	batchCount int
	// scoreTables caches a table for each number of shared samples.
	scoreTables []atomic.Pointer[scoreTable]
	gammaRatios cubicTable
	// kernel is nil if pairs differ in their sample counts, or the instruction set has no kernel.
	kernel  scoreKernel
	batches []pairBatch

	histogram *histogram
	// binFDRs is set by Adjust.
	binFDRs []float32
}

// Close frees the histogram.
func (t *Tests) Close() { t.histogram.arena.Free() }

// Count adds to the histogram the correlations of the gene at index gene with the genes from index
// firstNeighbor on. It skips NaN. Calls with different values of worker may run concurrently.
func (t *Tests) Count(worker, gene, firstNeighbor int, correlations []float64) {
	for chunk := range slices.Chunk(correlations, batchSize) {
		t.histogram.add(worker, t.computeBins(&t.batches[worker], gene, firstNeighbor, chunk))
		firstNeighbor += batchSize
	}
}

// Adjust converts the histogram to FDRs. Count must not be called afterwards.
func (t *Tests) Adjust(ctx context.Context) (err error) {
	t.binFDRs, err = t.histogram.computeFDRs(ctx)
	return err
}

// AppendPValues appends to columns the p-value and the FDR of each of correlations, which are those of gene
// with up to MaxNeighbors neighbors. Calls with different values of worker may run concurrently.
func (t *Tests) AppendPValues(columns []float32, worker, gene int, neighbors []int32, correlations []float64) []float32 {
	zScores := t.computeZScores(&t.batches[worker], gene, neighbors, correlations)
	// A loop of its own lets the cache misses in the histogram overlap.
	first := len(columns)
	for _, zScore := range zScores {
		columns = append(columns, 0, t.binFDRs[findBin(zScore)])
	}
	for i, zScore := range zScores {
		pair := columns[first+2*i:]
		if findBin(zScore) == binCount-1 {
			pair[1] = 0
			continue
		}
		pair[0] = float32(convertToPValue(zScore))
		pair[1] = max(pair[0], pair[1])
	}
	return columns
}

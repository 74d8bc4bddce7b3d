package significance

var acceleratedKernels = map[string]scoreKernel{"avx2": computeScoresAVX2, "avx512": computeScoresAVX2}

// computeScoresAVX2 runs in short passes, because the dependency chain of one pair is too long for
// the processor to overlap it with the next.
func computeScoresAVX2(batch *pairBatch, pairCount int) {
	computeTailSkewnessAVX2(batch, pairCount)
	computeStudentArgumentsAVX2(batch, pairCount)
	evaluateAVX2(&batch.table.studentRatios, &batch.ratios, pairCount)
	computeGammaArgumentsAVX2(batch, pairCount)
	evaluateAVX2(batch.gammaRatios, &batch.ratios, pairCount)
	findBinsAVX2(batch, pairCount, binCount/maxZScore)
}

//go:noescape
func computeTailSkewnessAVX2(batch *pairBatch, pairCount int)

//go:noescape
func computeStudentArgumentsAVX2(batch *pairBatch, pairCount int)

//go:noescape
func evaluateAVX2(table *cubicTable, values *[batchSize]float64, count int)

//go:noescape
func computeGammaArgumentsAVX2(batch *pairBatch, pairCount int)

//go:noescape
func findBinsAVX2(batch *pairBatch, pairCount int, binsPerUnit float64)

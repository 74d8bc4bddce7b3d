package rerank

var avx2 = kernels{rankDistinctAVX2, rankTiedAVX2, sumSquaresAVX2, multiplyAVX2}

var acceleratedKernels = map[string]kernels{"avx2": avx2, "avx512": avx2}

//go:noescape
func rankDistinctAVX2(ranks, weights []lanes, samples []uint16, presentCount int, sharedCounts *lanes)

//go:noescape
func rankTiedAVX2(ranks, weights []lanes, samples []uint16, tieRanges [][2]uint16, prefixSums []lanes)

//go:noescape
func sumSquaresAVX2(ranks []lanes) (sums [BlockSize]uint32)

//go:noescape
func multiplyAVX2(rows, columns []lanes, stride, sampleCount int) (sums [BlockSize][BlockSize]uint32)

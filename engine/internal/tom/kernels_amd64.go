package tom

var avx2 = kernels{raiseToPowerAVX2, addNextPowerAVX2}

var acceleratedKernels = map[string]kernels{"avx2": avx2, "avx512": avx2}

//go:noescape
func raiseToPowerAVX2(correlations []float64, power int, shift, scale float64, signMask uint64)

//go:noescape
func addNextPowerAVX2(sums []int64, powers, factors []float64) (total int64)

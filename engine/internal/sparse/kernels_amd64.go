package sparse

// The loops are bound by the caches, so AVX-512 processors use the AVX2 versions.
var acceleratedKernels = map[string]kernels{
	"avx2":   {multiplyPanelAVX2, scatterAVX2, typicalCrossover},
	"avx512": {multiplyPanelAVX2, scatterAVX2, typicalCrossover},
}

//go:noescape
func multiplyPanelAVX2(products []float64, rows []Row, counts []int32, p *panel, endSample int)

//go:noescape
func scatterAVX2(sums *[maxIndexColumns]float64, row Row, x *sampleIndex)

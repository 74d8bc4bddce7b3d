package maskedsum

var avx2 = kernels{sumAVX2, correlateAVX2}

var acceleratedKernels = map[string]kernels{"avx2": avx2, "avx512": avx2}

//go:noescape
func sumAVX2(out *Sums, values [][PanelWidth]float64, missingFlags [][PanelWidth]uint16, samples []uint16)

//go:noescape
func correlateAVX2(products *[PanelWidth]float64, pairs *pairBatch, totals *Sums, geneSums *[PanelWidth]Sums, geneLane int) uint32

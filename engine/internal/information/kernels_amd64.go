package information

var accelerated = map[string]kernels{
	"avx512": {scanAVX512, descendAVX512},
	"avx2":   {scanAVX2, descendAVX2},
}

//go:noescape
func scanAVX512(w *scanBatch)

//go:noescape
func scanAVX2(w *scanBatch)

//go:noescape
func descendAVX512(level []int64, size int, intervals []interval)

//go:noescape
func descendAVX2(level []int64, size int, intervals []interval)

package differential

// The products dominate the time, so AVX-512 processors use the AVX2 versions of these loops.
var acceleratedKernels = map[string]kernels{
	"avx2":   {sumAVX2, compareAVX2},
	"avx512": {sumAVX2, compareAVX2},
}

//go:noescape
func sumAVX2(total *microTile, terms []*microTile)

//go:noescape
func compareAVX2(c *comparison)

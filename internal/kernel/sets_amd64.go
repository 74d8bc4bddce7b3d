package kernel

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

var avx2 = Set{
	Name:             "avx2",
	Coarse:           Coarse{Offset: 64, Limit: 63, Span: 256, Narrow: true},
	SegmentLanes:     LaneCount / 2,
	StartSums:        startSumsAVX2,
	Multiply:         multiplyAVX2,
	Select:           selectAVX2,
	Refine:           refineAVX2,
	Fold:             fold8AVX2,
	Dots:             dotsAVX2,
	selectDirections: selectDirectionsAVX2,
	Packing:          packingAVX2,
	Keys:             Keys{computeKeysAVX2, countAtLeastAVX2},
	Compression:      compressionAVX2,
	Dense32:          dense32AVX2,
	Dense64:          dense64AVX2,
	Trios:            triosAVX2,
	Rerank:           rerankAVX2,
}

var avx512 = Set{
	Name:             "avx512",
	Coarse:           Coarse{Offset: 128, Limit: 127, Span: 2048},
	SegmentLanes:     LaneCount,
	StartSums:        startSumsAVX2,
	Multiply:         multiplyAVX512,
	Select:           selectAVX512,
	Refine:           refineAVX512,
	Fold:             fold16AVX2,
	Dots:             dotsAVX512,
	selectDirections: selectDirectionsAVX2,
	Packing:          packingAVX2,
	Keys:             Keys{computeKeysAVX2, countAtLeastAVX2},
	Compression:      compressionAVX2,
	Dense32:          dense32AVX512,
	Dense64:          dense64AVX512,
	Trios:            triosAVX512,
	Rerank:           rerankAVX2,
}

func listAccelerated() []*Set {
	x := &cpu.X86
	switch {
	case !x.HasAVX2 || !x.HasFMA || !x.HasBMI1:
		return nil
	case x.HasAVX512F && x.HasAVX512BW && x.HasAVX512DQ && x.HasAVX512VNNI:
		return []*Set{&avx512, &avx2}
	default:
		return []*Set{&avx2}
	}
}

//go:noescape
func startSumsAVX2(sums []Sums, rowTerms []int32, columnTerms *Sums)

//go:noescape
func multiplyAVX2(sums *[MicroTileRows]Sums, rows *[MicroTileRows]unsafe.Pointer, offset int, span *byte, groups int)

//go:noescape
func selectAVX2(masks []uint64, sums []Sums, rows []GeneScreen, columns *PanelScreen, signMask uint32)

//go:noescape
func refineAVX2(lanes *int32, pairs *Pairs, offset int, next *Pairs, nextOffset int)

//go:noescape
func fold8AVX2(totals *float64, lanes *int32, pairCount int)

//go:noescape
func fold16AVX2(totals *float64, lanes *int32, pairCount int)

//go:noescape
func dotsAVX2(out *float64, pairs *Pairs, n int)

//go:noescape
func multiplyAVX512(sums *[MicroTileRows]Sums, rows *[MicroTileRows]unsafe.Pointer, offset int, span *byte, groups int)

//go:noescape
func selectAVX512(masks []uint64, sums []Sums, rows []GeneScreen, columns *PanelScreen, signMask uint32)

//go:noescape
func refineAVX512(lanes *int32, pairs *Pairs, offset int, next *Pairs, nextOffset int)

//go:noescape
func dotsAVX512(out *float64, pairs *Pairs, n int)

//go:noescape
func dense32AVX2(sums unsafe.Pointer, rows *[MicroTileRows]unsafe.Pointer, offset int, span unsafe.Pointer, n int)

//go:noescape
func dense64AVX2(sums unsafe.Pointer, rows *[MicroTileRows]unsafe.Pointer, offset int, span unsafe.Pointer, n int)

//go:noescape
func dense32AVX512(sums unsafe.Pointer, rows *[MicroTileRows]unsafe.Pointer, offset int, span unsafe.Pointer, n int)

//go:noescape
func dense64AVX512(sums unsafe.Pointer, rows *[MicroTileRows]unsafe.Pointer, offset int, span unsafe.Pointer, n int)

//go:noescape
func selectDirectionsAVX2(batch *PairBatch, rows []Row, rowIndexes *int32, totals *float64) int

//go:noescape
func computeKeysAVX2(keys, steps []float32, sums []Sums, sumStride int, rowStep float32, signMask uint32)

//go:noescape
func countAtLeastAVX2(keys []float32, threshold float32) int

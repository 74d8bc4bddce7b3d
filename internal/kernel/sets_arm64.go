package kernel

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/cpu"
)

var neon = Set{
	Name:             "neon",
	Coarse:           signedCoarse,
	SegmentLanes:     LaneCount,
	StartSums:        startSumsGo,
	Multiply:         multiplyNEON,
	Select:           selectNEON,
	Refine:           refineNEON,
	Fold:             foldNEON,
	Dots:             dotsNEON,
	selectDirections: selectDirectionsGo,
	Packing:          portablePacking,
	Keys:             Keys{computeKeysGo, countAtLeastNEON},
	Compression:      portableCompression,
	Dense32:          dense32NEON,
	Dense64:          dense64NEON,
	Trios:            triosNEON,
	Rerank:           rerankGo,
}

func listAccelerated() []*Set {
	// Every Apple processor that runs macOS has the dot product instructions.
	if cpu.ARM64.HasASIMDDP || runtime.GOOS == "darwin" {
		return []*Set{&neon}
	}
	return nil
}

//go:noescape
func multiplyNEON(sums *[MicroTileRows]Sums, rows *[MicroTileRows]unsafe.Pointer, offset int, span *byte, groups int)

//go:noescape
func selectNEON(masks []uint64, sums []Sums, rows []GeneScreen, columns *PanelScreen, signMask uint32)

//go:noescape
func refineNEON(lanes *int32, pairs *Pairs, offset int, next *Pairs, nextOffset int)

//go:noescape
func foldNEON(totals *float64, lanes *int32, pairCount int)

//go:noescape
func dotsNEON(out *float64, pairs *Pairs, n int)

//go:noescape
func dense32NEON(sums unsafe.Pointer, rows *[MicroTileRows]unsafe.Pointer, offset int, span unsafe.Pointer, n int)

//go:noescape
func dense64NEON(sums unsafe.Pointer, rows *[MicroTileRows]unsafe.Pointer, offset int, span unsafe.Pointer, n int)

//go:noescape
func countAtLeastNEON(keys []float32, threshold float32) int

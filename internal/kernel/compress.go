package kernel

import (
	"math"
	"unsafe"
)

// Compression holds the loops that store coarse products as one byte each. The PanelWidth bytes of
// sums[r] are at products + rowOffsets[r].
type Compression struct {
	// Compress rounds each of sums times factor to the nearest integer, and saturates it to 8 bits.
	Compress func(products *int8, rowOffsets []int, sums *Sums, factor float32)
	// Expand sets each of sums to its byte times quantum.
	Expand func(products *int8, rowOffsets []int, sums *Sums, quantum int32)
}

var portableCompression = Compression{compressGo, expandGo}

func compressGo(products *int8, rowOffsets []int, sums *Sums, factor float32) {
	rows := unsafe.Slice(sums, len(rowOffsets))
	for r, offset := range rowOffsets {
		compressed := (*[PanelWidth]int8)(unsafe.Add(unsafe.Pointer(products), offset))
		for c, sum := range &rows[r] {
			compressed[c] = int8(min(max(RoundToInt(float64(float32(float32(sum)*factor))), math.MinInt8), math.MaxInt8))
		}
	}
}

func expandGo(products *int8, rowOffsets []int, sums *Sums, quantum int32) {
	rows := unsafe.Slice(sums, len(rowOffsets))
	for r, offset := range rowOffsets {
		row := &rows[r]
		for c, product := range (*[PanelWidth]int8)(unsafe.Add(unsafe.Pointer(products), offset)) {
			row[c] = int32(product) * quantum
		}
	}
}

package selection

import (
	"math/bits"
	"slices"

	"github.com/corank/corank/internal/numeric"
)

// selectPositions writes to indexes the positions in [from, to) whose bit is set by computeMask, and
// returns their count. Bit 0 of a mask stands for first, and the bits from end on are ignored.
func selectPositions(indexes []int32, from, to int, computeMask func(first, end int) uint64) (count int) {
	for first := from; first < to; first += numeric.MaskBits {
		end := min(first+numeric.MaskBits, to)
		for mask := computeMask(first, end) & (1<<(end-first) - 1); mask != 0; mask &= mask - 1 {
			indexes[count] = int32(first + bits.TrailingZeros64(mask))
			count++
		}
	}
	return count
}

// maskWithinNeighborLimits sets bit i of its result if entries[i] is within its neighbor's element of limits.
//
//go:noinline
func maskWithinNeighborLimits(entries []uint64, limits []int64) (mask uint64) {
	for _, entry := range slices.Backward(entries) {
		mask = 2*mask + testWithin(entry, limits[entryNeighbor(entry)])
	}
	return mask
}

// maskWithinGeneLimits sets bit i of its result if entries[i] is within the element of limits for genes[i].
//
//go:noinline
func maskWithinGeneLimits(genes []int32, entries []uint64, limits []int64) (mask uint64) {
	genes = genes[:len(entries)]
	for i, entry := range slices.Backward(entries) {
		mask = 2*mask + testWithin(entry, limits[genes[i]])
	}
	return mask
}

// testWithin returns 1 if the distance of entry is at most limit, and otherwise 0.
func testWithin(entry uint64, limit int64) uint64 { return uint64(entryDistance(entry)-limit-1) >> 63 }

package netfile

import (
	"math"
	"math/bits"
	"slices"
)

const (
	// splitterBatchSize is the number of keys that are searched together, so that the processor overlaps their loads.
	splitterBatchSize = 64
	// cellBits is the base-2 logarithm of the size of the table that narrows a search.
	cellBits = 13
)

// splitters maps edge keys to bins, which are consecutive ranges of the edge order.
//
// The range of qualities is divided into equal cells. A table gives the first bin of a key's cell,
// and a binary search of searchWidth bins from there finds the key's bin.
type splitters struct {
	// keys holds the last key of each bin. Its capacity is padded for a search from the last bin.
	keys        []edgeKey
	minQuality  uint64
	cellShift   int
	firstBins   [1 << cellBits]uint16
	searchWidth uint32 // a power of two
}

// newSplitters returns the splitters for the ascending last keys of all bins but the final one.
func newSplitters(keys []edgeKey) *splitters {
	s := &splitters{searchWidth: 1}
	if len(keys) > 0 {
		s.minQuality = keys[0].quality
		s.cellShift = max(0, bits.Len64(keys[len(keys)-1].quality-s.minQuality)-cellBits)
	}
	bin := 0
	for cell := range s.firstBins {
		firstBin := bin
		for bin < len(keys) && s.findCell(keys[bin].quality) == uint64(cell) {
			bin++
		}
		s.firstBins[cell] = uint16(firstBin)
		s.searchWidth = max(s.searchWidth, 1<<bits.Len(uint(bin-firstBin)))
	}
	padding := slices.Repeat([]edgeKey{{math.MaxUint64, math.MaxUint64}}, int(s.searchWidth))
	s.keys = slices.Concat(keys, padding)[:len(keys)+1]
	return s
}

// findCell returns the cell of quality. The first and the last cell extend to all qualities outside the range.
func (s *splitters) findCell(quality uint64) uint64 {
	return min((max(quality, s.minQuality)-s.minQuality)>>(s.cellShift&63), 1<<cellBits-1)
}

// findBins writes the bin of each of keys to bins.
func (s *splitters) findBins(bins *[splitterBatchSize]uint32, keys []edgeKey) {
	for i, key := range keys {
		bins[i] = uint32(s.firstBins[s.findCell(key.quality)])
	}
	padded := s.keys[:cap(s.keys)]
	for step := s.searchWidth / 2; step > 0; step /= 2 {
		for i, key := range keys {
			splitter := &padded[bins[i]+step-1]
			_, isAfter := bits.Sub64(splitter.pair, key.pair, 0)
			_, isAfter = bits.Sub64(splitter.quality, key.quality, isAfter)
			bins[i] += step & -uint32(isAfter)
		}
	}
}

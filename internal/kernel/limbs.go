package kernel

import (
	"math"
	"unsafe"
)

// A sample in limb form is the integer high·2^LimbBits + low. Refine sums
// high·high + (high·low + low·high)/2^LimbBits and leaves out low·low. The
// arithmetic is in integers, so every processor gets the same result.
const (
	// LimbBits is the width of the low limb, sign included.
	LimbBits = 14
	// ChunkSamples is the number of samples over which the cross terms are summed before the shift.
	ChunkSamples = 128
	// ChunkBytes is the size of a chunk in limb form.
	ChunkBytes = 4 * ChunkSamples
	// FoldChunks is the number of chunks that lanes can sum between folds.
	FoldChunks = 8
	// FoldWidth is the number of pairs that Fold takes at a time.
	FoldWidth = 4
	// LaneCount is the number of separate sums. Sample s is in lane s/2 mod 16.
	LaneCount = 16

	// MaxHigh bounds each high limb before it is rounded.
	MaxHigh = 32700
	// MaxLaneNorm bounds the norm of a lane's high limbs over FoldChunks
	// chunks, before they are rounded. Its square fits 32 bits, and so do a
	// chunk's cross terms, which are at most 2 · 46004 · √8 · 2^13.
	MaxLaneNorm = 46000
)

// limbRun is the number of consecutive samples whose limbs are adjacent in every layout.
const limbRun = LaneCount

// SegmentCount returns the number of segments in a chunk.
//
// A segment holds the samples of Set.SegmentLanes consecutive lanes: their high
// limbs in sample order, and then their low limbs. Refine processes one segment.
// The division into segments affects only cache use, and not the sums.
func (s *Set) SegmentCount() int { return LaneCount / s.SegmentLanes }

// SegmentBytes returns the size of a segment.
func (s *Set) SegmentBytes() int { return ChunkBytes / s.SegmentCount() }

// CountChunks returns the number of chunks in which segment holds any of sampleCount samples.
func CountChunks(sampleCount, segment int) int {
	return (sampleCount - segment*limbRun + ChunkSamples - 1) / ChunkSamples
}

// remainderScale is the number of units of a remainder in one unit of a low limb.
const remainderScale = 1 << 31

// limbLayout holds the offsets of the limbs in a chunk, in bytes.
type limbLayout struct {
	// runs has the offset of the high limbs of each run, and lows that of its low limbs from there.
	runs [ChunkSamples / limbRun]int
	lows int
}

// limbLayouts is indexed by the segment count less 1.
var limbLayouts = [...]limbLayout{newLimbLayout(1), newLimbLayout(2)}

func newLimbLayout(segmentCount int) (layout limbLayout) {
	segmentBytes := ChunkBytes / segmentCount
	for run := range layout.runs {
		layout.runs[run] = run%segmentCount*segmentBytes + run/segmentCount*2*limbRun
	}
	layout.lows = segmentBytes / 2
	return layout
}

// locateRun returns the limbs of the run of samples at index run.
func (l *limbLayout) locateRun(limbs *int16, run int) (highs, lows *[limbRun]int16) {
	address := unsafe.Add(unsafe.Pointer(limbs), run/len(l.runs)*ChunkBytes+l.runs[run%len(l.runs)])
	return (*[limbRun]int16)(address), (*[limbRun]int16)(unsafe.Add(address, l.lows))
}

// PackLimbs rounds x·scale to integers, and writes them to limbs in the layout of s. It writes the
// rounding errors to remainders. len(x) is a multiple of DotLanes, and limbs consists of whole chunks.
func (s *Set) PackLimbs(limbs []int16, remainders []int32, x []float64, scale float64) {
	s.Packing.packLimbs(&limbs[0], &remainders[:len(x)][0], x, &limbLayouts[s.SegmentCount()-1], scale)
}

// UnpackLimbs is the inverse of PackLimbs with the scale 1/unit, to within 2⁻³² units.
func (s *Set) UnpackLimbs(x []float64, limbs []int16, remainders []int32, unit float64) {
	s.Packing.unpackLimbs(&limbs[0], &remainders[:len(x)][0], x, &limbLayouts[s.SegmentCount()-1], unit)
}

// RoundToInt rounds x to the nearest integer, with ties to even. Adding 1.5·2⁵²
// moves the units digit to the last bit of the float64.
func RoundToInt(x float64) int32 { return int32(math.Float64bits(x + 3<<51)) }

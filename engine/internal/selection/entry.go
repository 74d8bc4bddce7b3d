package selection

import "math"

// TieWidth is the difference within which two values tie.
const TieWidth = 1e-8

// A distance is 1 minus a sort key, as an integer in units of 2⁻³³.
const (
	distanceScale = 1 << 33
	// unlimitedDistance exceeds the distance of the key -1 by more than any error margin.
	unlimitedDistance = 2*distanceScale + 1<<20
)

// keyToDistance returns the distance of a sort key in [-1, 1].
func keyToDistance(sortKey float64) int64 {
	return int64(float64((1-sortKey)*distanceScale) + 0.5)
}

// keyToLimit returns the distance of any key, clamped to [0, unlimitedDistance].
func keyToLimit(sortKey float64) int64 {
	if sortKey <= -1 {
		return unlimitedDistance
	}
	return keyToDistance(min(sortKey, 1))
}

// distanceToKey is the inverse of keyToDistance.
func distanceToKey(distance int64) float64 { return 1 - float64(distance)/distanceScale }

// distancesToKeys applies distanceToKey to each of distances. The result is nil if there are none.
func distancesToKeys(distances []int64) (keys []float64) {
	for _, distance := range distances {
		keys = append(keys, distanceToKey(distance))
	}
	return keys
}

// An entry is one neighbor in a gene's list. Ascending order is best first.
//
//	local gene (6 bits) | distance (35) | negated (1) | neighbor (22)
const (
	neighborBits  = 22
	distanceShift = neighborBits + 1
	distanceBits  = 35
)

func newEntry(gene, neighbor int32, distance int64, negated uint64) uint64 {
	return uint64(gene)<<(64-localBits) | uint64(distance)<<distanceShift | negated<<neighborBits | uint64(neighbor)
}

func entryNeighbor(entry uint64) int32 { return int32(entry & (1<<neighborBits - 1)) }
func entryDistance(entry uint64) int64 { return int64(entry >> distanceShift & (1<<distanceBits - 1)) }

func entryValue(entry uint64) float64 {
	return math.Float64frombits(math.Float64bits(distanceToKey(entryDistance(entry))) ^ entry>>neighborBits<<63)
}

// tieMargins classifies the difference between the distances of two entries.
type tieMargins struct {
	// minSeparation is the difference above which the exact values cannot tie.
	minSeparation int64
	// maxTiedDifference is the difference up to which the exact values must tie. It may be negative.
	maxTiedDifference int64
}

// newTieMargins returns the margins for values with an error of at most tolerance.
func newTieMargins(tolerance, tieWidth float64) tieMargins {
	// Each entry has an error of at most tolerance plus half a unit of rounding.
	errorBound := 2*tolerance*distanceScale + 1.001
	return tieMargins{int64(math.Ceil(tieWidth*distanceScale + errorBound)), int64(math.Floor(tieWidth*distanceScale - errorBound))}
}

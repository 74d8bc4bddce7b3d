package hcca

import "math/bits"

// laneCount is the number of seeds whose vicinities are pruned together.
const laneCount = 64

// laneMask has one bit for each seed of a batch.
type laneMask = uint64

// sumBits is the width of the rounded weight sums of compareSums.
const sumBits = 15

// compareSums is the fastest implementation of compareSumsPortable. All give the same results.
var compareSums = compareSumsPortable

// compareSumsPortable computes, for each lane in selected, the sum of Weight>>shift over the edges whose
// target has that lane in memberships. The sum over all edges must be below 1<<sumBits, and
// low and high must be in [−1, 1<<sumBits) and [0, 1<<sumBits).
//
// It returns the lanes whose sum exceeds low, and those whose sum exceeds high. minSum is the
// smallest sum among the latter, or 1<<sumBits − 1 if there are none.
func compareSumsPortable(
	edges []halfEdge, memberships []laneMask, selected laneMask, shift, low, high int,
) (aboveLow, aboveHigh laneMask, minSum int) {
	// packedSums[i] holds the 16-bit sums of the lanes i, i+16, i+32 and i+48.
	const lowestBits = 0x0001_0001_0001_0001
	var packedSums [16]uint64
	var commonSum int
	for _, edge := range edges {
		weight := edge.Weight >> shift
		switch mask := memberships[edge.Target] & selected; mask {
		case 0:
		case selected:
			commonSum += int(weight)
		default:
			for i := 0; i < len(packedSums); i += 4 {
				packedSums[i] += (mask & lowestBits) * uint64(weight)
				packedSums[i+1] += (mask >> 1 & lowestBits) * uint64(weight)
				packedSums[i+2] += (mask >> 2 & lowestBits) * uint64(weight)
				packedSums[i+3] += (mask >> 3 & lowestBits) * uint64(weight)
				mask >>= 4
			}
		}
	}
	minSum = 1<<sumBits - 1
	for ; selected != 0; selected &= selected - 1 {
		lane := bits.TrailingZeros64(selected)
		sum := commonSum + int(uint16(packedSums[lane&15]>>(lane&48)))
		if sum > low {
			aboveLow |= 1 << lane
		}
		if sum > high {
			aboveHigh |= 1 << lane
			minSum = min(minSum, sum)
		}
	}
	return aboveLow, aboveHigh, minSum
}

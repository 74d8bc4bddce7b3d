package stats

import (
	"math"
	"math/bits"
	"slices"
)

// IndexedAUC is an AUC for very many negatives. It locates a score among the positives by a
// table lookup on its leading bits instead of a binary search. Every score must be finite and
// at least +0, and there must be fewer than 2³¹ positives.
type IndexedAUC struct {
	AUC
	buckets []bucket
	minBits int64 // the bits at which bucket 0 starts; it also takes everything lower
	shift   uint
}

// bucket is a range of scores. Their bit patterns, as integers, have the same order as they
// do.
type bucket struct {
	// bound is the bits of the lowest positive in or above the range.
	bound int64
	// halfWins is the contribution of a negative below, at or above bound, if the range has at
	// most one positive.
	halfWins [3]uint32
	// firstPosition is twice that positive's index in scores, plus 1 if the range has further
	// positives.
	firstPosition uint32
}

// Reset clears a, and indexes the scores in positives, which it sorts.
func (a *IndexedAUC) Reset(positives []float64) {
	const bucketsPerScore, maxBucketBits = 16, 16
	a.AUC.Reset(positives, 0)
	var low, high int64
	for _, score := range a.scores {
		high = getScoreBits(score)
		if low == 0 {
			low = high // Starting at zero would spend the table on a thousand empty octaves.
		}
	}
	bucketBits := min(maxBucketBits, bits.Len(uint(bucketsPerScore*len(a.scores))))
	a.shift = uint(max(0, bits.Len64(uint64(high-low))-bucketBits))
	a.minBits = low - 1<<a.shift
	a.buckets = slices.Grow(a.buckets[:0], int((high-a.minBits)>>a.shift)+2)
	for i, score := range a.scores {
		last := int(max(0, getScoreBits(score)-a.minBits) >> a.shift)
		if last < len(a.buckets) {
			a.buckets[last].firstPosition |= 1
		}
		from := uint32(a.countsAtLeast[i])
		above := uint32(a.countsAtLeast[i+1])
		for len(a.buckets) <= last {
			a.buckets = append(a.buckets, bucket{getScoreBits(score), [3]uint32{2 * from, from + above, 2 * above}, uint32(2 * i)})
		}
	}
	a.buckets = append(a.buckets, bucket{bound: math.MaxInt64, firstPosition: uint32(2 * len(a.scores))})
}

func getScoreBits(score float64) int64 { return int64(math.Float64bits(score)) }

// findBucket returns the bucket of the score whose bits are key. It clamps with masks, because
// min and max before a load compile to unpredictable branches.
func (a *IndexedAUC) findBucket(key int64) *bucket {
	offset := key - a.minBits
	index := offset &^ (offset >> 63) >> (a.shift & 63)
	remaining := int64(len(a.buckets)-1) - index
	return &a.buckets[index+remaining&(remaining>>63)]
}

// compareToBound returns 0, 1 or 2 for bits below, at or above the bound, without a branch.
func (b *bucket) compareToBound(key int64) uint64 {
	return uint64(b.bound-key)>>63 + uint64(b.bound-key-1)>>63
}

// FindPosition returns the position of score: 2i+1 if it equals the i-th distinct positive score,
// from 0, and 2i if it is between that and the previous one.
func (a *IndexedAUC) FindPosition(score float64) int {
	b := a.findBucket(getScoreBits(score))
	if b.firstPosition&1 == 0 {
		return int(b.firstPosition) + int(b.compareToBound(getScoreBits(score)))
	}
	index := int(b.firstPosition / 2)
	for index < len(a.scores) && a.scores[index] < score {
		index++
	}
	if index < len(a.scores) && a.scores[index] == score {
		return 2*index + 1
	}
	return 2 * index
}

// HalfWins returns the half-wins that the positives gain from one negative with score: 2 for
// each positive above it and 1 for each tie.
func (a *IndexedAUC) HalfWins(score float64) int64 {
	position := a.FindPosition(score)
	return a.countsAtLeast[position/2] + a.countsAtLeast[(position+1)/2]
}

// PositionCount returns the number of positions.
func (a *IndexedAUC) PositionCount() int { return 2*len(a.scores) + 1 }

// ScoreAt returns a score whose position among the positives is position.
func (a *IndexedAUC) ScoreAt(position int) float64 {
	switch {
	case position%2 == 1:
		return a.scores[position/2]
	case position/2 < len(a.scores):
		return math.Nextafter(a.scores[position/2], -1)
	}
	return math.MaxFloat64
}

// AddEach adds a negative case for each score.
func (a *IndexedAUC) AddEach(scores []float64) {
	var halfWins int64
	for _, score := range scores {
		if b := a.findBucket(getScoreBits(score)); b.firstPosition&1 == 0 {
			halfWins += int64(b.halfWins[b.compareToBound(getScoreBits(score))])
		} else {
			halfWins += a.HalfWins(score)
		}
	}
	a.halfWins += halfWins
	a.negativeCount += int64(len(scores))
}

// AddCounted adds counts[i] negative cases with scores[i], for each i.
func (a *IndexedAUC) AddCounted(scores []float64, counts []int64) {
	var halfWins, negatives int64
	for i, score := range scores {
		if b := a.findBucket(getScoreBits(score)); b.firstPosition&1 == 0 {
			halfWins += counts[i] * int64(b.halfWins[b.compareToBound(getScoreBits(score))])
		} else {
			halfWins += counts[i] * a.HalfWins(score)
		}
		negatives += counts[i]
	}
	a.halfWins += halfWins
	a.negativeCount += negatives
}

// Fork is AUC.Fork, keeping the table.
func (a *IndexedAUC) Fork() IndexedAUC {
	fork := *a
	fork.AUC = a.AUC.Fork()
	return fork
}

package netfile

import (
	"cmp"
	"math"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/scratch"
)

// GetSortKey returns the sort key of value in the edge order and in cuts: its magnitude if
// s.Absolute, and otherwise value.
func GetSortKey(s network.Scoring, value float32) float32 {
	if s.Absolute {
		return math.Float32frombits(math.Float32bits(value) &^ (1 << 31))
	}
	return value
}

// CompareEdges returns a negative number if a precedes b in edge order, and a positive one if it
// follows.
func CompareEdges(s network.Scoring, a, b network.Edge) int { return newKeyEncoder(s).compare(&a, &b) }

// SortEdges puts edges in edge order.
func SortEdges(s network.Scoring, edges []network.Edge) {
	k := newKeyEncoder(s)
	const minRadixEdges = 64
	if len(edges) < minRadixEdges {
		slices.SortFunc(edges, func(a, b network.Edge) int { return k.compare(&a, &b) })
		return
	}
	sorter := binSorter{
		edgeBins: &edgeBins{keyEncoder: k, width: edgeWords},
		keys:     make([]uint64, len(edges)), sortBuffer: make([]uint64, len(edges)),
	}
	unsorted := slices.Clone(edges)
	for position, index := range sorter.sortRecords(scratch.Cast[uint32](unsorted)) {
		edges[position] = unsorted[index]
	}
}

// edgeKey is a sort key that ascends in edge order. quality encodes the score and the value, and
// pair the genes.
type edgeKey struct{ quality, pair uint64 }

// keyEncoder is a scoring as bit masks, which computes sort keys without branches.
type keyEncoder struct{ scoreFlip, valueMask uint32 }

func newKeyEncoder(s network.Scoring) keyEncoder {
	k := keyEncoder{math.MaxUint32, math.MaxUint32}
	if s.LowerIsBetter {
		k.scoreFlip = 0
	}
	if s.Absolute {
		k.valueMask >>= 1
	}
	return k
}

func (k keyEncoder) encodeQuality(e *network.Edge) uint64 {
	score := encodeOrderedFloat(math.Float32bits(e.Score)) ^ k.scoreFlip
	value := ^encodeOrderedFloat(math.Float32bits(e.Value) & k.valueMask)
	return uint64(score)<<32 | uint64(value)
}

// EncodeScore maps score to an integer that ascends from the best score to the worst.
func EncodeScore(s network.Scoring, score float32) uint32 {
	return encodeOrderedFloat(math.Float32bits(score)) ^ newKeyEncoder(s).scoreFlip
}

// encodeOrderedFloat maps the bits of a float32 to an integer with the same order. -0 and +0 map to
// the same integer.
func encodeOrderedFloat(bits uint32) uint32 {
	sign := uint32(int32(bits) >> 31)
	return (bits ^ (sign | 1<<31)) - sign
}

func encodePair(e *network.Edge) uint64 { return uint64(e.A)<<32 | uint64(e.B) }

func (k keyEncoder) encodeKey(e *network.Edge) edgeKey {
	return edgeKey{k.encodeQuality(e), encodePair(e)}
}

func (k keyEncoder) compare(a, b *network.Edge) int { return k.encodeKey(a).compare(k.encodeKey(b)) }

func (k edgeKey) compare(other edgeKey) int {
	return cmp.Or(cmp.Compare(k.quality, other.quality), cmp.Compare(k.pair, other.pair))
}

package information

import (
	"math"
	"slices"

	"github.com/corank/corank/internal/scratch"
)

// fanout values fill one cache line, and are compared at once.
const fanout = 8

// trees holds a static search tree for each gene of a panel. The leaves are the gene's sorted
// values, and each higher level holds the last value of each node below it.
type trees struct {
	// levels holds the offset of each level in a tree, starting with the leaves.
	levels []int
	size   int
	values []int64
}

func newTrees(arena *scratch.Arena, samples int) (t trees) {
	// Every level ends in padding, so that no search runs off its end.
	for width := samples + 1; width > 1; width = (width + fanout - 1) / fanout {
		t.levels = append(t.levels, t.size)
		t.size = t.size + scratch.RoundUp(width, fanout)
	}
	// An odd number of cache lines spreads the roots over all cache sets.
	t.size |= fanout
	t.values = scratch.Make[int64](arena, lanes*t.size)
	for i := range t.values {
		t.values[i] = math.MaxInt64
	}
	return t
}

// build builds the tree of lane from the sorted points.
func (t *trees) build(lane int, points []point) {
	tree := t.values[lane*t.size:]
	for i, p := range points {
		tree[i] = p.value
	}
	for level, start := range t.levels[1:] {
		below := tree[t.levels[level]:start]
		for node := range len(below) / fanout {
			tree[start+node] = below[node*fanout+fanout-1]
		}
	}
}

// interval is a query for the numbers of values of a lane's gene that are below low and below
// high.
type interval struct {
	low, high           int64
	lane                uint64
	belowLow, belowHigh uint32
}

// rank answers the queries in intervals, whose counts must be 0. Processing all of them one
// level at a time overlaps their cache misses.
func (t *trees) rank(descend descendFunc, intervals []interval) {
	for _, start := range slices.Backward(t.levels) {
		descend(t.values[start:], t.size, intervals)
	}
}

// descendFunc advances the counts of intervals from the parent level to level, whose lanes are
// size values apart.
type descendFunc func(level []int64, size int, intervals []interval)

func descendPortable(level []int64, size int, intervals []interval) {
	below := func(values []int64, node uint32, bound int64) uint32 {
		// The node's last value is known not to be below the bound.
		v := (*[fanout]int64)(values[node*fanout:])
		half := 4 * less(v[3], bound)
		return node*fanout + half + less(v[half], bound) + less(v[half+1], bound) + less(v[half+2], bound)
	}
	for i := range intervals {
		r := &intervals[i]
		values := level[int(r.lane)*size:]
		r.belowLow = below(values, r.belowLow, r.low)
		r.belowHigh = below(values, r.belowHigh, r.high)
	}
}

// less returns 1 if a < b. It compiles to no branch.
func less(a, b int64) uint32 {
	if a < b {
		return 1
	}
	return 0
}

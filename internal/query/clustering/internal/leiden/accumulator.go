package leiden

import "math"

// accumulator sums edge weights by a key of their targets. It is not safe for concurrent use.
type accumulator struct {
	// sums is indexed by key, and is 0 for every key that is not pending.
	sums []float32
	// keys lists the pending keys in order of first appearance.
	keys []int32
	// edgeBuffer is scratch memory for the caller.
	edgeBuffer []halfEdge
}

func newAccumulator(keyCount int) *accumulator {
	return &accumulator{sums: make([]float32, keyCount), keys: make([]int32, keyCount+1)}
}

// addEdges adds each edge's weight to the sum of keyByNode[target]. pendingCount
// is the number of pending keys before the call, and the result is that after it.
func (a *accumulator) addEdges(pendingCount int, edges []halfEdge, keyByNode []int32) int {
	sums := a.sums
	keys := a.keys
	for _, edge := range edges {
		key := keyByNode[edge.Target]
		keys[pendingCount] = key
		pendingCount += 1 - signum(sums[key])
		sums[key] += edge.Weight
	}
	return pendingCount
}

// popSum returns the sum of key and resets it.
func (a *accumulator) popSum(key int32) float32 {
	sum := a.sums[key]
	a.sums[key] = 0
	return sum
}

// selectIfEqual returns weight if a == b and otherwise 0, without a branch. a and b are non-negative.
func selectIfEqual(a, b int32, weight float32) float32 {
	return math.Float32frombits(math.Float32bits(weight) & uint32(((a^b)-1)>>31))
}

// signum returns 1 if x > 0 and 0 if x is +0, without a branch.
func signum(x float32) int { return int(-math.Float32bits(x) >> 31) }

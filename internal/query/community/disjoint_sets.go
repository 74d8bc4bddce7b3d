package community

// DisjointSets is a union-find structure that holds the parent of each element.
// Union keeps the lowest element of a set as its root.
type DisjointSets []int32

// NewDisjointSets returns elementCount singleton sets.
func NewDisjointSets(elementCount int) DisjointSets {
	parents := make(DisjointSets, elementCount)
	for element := range parents {
		parents[element] = int32(element)
	}
	return parents
}

// FindRoot returns the root of the set that contains element.
func (s DisjointSets) FindRoot(element int32) int32 {
	for s[element] != element {
		s[element] = s[s[element]]
		element = s[element]
	}
	return element
}

// Union merges the sets that contain a and b.
func (s DisjointSets) Union(a, b int32) {
	rootA := s.FindRoot(a)
	rootB := s.FindRoot(b)
	s[max(rootA, rootB)] = min(rootA, rootB)
}

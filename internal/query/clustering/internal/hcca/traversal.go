package hcca

import (
	"math"

	"github.com/corank/corank/internal/query/clustering/internal/adjacency"
)

type halfEdge = adjacency.HalfEdge[int32]

// unlimited is a depth or gene count that no traversal reaches.
const unlimited = math.MaxInt

// traversal is the scratch memory of breadth-first searches. It is not safe for concurrent use.
type traversal struct {
	// marks is 1 for the genes that a search reached and otherwise 0. The caller clears it between searches.
	marks []uint8
	queue []int32
}

func newTraversal(geneCount int) traversal {
	return traversal{marks: make([]uint8, geneCount), queue: make([]int32, geneCount+1)}
}

// search marks and returns the genes within maxDepth edges of the distinct sources, nearest
// first. It may stop once it has found stopCount genes. The result is valid until the next call.
func (t *traversal) search(edges [][]halfEdge, maxDepth, stopCount int, sources ...int32) []int32 {
	marks := t.marks
	queue := t.queue
	count := copy(queue, sources)
	for _, source := range sources {
		marks[source] = 1
	}
	head := 0
	for depth := 0; depth < maxDepth && head < count; depth++ {
		for levelEnd := count; head < levelEnd; head++ {
			if count >= stopCount {
				return queue[:count]
			}
			// The loop is branch-free, because whether a target is new is unpredictable.
			for _, edge := range edges[queue[head]] {
				queue[count] = edge.Target
				count += int(1 - marks[edge.Target])
				marks[edge.Target] = 1
			}
		}
	}
	return queue[:count]
}

func (t *traversal) clearMarks(genes []int32) {
	for _, gene := range genes {
		t.marks[gene] = 0
	}
}

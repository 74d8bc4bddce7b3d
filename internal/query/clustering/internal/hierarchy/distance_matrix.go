package hierarchy

import (
	"github.com/corank/corank/internal/query/clustering/internal/expression"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/internal/stats"
)

// maxFloat64Items is the largest item count whose distances are float64; larger
// jobs use float32. Only the count decides, so that no result depends on the memory limit.
const maxFloat64Items = 8192

type float interface{ float32 | float64 }

// distanceMatrix is a condensed distance matrix: one cell for each pair i < j of items, row-major.
type distanceMatrix[T float] struct {
	itemCount int
	cells     []T
	// offset is added to a cell to give the distance. Distances just below 1
	// retain their precision as cells just below 0 with an offset of 1.
	offset float64
}

func newDistanceMatrix[T float](arena *scratch.Arena, itemCount int) *distanceMatrix[T] {
	return &distanceMatrix[T]{itemCount: itemCount, cells: scratch.Make[T](arena, int(stats.CountPairs(itemCount)))}
}

// ComputeDistanceBytes returns the size of the distance matrix of the selected genes.
func ComputeDistanceBytes(shape expression.Shape) int64 {
	float64Bytes := 8 * stats.CountPairs(min(shape.SelectedCount, maxFloat64Items))
	float32Bytes := 4 * stats.CountPairs(shape.SelectedCount)
	if shape.SelectedCount <= maxFloat64Items || shape.IsUpperBound {
		return max(float64Bytes, float32Bytes)
	}
	return float32Bytes
}

// rowBase returns the index of the cell (i, j) minus j.
func (m *distanceMatrix[T]) rowBase(i int32) int { return int(i)*(2*m.itemCount-int(i)-3)/2 - 1 }

// at returns the cell of the distinct items i and j, in either order.
func (m *distanceMatrix[T]) at(i, j int32) *T { return &m.cells[m.rowBase(min(i, j))+int(max(i, j))] }

// computeMean returns the mean distance over the pairs of distinct items from itemsA and itemsB.
func (m *distanceMatrix[T]) computeMean(itemsA, itemsB []int32) float64 {
	var sum float64
	pairCount := 0
	for _, i := range itemsA {
		for _, j := range itemsB {
			if i != j {
				sum += float64(*m.at(i, j))
				pairCount++
			}
		}
	}
	return m.offset + sum/float64(pairCount)
}

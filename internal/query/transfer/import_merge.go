package transfer

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/radix"
)

// edgeRow is a row of an imported edge list. a and b are gene indexes, and a < b.
type edgeRow struct {
	a, b         int32
	value, score float32
	line         int64
}

// hashPair returns a hash of a and b. It is injective, because the multiplier is odd.
func (r *edgeRow) hashPair() uint64 { return (uint64(r.a)<<32 | uint64(r.b)) * 0x9e3779b97f4a7c15 }

// rowConflict is two rows that give one pair different numbers. The zero value is no conflict.
type rowConflict struct{ first, second edgeRow }

func (c *rowConflict) isSet() bool { return c.second.line != 0 }

// retainEarliest replaces c with other if that occurs earlier in the file.
func (c *rowConflict) retainEarliest(other rowConflict) {
	if !other.isSet() {
		return
	}
	order := cmp.Or(cmp.Compare(other.second.line, c.second.line), cmp.Compare(other.first.line, c.first.line))
	if !c.isSet() || order < 0 {
		*c = other
	}
}

// pairMerger holds one worker's buffers and totals for merging buckets of rows.
type pairMerger struct {
	rows        []edgeRow
	sortKeys    []uint64
	edges       []network.Edge
	repeatCount int64
	conflict    rowConflict
}

// mergePairs returns the best edge of each pair in m.rows, with the gene
// indexes mapped through sortedIndexes. The result is valid until the next call.
func (m *pairMerger) mergePairs(sortedIndexes []int32, lowerIsBetter bool) []network.Edge {
	m.edges = m.edges[:0]
	var first edgeRow // the first row of the current pair
	for _, rowIndex := range m.orderByPair() {
		row := m.rows[rowIndex]
		if row.hashPair() != first.hashPair() {
			first = row
			a := sortedIndexes[row.a]
			b := sortedIndexes[row.b]
			m.edges = append(m.edges, network.Edge{
				A: min(a, b), B: max(a, b),
				RankAB: network.NoRank, RankBA: network.NoRank,
				Value: row.value, Score: row.score,
			})
			continue
		}
		m.repeatCount++
		if row.score != first.score || row.value != first.value {
			m.conflict.retainEarliest(rowConflict{first, row})
		}
		edge := &m.edges[len(m.edges)-1]
		if row.isBetterThan(edge, lowerIsBetter) {
			edge.Score = row.score
			edge.Value = row.value
		}
	}
	return m.edges
}

// orderByPair returns the indexes of m.rows, grouped by pair and in file order within a pair.
func (m *pairMerger) orderByPair() []uint64 {
	rows := m.rows
	m.sortKeys = slices.Grow(m.sortKeys[:0], 2*len(rows))
	order := m.sortKeys[:len(rows)]
	indexBits := bits.Len(uint(len(rows)))
	for i := range rows {
		order[i] = rows[i].hashPair()>>indexBits<<indexBits | uint64(i)
	}
	radix.Order(order, m.sortKeys[len(rows):2*len(rows)], indexBits, func(i, j uint64) int {
		return cmp.Or(cmp.Compare(rows[i].hashPair(), rows[j].hashPair()), cmp.Compare(i, j))
	})
	return order
}

// isBetterThan compares by score, then by the magnitude of the value, then by the value.
func (r *edgeRow) isBetterThan(edge *network.Edge, lowerIsBetter bool) bool {
	if r.score != edge.Score {
		return (r.score < edge.Score) == lowerIsBetter
	}
	byMagnitude := cmp.Compare(math.Abs(float64(r.value)), math.Abs(float64(edge.Value)))
	return cmp.Or(byMagnitude, cmp.Compare(r.value, edge.Value)) > 0
}

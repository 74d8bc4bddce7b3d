package netfile

import (
	"unsafe"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/scratch"
)

// transposeRows is the number of records that are converted to or from columns together. They fit the L1 cache.
const transposeRows = 256

// recordLayout holds the width of a record and the offsets of its extra columns, in 32-bit words.
type recordLayout struct {
	width        int
	extraOffsets []int
	// constants holds the values of the extra columns that precede those of extraOffsets, and are not stored.
	constants  []float32
	isUnranked bool
}

// listColumns returns the column of block for each word of a record, or nil if that word is unused.
func (l *recordLayout) listColumns(block *network.Block) [][]uint32 {
	var edge network.Edge
	columns := make([][]uint32, l.width)
	columns[unsafe.Offsetof(edge.A)/4] = scratch.Cast[uint32](block.A)
	columns[unsafe.Offsetof(edge.B)/4] = scratch.Cast[uint32](block.B)
	columns[unsafe.Offsetof(edge.Value)/4] = scratch.Cast[uint32](block.Value)
	columns[unsafe.Offsetof(edge.Score)/4] = scratch.Cast[uint32](block.Score)
	if !l.isUnranked {
		columns[unsafe.Offsetof(edge.RankAB)/4] = scratch.Cast[uint32](block.RankAB)
		columns[unsafe.Offsetof(edge.RankBA)/4] = scratch.Cast[uint32](block.RankBA)
	}
	for e, column := range block.Extra {
		if e >= len(l.constants) {
			columns[l.extraOffsets[e-len(l.constants)]] = scratch.Cast[uint32](column)
		}
	}
	return columns
}

// getEdge returns the edge whose record starts at records[word].
func getEdge(records []uint32, word int) *network.Edge {
	return (*network.Edge)(unsafe.Pointer((*[edgeWords]uint32)(records[word:])))
}

// scatterColumn sets records[i·width] to column[i].
//
//go:noinline
func scatterColumn(records []uint32, width int, column []uint32) {
	for i, value := range column {
		records[i*width] = value
	}
}

// gatherColumn sets column[i] to records[indexes[i]·width].
//
//go:noinline
func gatherColumn(column, records []uint32, width int, indexes []uint64) {
	column = column[:len(indexes)]
	for i, index := range indexes {
		column[i] = records[int(index)*width]
	}
}

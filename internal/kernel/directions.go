package kernel

import (
	"math"
	"math/bits"
	"structs"
	"unsafe"

	"github.com/corank/corank/internal/numeric"
)

// MaxBatchPairs is the capacity of a PairBatch, which fits the L1 cache.
const MaxBatchPairs = 512

// Pair is two gene indexes and their value.
type Pair struct {
	A, B  int32
	Value float64
}

// PairGene holds the parameters that one gene contributes to a PairBatch. It takes 32 bytes.
type PairGene struct {
	Unit, Threshold float64
	Gene            int32
	_               [12]byte
}

// PairBatch converts refined totals to the pairs that reach their thresholds.
//
// The value of a pair of the genes a and b is (total + Bias)·(a.Unit·b.Unit), limited to [-1, 1]. Its
// sort key is the value, or its magnitude if IsAbsolute. The direction (a, b) is selected if the key
// is at least a.Threshold, and a and b differ. A NaN total selects neither direction.
type PairBatch struct {
	_ structs.HostLayout // Assembly addresses the fields, some of which Go never uses.

	RowGenes    []PairGene
	ColumnGenes *[PanelWidth]PairGene
	Bias        float64
	IsAbsolute  bool

	// staged and directions are working space, padded for groups of eight. Bit 0 of a direction is the row's.
	staged     [MaxBatchPairs + 8]Pair
	directions [MaxBatchPairs + 8]byte
	selected   [2*MaxBatchPairs + 1]Pair
}

// Select returns the selected directions of the pairs of rows, which are valid until the next call.
// The gene of rows[i] is b.RowGenes[rowIndexes[i]]. totals has one element for each pair, and at
// most MaxBatchPairs.
func (b *PairBatch) Select(set *Set, rows []Row, rowIndexes []int32, totals []float64) []Pair {
	return b.selected[:set.selectDirections(b, rows, unsafe.SliceData(rowIndexes), unsafe.SliceData(totals))]
}

// selectDirectionsGo writes both directions and advances conditionally, because a branch would be unpredictable.
func selectDirectionsGo(b *PairBatch, rows []Row, rowIndexes *int32, firstTotal *float64) (count int) {
	pairCount := 0
	for i, rowIndex := range unsafe.Slice(rowIndexes, len(rows)) {
		row := b.RowGenes[rowIndex]
		mask := rows[i].Mask
		totals := unsafe.Slice(firstTotal, pairCount+bits.OnesCount64(mask))[pairCount:]
		pairCount += len(totals)
		for _, total := range totals {
			column := &b.ColumnGenes[bits.TrailingZeros64(mask)%PanelWidth]
			mask &= mask - 1
			if column.Gene == row.Gene {
				continue
			}
			value := max(-1, min(1, (total+b.Bias)*(row.Unit*column.Unit)))
			sortKey := value
			if b.IsAbsolute {
				sortKey = math.Abs(value)
			}
			b.selected[count] = Pair{row.Gene, column.Gene, value}
			count += numeric.BoolToInt(sortKey >= row.Threshold)
			b.selected[count] = Pair{column.Gene, row.Gene, value}
			count += numeric.BoolToInt(sortKey >= column.Threshold)
		}
	}
	return count
}

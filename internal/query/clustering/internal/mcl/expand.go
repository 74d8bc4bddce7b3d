package mcl

import (
	"bytes"
	"math"
	"slices"
)

// sortKey packs a flow and its row. Keys order by flow; of equal flows, the lower row is the greater.
type sortKey uint64

func newSortKey(row int32, flow float32) sortKey {
	return sortKey(math.Float32bits(flow))<<32 | sortKey(^uint32(row))
}

func (k sortKey) row() int32    { return int32(^uint32(k)) }
func (k sortKey) flow() float32 { return math.Float32frombits(uint32(k >> 32)) }

// expander computes laneCount columns of the next matrix at a time. It is not safe for concurrent use.
type expander struct {
	// scales holds the input columns and sums the expanded ones, both densely, by row.
	scales, sums []lanes
	touched      []uint8
	// touchedStart and touchedEnd bound the rows that are set in touched.
	touchedStart, touchedEnd int32
	columnBuffer             []cell
	// nonzeroRows lists the rows of sums that are in use, and largeRows those with a lane of at least minFlow.
	nonzeroRows, largeRows []int32
	keys, selectionBuffer  []sortKey
	powers                 []float64
	// output holds the finished columns, concatenated. Column i is at [outputOffsets[i], outputOffsets[i+1]).
	output        []cell
	outputOffsets []int
}

func newExpander(rowCount int) *expander {
	return &expander{
		scales:          make([]lanes, rowCount),
		sums:            make([]lanes, rowCount),
		touched:         make([]uint8, rowCount),
		touchedStart:    int32(rowCount),
		largeRows:       make([]int32, rowCount+1),
		keys:            make([]sortKey, rowCount+1),
		selectionBuffer: make([]sortKey, rowCount+1),
	}
}

// readColumn returns the column of matrix at index, and extends the bounds of touched to its rows.
// The result is valid until the next call.
func (e *expander) readColumn(matrix flowMatrix, index int) ([]cell, error) {
	column, err := matrix.Get(index, &e.columnBuffer)
	if err == nil && len(column) > 0 {
		e.touchedStart = min(e.touchedStart, column[0].Target)
		e.touchedEnd = max(e.touchedEnd, column[len(column)-1].Target+1)
	}
	return column, err
}

// expandColumns sets sums to the product of matrix and its columnCount ≤ laneCount columns from the index first.
func (e *expander) expandColumns(matrix flowMatrix, first, columnCount int) error {
	for _, row := range e.nonzeroRows {
		e.sums[row] = lanes{}
	}
	for lane := range columnCount {
		column, err := e.readColumn(matrix, first+lane)
		if err != nil {
			return err
		}
		for _, c := range column {
			e.scales[c.Target][lane] = c.Weight
			e.touched[c.Target] = 1
		}
	}
	for _, inner := range e.collectTouchedRows() {
		column, err := e.readColumn(matrix, int(inner))
		if err != nil {
			return err
		}
		addScaled(e.sums, e.touched, column, &e.scales[inner])
		e.scales[inner] = lanes{}
	}
	largeRows := e.largeRows[:cap(e.largeRows)]
	count := 0
	for _, row := range e.collectTouchedRows() {
		largeRows[count] = row
		count += e.sums[row].hasAtLeast(minFlow)
	}
	e.largeRows = largeRows[:count]
	return nil
}

// collectTouchedRows sets nonzeroRows to the touched rows in ascending order, clears touched, and returns the rows.
func (e *expander) collectTouchedRows() []int32 {
	rows := e.nonzeroRows[:0]
	touched := e.touched[:e.touchedEnd]
	for row := int(e.touchedStart); row < len(touched); {
		gap := bytes.IndexByte(touched[row:], 1)
		if gap < 0 {
			break
		}
		for row += gap; row < len(touched) && touched[row] != 0; row++ {
			rows = append(rows, int32(row))
			touched[row] = 0
		}
	}
	e.touchedStart = int32(len(e.touched))
	e.touchedEnd = 0
	e.nonzeroRows = rows
	return rows
}

// gatherLane returns the sums of lane in those of rows where they are at least threshold > 0.
func (e *expander) gatherLane(lane int, rows []int32, threshold float32) []sortKey {
	keys := e.keys
	sums := e.sums
	below := math.Float32bits(threshold) - 1
	count := 0
	for _, row := range rows {
		sum := sums[row][lane&(laneCount-1)]
		keys[count] = newSortKey(row, sum)
		count += int((below - math.Float32bits(sum)) >> 31)
	}
	return keys[:count]
}

// pruneLane returns the entries of lane that remain after pruning and recovery.
func (e *expander) pruneLane(lane int) []sortKey {
	retained := e.selectLargest(e.gatherLane(lane, e.largeRows, minFlow), selectedEntries)
	var mass float32
	for _, key := range retained {
		mass += key.flow()
	}
	if mass >= minRetainedMass {
		return retained
	}
	return e.selectLargest(e.gatherLane(lane, e.nonzeroRows, math.SmallestNonzeroFloat32), MaxEntries)
}

// selectLargest filters keys in place to the maxCount largest, preserving their order.
func (e *expander) selectLargest(keys []sortKey, maxCount int) []sortKey {
	if len(keys) <= maxCount {
		return keys
	}
	threshold := findKthLargest(e.selectionBuffer[:copy(e.selectionBuffer, keys)], maxCount)
	count := 0
	for _, key := range keys {
		keys[count] = key
		count += int((threshold - 1 - key) >> 63)
	}
	return keys[:count]
}

// findKthLargest returns the k-th largest of the distinct keys, which it reorders. k is 1-based.
func findKthLargest(keys []sortKey, k int) sortKey {
	// Quickselect falls back to sorting for short input, or after too many poor pivots.
	const maxPartitions, sortLength = 40, 16
	for partitionCount := 0; len(keys) > sortLength && partitionCount < maxPartitions; partitionCount++ {
		a := keys[len(keys)/4]
		b := keys[len(keys)/2]
		c := keys[len(keys)*3/4]
		pivot := max(min(a, b), min(max(a, b), c))
		greaterCount := 0
		for i, key := range keys {
			keys[i] = keys[greaterCount]
			keys[greaterCount] = key
			greaterCount += int((pivot - key) >> 63)
		}
		if k <= greaterCount {
			keys = keys[:greaterCount]
		} else {
			keys = keys[greaterCount:]
			k -= greaterCount
		}
	}
	slices.Sort(keys)
	return keys[len(keys)-k]
}

// inflateColumn appends to output the flows of keys, raised to the exponent of table and scaled to sum to 1.
// It returns the column's chaos, (max − sum of squares)·count, which is 0 if its entries are equal.
func (e *expander) inflateColumn(keys []sortKey, table *powerTable) float64 {
	// Smaller flows are dropped: they cannot affect a sum, and their products would be slow subnormals.
	const negligibleFlow = 0x1p-60
	powers := slices.Grow(e.powers[:0], len(keys))[:len(keys)]
	e.powers = powers
	var total float64
	for i, key := range keys {
		powers[i] = table.computePower(key.flow())
		total += powers[i]
	}
	var maxFlow, sumOfSquares float64
	output := e.output
	scale := 1 / total
	for i, key := range keys {
		if flow := powers[i] * scale; flow > negligibleFlow {
			output = append(output, cell{Target: key.row(), Weight: float32(flow)})
			sumOfSquares += float64(flow * flow)
			if flow > maxFlow {
				maxFlow = flow
			}
		}
	}
	e.output = output
	return (maxFlow - sumOfSquares) * float64(len(keys))
}

package evidence

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// aggregate is a function of the samples in a row that people append to a table.
type aggregate struct {
	name string
	// compute may reorder its argument, which has at least two elements.
	compute func(values []float64) float64
}

var aggregates = []aggregate{
	{"sum", floats.Sum},
	{"mean", func(values []float64) float64 { return stat.Mean(values, nil) }},
	{"standard deviation", func(values []float64) float64 { return stat.StdDev(values, nil) }},
	{"standard error", func(values []float64) float64 {
		return stat.StdErr(stat.StdDev(values, nil), float64(len(values)))
	}},
	{"variance", func(values []float64) float64 { return stat.Variance(values, nil) }},
	{"maximum", floats.Max},
	{"minimum", floats.Min},
	{"median", func(values []float64) float64 {
		upper := computeMedian(values)
		return (values[(len(values)-1)/2] + upper) / 2
	}},
}

const (
	// minAggregateBits is the evidence that an aggregate requires: -log2 of the chance that a sample agrees with it.
	minAggregateBits = 24
	// In a table of more than maxAllRunsColumns columns, a run starts and ends within runEdgeColumns of the ends.
	maxAllRunsColumns = 40
	runEdgeColumns    = 8
	// maxSortedRun is the longest run whose median is computed.
	maxSortedRun = 512
)

// findAggregates reports each column that equals, in every row, an aggregate of a run of adjacent columns,
// with at least minBits of evidence.
func findAggregates(columns []*column, rows [][]float64, minBits float64) {
	if len(rows) < 3 || len(columns) < 3 {
		return
	}
	quanta := make([]float64, len(columns))
	// In a sparse table the zeros agree with most aggregates, but a column's maximum does not.
	peakRows := make([][][]float64, len(columns))
	for k, c := range columns {
		quanta[k] = estimateQuantum(c.values)
		peakRows[k] = rows[max(0, slices.Index(c.values, c.max)):][:1]
	}
	// The row with the most distinct values refutes almost every hypothesis at once.
	probe := slices.MaxFunc(rows, func(a, b []float64) int { return countDistinct(a) - countDistinct(b) })
	isNarrow := len(columns) <= maxAllRunsColumns
	var buffer []float64
	for first := 0; first < len(columns) && (isNarrow || first < runEdgeColumns); first++ {
		for last := len(columns) - 1; last > first && (isNarrow || last >= len(columns)-runEdgeColumns); last-- {
			run := columnRun{start: columns[first].index, end: columns[last].index + 1, quantum: slices.Min(quanta[first : last+1])}
			buffer = run.appendValues(buffer[:0], probe)
			for _, function := range aggregates {
				if len(buffer) < 2 || function.name == "median" && len(buffer) > maxSortedRun {
					continue
				}
				expected := function.compute(buffer)
				for k, c := range columns {
					isOutside := k < first || k > last
					canHaveEvidence := c.scale != 0 || minBits == 0 // A zero gives none.
					if isOutside && canHaveEvidence && c.finding == nil && run.agrees(probe[c.index], expected, quanta[k], function) &&
						run.measureAgreement(c, quanta[k], function, peakRows[k]) >= 0 &&
						run.measureAgreement(c, quanta[k], function, rows) >= minBits {
						c.report(
							fmt.Sprintf("is the %s of the columns from %q to %q", function.name, columns[first].name, columns[last].name),
							true,
						)
					}
				}
			}
		}
	}
}

func countDistinct(row []float64) int {
	values := slices.DeleteFunc(slices.Clone(row[:min(len(row), edgeColumns)]), math.IsNaN)
	slices.Sort(values)
	return len(slices.Compact(values))
}

// estimateQuantum returns the largest power of ten in [1e-9, 1] of which all values are multiples.
func estimateQuantum(values []float64) float64 {
	digitCount := 0
	for _, value := range values {
		for ; digitCount < 9; digitCount++ {
			scaled := value * math.Pow10(digitCount)
			if !(math.Abs(scaled-math.Round(scaled)) > 1e-6) {
				break
			}
		}
	}
	return math.Pow10(-digitCount)
}

// columnRun is the columns [start, end), whose values are multiples of quantum.
type columnRun struct {
	start, end int
	quantum    float64
}

// appendValues appends the values of row in r that are not missing.
func (r columnRun) appendValues(values, row []float64) []float64 {
	for _, value := range row[r.start:r.end] {
		if !math.IsNaN(value) {
			values = append(values, value)
		}
	}
	return values
}

// computeTolerance bounds the effect of rounding on the difference between expected and a multiple of quantum.
func (r columnRun) computeTolerance(expected, quantum float64, function aggregate) float64 {
	tolerance := 0.5001 * quantum
	if r.quantum == 1 {
		return tolerance + 1e-6*math.Abs(expected) // Integers are exact.
	}
	if function.name == "sum" {
		tolerance += r.quantum * float64(r.end-r.start) / 2
	}
	// Programs also round to six significant digits.
	return tolerance + r.quantum + 1e-5*math.Abs(expected)
}

func (r columnRun) agrees(actual, expected, quantum float64, function aggregate) bool {
	return math.IsNaN(actual) || math.Abs(actual-expected) <= r.computeTolerance(expected, quantum, function)
}

// measureAgreement returns the evidence, in bits, that c is the given aggregate of r. It is -1 if any row disagrees.
func (r columnRun) measureAgreement(c *column, quantum float64, function aggregate, rows [][]float64) (bits float64) {
	var values []float64
	// A duplicate of a sample can be its maximum in every row, and rows that are
	// multiples of each other repeat one coincidence. Neither is evidence.
	isDuplicate := slices.Repeat([]bool{true}, r.end-r.start)
	ratios := map[float32]bool{}
	for _, row := range rows {
		actual := row[c.index]
		if math.IsNaN(actual) {
			continue
		}
		values = r.appendValues(values[:0], row)
		if len(values) < 2 {
			continue
		}
		ratio := float32(values[0] / actual)
		expected := function.compute(values)
		if !r.agrees(actual, expected, quantum, function) {
			return -1
		}
		for k := range isDuplicate {
			isDuplicate[k] = isDuplicate[k] && row[r.start+k] == actual
		}
		spread := floats.Max(values) - floats.Min(values)
		if actual != 0 && !ratios[ratio] {
			ratios[ratio] = true
			const maxRowBits = 8
			bits += min(maxRowBits, max(0, math.Log2(spread/(4*r.computeTolerance(expected, quantum, function)))))
		}
	}
	if slices.Contains(isDuplicate, true) {
		return 0
	}
	return bits
}

// findRescaledCopies reports columns that are constant multiples of earlier ones, as TPM is of
// FPKM, if they are the second half of the table or every second column.
func findRescaledCopies(columns []*column) {
	columns = slices.DeleteFunc(slices.Clone(columns), func(c *column) bool { return c.finding != nil })
	pairCount := len(columns) / 2
	if pairCount < 2 || len(columns)%2 != 0 {
		return
	}
	for _, pairing := range []struct{ step, offset int }{{1, pairCount}, {2, 1}} {
		isPaired := !isMultiple(columns[0], columns[pairing.step])
		for i := 0; i < pairCount && isPaired; i++ {
			isPaired = isMultiple(columns[i*pairing.step], columns[i*pairing.step+pairing.offset])
		}
		for i := 0; i < pairCount && isPaired; i++ {
			columns[i*pairing.step+pairing.offset].report(fmt.Sprintf("is a multiple of %q", columns[i*pairing.step].name), false)
		}
	}
}

// isMultiple reports whether b is a times a constant other than 1, apart from rounding.
func isMultiple(a, b *column) bool {
	if a.scale == 0 || a.max == b.max || a.distinctFraction*float64(a.count) < minRangeRows {
		return false
	}
	factor := b.max / a.max
	tolerance := estimateQuantum(b.values) + math.Abs(factor)*min(0.01, estimateQuantum(a.values))
	for i, value := range a.values {
		if math.Abs(b.values[i]-factor*value) > tolerance+1e-5*math.Abs(b.values[i]) {
			return false
		}
	}
	return b.scale > 20*tolerance
}

package significance

import "math"

// A cell of a cubicTable holds the numbers that agree in their exponent and cellBits bits of mantissa.
const (
	cellBits  = 5
	cellShift = 52 - cellBits
	// octaveBytes is the size of the cells of one power of two.
	octaveBytes = 32 << cellBits
)

// cubicTable approximates a function of a positive number by a cubic polynomial in each cell. For
// functions as smooth as logarithms and roots, the relative error is below 1e-8.
type cubicTable struct {
	// minArgument and maxArgument are the inclusive bounds of the domain.
	minArgument, maxArgument float64
	firstCell                uint64
	// cells holds the coefficients of the powers of the distance from the start of each cell.
	cells [][4]float64
}

// newCubicTable interpolates function on [2^minExponent, 2^endExponent), at the Chebyshev nodes of each cell.
func newCubicTable(minExponent, endExponent int, function func(x float64) float64) cubicTable {
	table := cubicTable{
		minArgument: math.Ldexp(1, minExponent),
		maxArgument: math.Nextafter(math.Ldexp(1, endExponent), 0),
		cells:       make([][4]float64, (endExponent-minExponent)<<cellBits),
	}
	table.firstCell = math.Float64bits(table.minArgument) >> cellShift
	var unitNodes [4]float64
	for i := range unitNodes {
		unitNodes[i] = (1 - math.Cos(float64(2*i+1)*math.Pi/8)) / 2
	}
	for i := range table.cells {
		cell := table.firstCell + uint64(i)
		start := math.Float64frombits(cell << cellShift)
		width := math.Float64frombits((cell+1)<<cellShift) - start
		c := &table.cells[i]
		var nodes [4]float64
		for k, unitNode := range unitNodes {
			nodes[k] = float64(unitNode * width)
			c[k] = function(start + nodes[k])
		}
		// The Björck-Pereyra algorithm: divided differences, and then their expansion into powers.
		for order := 1; order < len(c); order++ {
			for k := len(c) - 1; k >= order; k-- {
				c[k] = (c[k] - c[k-1]) / (nodes[k] - nodes[k-order])
			}
		}
		for node := len(c) - 2; node >= 0; node-- {
			for k := node; k < len(c)-1; k++ {
				c[k] -= float64(nodes[node] * c[k+1])
			}
		}
	}
	return table
}

// evaluate returns the function's value at x, or at the nearest bound of the domain.
func (t *cubicTable) evaluate(x float64) float64 {
	if !(x < t.maxArgument) {
		x = t.maxArgument
	} else if x < t.minArgument {
		x = t.minArgument
	}
	cell := math.Float64bits(x) >> cellShift
	c := &t.cells[cell-t.firstCell]
	d := x - math.Float64frombits(cell<<cellShift)
	return c[0] + float64(d*(c[1]+float64(d*(c[2]+float64(d*c[3])))))
}

package evidence

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// maxCombinationColumns bounds the tables whose columns are regressed on each other.
const maxCombinationColumns = 100

// findCombinations reports each column that is a weighted sum of other columns, apart from rounding. The
// mean of a group whose samples are not adjacent is one, and so is the mean of depth-corrected samples.
func findCombinations(columns []*column) {
	columns = slices.DeleteFunc(slices.Clone(columns), func(c *column) bool { return c.finding != nil || c.scale == 0 })
	if len(columns) < 4 || len(columns) > maxCombinationColumns {
		return
	}
	var combinations, others []*column
	for k, weights := range fitExactly(columns) {
		const minWeightRatio = 0.05
		if weights != nil {
			slices.Sort(weights)
			// Centred samples also determine each other, but with negative weights. A duplicate has one weight.
			threshold := minWeightRatio * weights[len(weights)-1]
			if weights[0] > -threshold && weights[len(weights)-2] > threshold {
				combinations = append(combinations, columns[k])
				continue
			}
		}
		others = append(others, columns[k])
	}
	// In a matrix of low rank, such as a denoised one, the other columns also determine each other.
	isFitted := func(weights []float64) bool { return weights != nil }
	if len(combinations) == 0 || 2*len(combinations) > len(others) || slices.ContainsFunc(fitExactly(others), isFitted) {
		return
	}
	for _, c := range combinations {
		c.report("is a weighted sum of other columns", false)
	}
}

// fitExactly regresses each of columns on the others. Element k of the result holds the weights
// for columns[k] if its residuals are within rounding error, and is otherwise nil.
//
// With P = (XᵀX)⁻¹, the weight of column j is -P[k,j]/P[k,k], and the residual sum of squares is 1/P[k,k].
func fitExactly(columns []*column) [][]float64 {
	const (
		// Rounding could explain anything in a row whose range is under minRangeQuanta.
		minRangeQuanta   = 50
		minRowsPerColumn = 4
		// relativeError covers rounding to six significant digits, and regularises an exact dependency.
		relativeError = 1e-5
	)
	quantum := 0.0
	for _, c := range columns {
		quantum = max(quantum, estimateQuantum(c.values))
	}
	gram := mat.NewSymDense(len(columns), nil)
	row := make([]float64, len(columns))
	rowCount := 0
	for i := range columns[0].values {
		for k, c := range columns {
			row[k] = c.values[i]
		}
		rowError := quantum + relativeError*floats.Norm(row, math.Inf(1))
		if !floats.HasNaN(row) && floats.Max(row)-floats.Min(row) >= minRangeQuanta*rowError {
			gram.SymRankOne(gram, 1/(rowError*rowError), mat.NewVecDense(len(row), row))
			rowCount++
		}
	}
	// The rows are now in units of their rounding error, so an exact fit has a sum of squares below rowCount.
	for k := range columns {
		gram.SetSym(k, k, gram.At(k, k)+float64(rowCount)/float64(100*len(columns)))
	}
	fits := make([][]float64, len(columns))
	var factors mat.Cholesky
	var precision mat.SymDense
	if rowCount < max(minDistributionRows, minRowsPerColumn*len(columns)) || !factors.Factorize(gram) ||
		factors.InverseTo(&precision) != nil {
		return fits
	}
	for k := range columns {
		if 1/precision.At(k, k) < float64(rowCount)/2 {
			fits[k] = mat.Row(nil, k, &precision)
			floats.Scale(-1/precision.At(k, k), fits[k])
			fits[k][k] = 0
		}
	}
	return fits
}

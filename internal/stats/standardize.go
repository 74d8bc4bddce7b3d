package stats

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Standardize turns values into z-scores. If they do not vary, or overflow, it reports false and leaves zeros.
func Standardize(values []float64) bool {
	if !NormalizeToUnitLength(values) {
		return false
	}
	floats.Scale(math.Sqrt(float64(len(values)-1)), values)
	return true
}

// NormalizeToUnitLength centres values and scales them to length 1, so that the dot product of
// two such vectors is their correlation. If it cannot, it reports false and leaves zeros.
func NormalizeToUnitLength(values []float64) bool {
	// Counting from the first value gives equal values exactly no spread.
	origin := values[0]
	sum := 0.0
	squares := 0.0
	for _, value := range values {
		sum += value - origin
	}
	for i, value := range values {
		values[i] = value - origin - sum/float64(len(values))
		squares += float64(values[i] * values[i])
	}
	if !(squares > 0 && squares <= math.MaxFloat64) {
		clear(values)
		return false
	}
	floats.Scale(1/math.Sqrt(squares), values)
	return true
}

package matrixspec

import (
	"fmt"
	"math"
)

// SparseEntryBytes is the size in memory of one value of a SparseRow.
const SparseEntryBytes = 4 + 8

// ExpandRow overwrites dense with the sparse row that has values at sampleIndexes, including its zeros.
func ExpandRow(dense []float64, sampleIndexes []int32, values []float64) {
	clear(dense)
	for i, sample := range sampleIndexes {
		dense[sample] = values[i]
	}
}

// CheckSparseRow returns an error unless sampleIndexes ascend in [0, sampleCount), and each has a finite value.
func CheckSparseRow(sampleIndexes []int32, values []float64, sampleCount int) error {
	if len(sampleIndexes) != len(values) {
		return fmt.Errorf("has %d sample indexes for %d values", len(sampleIndexes), len(values))
	}
	previous := int32(-1)
	for i, sample := range sampleIndexes {
		if sample <= previous || int(sample) >= sampleCount {
			return fmt.Errorf("has the sample index %d, expected one in (%d, %d)", sample, previous, sampleCount)
		}
		if !(math.Abs(values[i]) <= math.MaxFloat64) {
			return fmt.Errorf("has the value %v in sample %d; a sparse matrix must be finite", values[i], sample+1)
		}
		previous = sample
	}
	return nil
}

// ValueType is a type in which values can be stored without loss. Each is a subset of the previous one.
type ValueType int32

// The value types, from the widest to the narrowest.
const (
	Float64Values ValueType = iota
	Float32Values
	Uint16Values
)

// Widen returns the narrowest type that holds values and the values of t.
func (t ValueType) Widen(values []float64) ValueType {
	for i := 0; i < len(values) && t != Float64Values; i++ {
		value := values[i]
		if t == Uint16Values && float64(uint16(int64(value))) == value {
			continue
		}
		t = Float32Values
		if float64(float32(value)) != value {
			t = Float64Values
		}
	}
	return t
}

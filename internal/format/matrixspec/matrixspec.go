// Package matrixspec defines the limits, format versions and row layouts that the readers of a
// matrix share with its working copy and with the kernels.
package matrixspec

import "github.com/corank/corank/internal/scratch"

// SelectElements returns the elements of values at indexes, or nil if values is empty.
func SelectElements[T any](values []T, indexes []int32) (selected []T) {
	if len(values) == 0 {
		return nil
	}
	for _, index := range indexes {
		selected = append(selected, values[index])
	}
	return selected
}

// Limits on any matrix. A sparse matrix may have ten times MaxSamples.
const (
	MaxGenes   = 4_000_000
	MaxSamples = 1_000_000
)

// StreamBytes is the size of a window that amortises the cost of a read.
const StreamBytes = 8 << 20

// Stride returns the distance in memory between rows of sampleCount values.
// Rows are padded with zeros, so that vector kernels need no remainder loop.
func Stride(sampleCount int) int { return scratch.RoundUp(sampleCount, 16) }

// ComputeWindowLength returns the number of values in a window of at most maxBytes, but of at least
// one row. maxGeneCount is an upper bound on the rows of the matrix, or 0 if none is known.
func ComputeWindowLength(maxBytes int64, stride, maxGeneCount int) int {
	rowCount := min(int(maxBytes/8)/stride, MaxGenes)
	if maxGeneCount > 0 {
		rowCount = min(rowCount, maxGeneCount+1)
	}
	return max(rowCount, 1) * stride
}

// FormatVersion is the newest version of the stored format that corank reads.
const FormatVersion = SparseFormatVersion

// A matrix is written in the lowest version that has its layout.
const (
	DenseFormatVersion  = 1
	SparseFormatVersion = 2
)

// UnitCounts is the Header.Unit of raw read or UMI counts, including a quantifier's fractional estimates.
const UnitCounts = "counts"

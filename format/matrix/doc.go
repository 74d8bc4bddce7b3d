// Package matrix reads and writes expression matrices: genes in rows, samples in
// columns, float64 values, and NaN for a missing value.
//
// A Reader streams rows from files (OpenFiles) or from a function (Generate).
// Write serialises them, and Load makes them addressable within a memory limit.
// docs/import.md lists the input formats, and docs/formats.md specifies the stored format.
package matrix

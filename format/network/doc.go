// Package network declares the data of a stored co-expression network: its [Manifest], its
// edges, and the [Cut] that selects some of them. Package engine builds a network, and package
// query opens one.
//
// A gene's index is its position in the byte order of the IDs. Edges are in edge order: best
// score, then highest value (or magnitude), then A, then B. A read verifies the checksums of the bytes that it
// uses, and returns [ErrCorrupt] on a mismatch. docs/formats.md specifies the files.
package network

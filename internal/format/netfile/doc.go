// Package netfile stores a co-expression network as a directory of Parquet
// files, and reads it back. Package network declares its edges and manifest.
//
//	NET/network.json                   the manifest, with every checksum
//	NET/genes.parquet                  each gene's degree, or its exclusion reason
//	NET/edges/tier=001/part-0.parquet  eight tiers of edges, best first
//	NET/index.arrow                    the edges of each row group again, by gene
//
// A gene's index is its position in the byte order of the IDs. Edges are in edge
// order: best score, then strongest value, then A, then B. A read verifies the
// checksums of the bytes that it uses, and returns network.ErrCorrupt on a mismatch.
// docs/formats.md specifies the layout.
package netfile

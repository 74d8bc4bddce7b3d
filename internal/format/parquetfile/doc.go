// Package parquetfile writes flat Parquet files from complete columns, and reads
// their columns back.
//
// parquet-go's writer takes boxed values one at a time, and hashes every string
// into a dictionary. Our columns are arrays whose strings are already numbered,
// so this package encodes the pages itself, with parquet-go's structures, which
// also lets row groups be encoded in parallel. Pages are version 1 and
// uncompressed, and every column is optional.
//
// A standalone file has a checksum block between its last column chunk and its
// footer, where other readers ignore it:
//
//	"PAR1" chunk... | "corank.crc32c.v1" dataCRC footerCRC | footer length "PAR1"
//
// dataCRC covers everything before the block, and footerCRC everything after it.
// Parquet's own page checksums would leave page headers and the footer
// unprotected. The block is not metadata, so a program that rewrites the file
// drops it and cannot leave a stale copy. The files of a network have no block:
// its manifest holds their checksums, as Spans.
package parquetfile

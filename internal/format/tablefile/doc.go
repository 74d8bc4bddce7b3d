// Package tablefile is the one reader of tables: delimited text, xlsx, Parquet
// (a file or a directory of parts) and Arrow (a file or a stream). It detects
// the encoding from the content, never from the file name.
//
// Open reads the first rows, and from them determines the preamble, the header
// and the type of each column. The caller then reads the rest in one of two ways:
//
//   - Reader.Rows yields every field of every row as text.
//   - Reader.ReadBlock decodes only the columns of a Selection, numbers directly
//     to float64 and in parallel.
//
// ReadLines serves text formats that are not tables.
//
// Fields are split by cutField rather than by encoding/csv, because the parallel
// number parser must resume at any field, runs of spaces are a separator, and an
// unbalanced quote in TSV must not consume the following rows.
package tablefile

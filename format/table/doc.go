// Package table represents results as columns, and writes them in every table
// format that corank offers.
//
// A table is a sequence of batches with the same columns. The first batch
// defines the header, so even an empty table has one batch.
package table

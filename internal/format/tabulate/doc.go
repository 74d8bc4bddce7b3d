// Package tabulate converts between Go values and the tables of package table: it builds columns
// from rows and metrics, and reads small tables back as records.
package tabulate

// Package comparisondir stores the output of corank compare, and reads its tables back.
//
//	DIR/comparison.json      which comparison this is, and whether its tables are complete
//	DIR/networks/NAME.net    each network, as soon as it is built
//	DIR/TABLE.tsv            the tables, which docs/compare.md describes
//
// Unlike other outputs it grows in place, so that an interrupted run loses one network at most.
package comparisondir

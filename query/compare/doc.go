// Package compare builds a network for each of many recipes, scores them by the same criteria, and selects the best.
//
// All the networks are of the genes that every matrix has, and are cut at the same
// numbers of edges. docs/compare.md defines the scores. No result depends on the
// threads or the budget, or on which networks were built already.
package compare

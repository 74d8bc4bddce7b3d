// Package engine builds co-expression networks from expression matrices.
//
// [Build] compares every gene with every other by a [Measure], within a memory
// limit, and stores the best pairs. Ranks are exactly those of float64 arithmetic
// among all genes. The network's bytes do not depend on the thread count, the
// memory limit, the kernel or the order of the input's rows.
//
// [OpenRows] computes values on demand, for pairs that no network stores.
// [BuildShard] and [Merge] distribute a build over processes.
package engine

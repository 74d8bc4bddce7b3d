// Package simulation makes expression studies with planted modules.
// Package simulate is its public interface.
//
// A gene's log2 expression is its own level, plus a few genome-wide factors,
// plus its module's activity, plus noise of its own strength. Modules are runs
// of consecutive genes, and the last fifth of the genes belong to none.
package simulation

// Package query answers questions about stored networks.
//
// [Open] returns a [View]: the edges of a network that a cut retains. Every
// read goes through the view, so none can bypass its cut. Results are iterators,
// or tables that package table writes in any format.
//
// A gene is identified by its index in View.Genes, which holds the IDs in
// ascending byte order. Edges are in the edge order of package network.
package query

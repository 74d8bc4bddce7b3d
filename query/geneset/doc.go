// Package geneset holds sets of genes, such as GO terms, pathways or traits,
// over the genes of one matrix or network.
//
// A gene is an index into [Sets.Genes], and a term is an index into [Sets.Terms].
// Every list of indexes is in ascending order.
package geneset

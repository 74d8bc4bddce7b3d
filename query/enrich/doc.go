// Package enrich finds the terms that are over-represented in lists of genes: see [Run].
//
// A gene is an index into the gene IDs of the background, a network or a matrix, and every
// geneset.Sets must be over those IDs. Genes that were excluded from the background are dropped
// from every list and term. No result depends on the number of threads.
package enrich

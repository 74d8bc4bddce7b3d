// Package function relates a network to what its genes do.
//
//   - [Predict] predicts the terms of a gene from those of its neighbors.
//   - [Semantics] measures the similarity of terms and of genes.
//   - [RankCandidates] ranks the genes that may belong to the pathway of some guide genes.
//
// A gene is an index into the network's gene IDs, and every geneset.Sets must be
// over those IDs. Genes that were excluded from the network are dropped from every
// term and background. No result depends on the number of threads.
package function

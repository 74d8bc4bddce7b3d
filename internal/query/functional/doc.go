// Package functional relates a network to what its genes do. Package function is its public
// interface, and states the conventions.
//
//   - [Predict] predicts the terms of a gene from those of its neighbors.
//   - [Semantics] measures the similarity of terms and of genes.
//   - [CountKnownLinks] compares a network's edges with gold standards (Yu et al. 2018).
package functional

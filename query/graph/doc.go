// Package graph holds a network's edges in memory as adjacency lists, for
// algorithms that traverse them.
//
// Vertices have the network's gene indexes, so a gene without an edge is
// present with degree 0. An edge's index is its position in edge order, best
// first. A graph takes 16 bytes per edge, and 4 more for each kind of weight.
package graph

// Package graphfile reads and writes graphs in the formats of other programs:
// edge lists, SIF, adjacency matrices, GraphML, MCL's abc, Cytoscape tables and Newick trees.
//
// The graph writers take tables. The first column of a node table holds the
// gene ID, and the first two columns of an edge table hold the IDs of the endpoints.
package graphfile

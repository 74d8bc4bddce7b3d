// Package layout places a network's nodes in the plane, for a page or a figure.
//
// Each connected component is laid out by the forces of Fruchterman and
// Reingold (1991), with a weak gravity that keeps chains from straying. The
// components are then packed together, largest first.
// No two nodes end closer than 1, so discs of radius 0.5 never overlap. The same
// nodes, edges and seed give the same bits, in any order of the edges.
package layout

// Package topology describes the shape of a graph: its components, degrees,
// clustering and path lengths. Edges are unweighted, and genes without one are omitted.
package topology

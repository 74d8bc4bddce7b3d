// Package overlap compares networks whose genes may differ, and writes the
// network of the edges that they share. CompareSpecies does so through a
// many-to-many table of orthologues.
//
// It joins gene by gene through each network's index, so it needs no sort and
// no table of pairs. Its statistics count only the genes that could have had an
// edge in both networks of a pair.
package overlap

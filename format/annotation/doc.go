// Package annotation reads the files that describe genes and samples:
//
//   - [Read]: the terms of genes, from GAF, GPAD, GMT, MapMan and OrthoFinder files or a table;
//   - [ReadOntology]: a hierarchy of terms, from an OBO file;
//   - [ReadSheet]: tables that are looked up by sample, gene or probe.
//
// A column's role follows from its name where that is conventional, and
// otherwise from its values. The readers report what a file states; package
// geneset matches the IDs to genes and filters the rows.
package annotation

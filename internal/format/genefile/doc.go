// Package genefile reads users' files that have a row for each gene, and detects the role of each column:
//
//   - [ReadList]: gene lists, with an optional value such as a cluster or a phenotype;
//   - [ReadLabels]: symbols, synonyms and descriptions, from a table, GAF, GTF, GFF3 or NCBI gene_info file;
//   - [ReadOrthologs]: groups of genes from several species;
//   - [ReadFASTA]: nucleotide sequences;
//   - [OpenTable]: the rows and column profiles of any such table, from which package annotation reads terms.
//
// A column's role follows from its name where that is conventional, and otherwise from its values.
package genefile

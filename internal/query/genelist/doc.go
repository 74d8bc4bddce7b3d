// Package genelist reads the gene lists that commands take besides guides: differentially expressed genes,
// phenotypes and maps between IDs.
package genelist

// Package genelabel joins the symbols and descriptions of genes, from a file or a network, to result tables.
package genelabel

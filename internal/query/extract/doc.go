// Package extract selects the subgraph around guide genes, optionally among the targets of a motif or of regulators.
package extract

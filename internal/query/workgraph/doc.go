// Package workgraph loads a graph, with the working memory of an algorithm, within a memory limit.
package workgraph

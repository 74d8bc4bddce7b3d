package tabulate

import "github.com/corank/corank/format/table"

// MakeCytoscapeNodes returns nodes with the key column "name" that Cytoscape's table import expects.
func MakeCytoscapeNodes(nodes table.Batch) table.Batches {
	key := table.Batch{{Name: "name", Values: nodes[0].Values}}
	return table.Of(append(key, nodes[1:]...)...)
}

// MakeCytoscapeEdges returns edges with the columns source, target and
// interaction that Cytoscape's network import expects.
func MakeCytoscapeEdges(edges table.Batches) table.Batches {
	return func(yield func(table.Batch, error) bool) {
		for batch, err := range edges {
			if err == nil {
				interaction := table.Coded{Codes: make([]int32, batch.RowCount()), Texts: []string{"coexpression"}}
				batch = append(table.Batch{
					{Name: "source", Values: batch[0].Values},
					{Name: "target", Values: batch[1].Values},
					{Name: "interaction", Values: interaction},
				}, batch[2:]...)
			}
			if !yield(batch, err) {
				return
			}
		}
	}
}

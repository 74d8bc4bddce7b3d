package graphfile

import (
	"bytes"
	"errors"
	"slices"

	"github.com/corank/corank/internal/format/tablefile"
)

// hasSIFLayout reports whether the rows of table are a source, an interaction
// type and targets: column 2 has few values, none of which is a node.
func hasSIFLayout(table *tablefile.Reader) bool {
	columns := table.Columns
	if table.HasHeader() || len(columns) < 3 || columns[1].Type != tablefile.TextType {
		return false
	}
	if slices.ContainsFunc(columns[2:], func(column tablefile.Column) bool { return column.Type != columns[0].Type }) {
		return false
	}
	types := collectValues(table.Head, 1)
	if sharesValues(table.Head, 0, types) || sharesValues(table.Head, 2, types) {
		return false
	}
	// In "source target type" the last column has the few values, and in "miRNA gene score" it has none of the sources.
	hasNodesInBoth := sharesValues(table.Head, 2, collectValues(table.Head, 0))
	return hasNodesInBoth || columns[0].Type == tablefile.TextType && len(types) < len(collectValues(table.Head, 2))
}

// newSIFParser returns the row parser for Cytoscape's simple interaction format.
func (r *edgeReader) newSIFParser() func(tablefile.RawRow) error {
	// Spaces separate the fields only in a file without tabs.
	isSpaceSeparated := len(r.table.Columns) == 1
	return func(row tablefile.RawRow) error {
		fields := tablefile.TrimEmptyFields(row.Fields)
		if isSpaceSeparated && len(fields) == 1 {
			fields = bytes.Fields(fields[0])
		}
		if len(fields) == 0 || len(fields) == 2 || len(fields[0]) == 0 {
			return errors.New("a SIF line has one gene, or a gene, an interaction type and one or more genes")
		}
		r.edge.Source = fields[0]
		if len(fields) == 1 {
			return r.visit(&r.edge)
		}
		for _, target := range fields[2:] {
			if len(target) == 0 {
				continue
			}
			r.edge.Target = target
			if err := r.visit(&r.edge); err != nil {
				return err
			}
		}
		return nil
	}
}

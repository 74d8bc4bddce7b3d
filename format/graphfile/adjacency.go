package graphfile

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/corank/corank/internal/format/tablefile"
)

// findAdjacencyIDColumn returns the column of row IDs if table is an adjacency
// matrix, in which every row ID is also the name of a numeric column. Otherwise
// it returns -1, with an error if the table is such a matrix except for some IDs.
func findAdjacencyIDColumn(table *tablefile.Reader) (int, error) {
	if !table.HasHeader() || len(table.Columns) < 3 || len(table.Head) == 0 {
		return -1, nil
	}
	idColumn := max(0, slices.IndexFunc(table.Columns, func(column tablefile.Column) bool {
		return column.IsKey && !column.IsRowIndex || column.Type == tablefile.TextType
	}))
	var geneIDs []string
	for index, column := range table.Columns {
		if isAdjacencyColumn(column) && index != idColumn {
			geneIDs = append(geneIDs, column.Name)
		}
	}
	slices.Sort(geneIDs)
	unmatchedRows := slices.DeleteFunc(slices.Clone(table.Head), func(row tablefile.Row) bool {
		_, found := slices.BinarySearch(geneIDs, row.Field(idColumn))
		return found
	})
	if len(unmatchedRows) == 0 {
		return idColumn, nil
	}
	isSquare := len(geneIDs) > 3 && len(geneIDs) == len(table.Columns)-1 && len(geneIDs) == len(table.Head) &&
		table.Columns[idColumn].Type == tablefile.TextType
	if !isSquare && 2*len(unmatchedRows) >= len(table.Head) {
		return -1, nil
	}
	rowIDs := collectValues(table.Head, idColumn)
	example := geneIDs[max(0, slices.IndexFunc(geneIDs, func(id string) bool { return !rowIDs[id] }))]
	return -1, table.Errorf(unmatchedRows[0].Line, "this looks like an adjacency matrix, but the row %q has no column; "+
		"the columns have IDs such as %q; give the rows and the columns the same IDs", unmatchedRows[0].Field(idColumn), example)
}

// isUnlabelledAdjacency reports whether table is a symmetric matrix without row IDs, whose rows follow its columns.
func isUnlabelledAdjacency(table *tablefile.Reader) bool {
	const minGeneCount = 3
	head := table.Head
	if !table.HasHeader() || len(head) < minGeneCount || len(head) > len(table.Columns) ||
		slices.ContainsFunc(table.Columns, func(column tablefile.Column) bool { return !isAdjacencyColumn(column) }) {
		return false
	}
	// The head of a columnar table has only its outer columns.
	const maxComparedCount = 64
	for i := range min(len(head), maxComparedCount) {
		for j := range i {
			lower, _ := table.ParseNumber(head[i].Field(j))
			upper, _ := table.ParseNumber(head[j].Field(i))
			if !(math.Abs(lower-upper) <= 1e-6*math.Abs(lower)) {
				return false
			}
		}
	}
	return true
}

// isAdjacencyColumn reports whether column can hold the entries of one gene.
func isAdjacencyColumn(column tablefile.Column) bool {
	return column.Name != "" && column.Type != tablefile.TextType
}

// newAdjacencyParser returns the row parser for an adjacency matrix whose row IDs are in idColumn.
// If that is -1, the rows are in the order of the columns.
func (r *edgeReader) newAdjacencyParser(idColumn int) (func(tablefile.RawRow) error, error) {
	r.file.IsAdjacencyMatrix = true
	r.file.ScoreName = "entry"
	targets := make([][]byte, len(r.table.Columns))
	for index, column := range r.table.Columns {
		if index != idColumn && column.Name == "" && column.Type.IsNumeric() && !column.IsRowIndex {
			return nil, fmt.Errorf("column %d of the adjacency matrix has no gene ID", index+1)
		}
		if index == idColumn || !isAdjacencyColumn(column) {
			continue
		}
		targets[index] = []byte(column.Name)
		if err := r.visit(&Edge{Line: r.table.HeaderLine, Source: targets[index]}); err != nil {
			return nil, err
		}
	}
	unreadSources := targets
	return func(row tablefile.RawRow) error {
		source := row.Field(idColumn)
		if idColumn < 0 && len(unreadSources) > 0 {
			source = unreadSources[0]
			unreadSources = unreadSources[1:]
		}
		return r.parseAdjacencyRow(row, source, targets)
	}, nil
}

// parseAdjacencyRow visits the edges of source in row. targets holds the gene ID of each column, or nil.
func (r *edgeReader) parseAdjacencyRow(row tablefile.RawRow, source []byte, targets [][]byte) (err error) {
	if err := r.checkFieldCount(row); err != nil {
		return err
	}
	edge := &r.edge
	edge.Source = source
	if len(edge.Source) == 0 {
		return errors.New("has no gene ID; fill it in, or remove the line")
	}
	for column, target := range targets {
		if target == nil || string(target) == string(edge.Source) {
			continue
		}
		if number, ok := r.table.ParseNumber(string(row.Field(column))); ok && (number == 0 || math.IsNaN(number)) {
			continue
		}
		edge.Target = target
		edge.Score, err = r.parseFloat32(row, column)
		if err != nil {
			return err
		}
		edge.Value = edge.Score
		if err := r.visit(edge); err != nil {
			return err
		}
	}
	return nil
}

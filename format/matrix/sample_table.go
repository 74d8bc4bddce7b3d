package matrix

import (
	"encoding/json"
	"slices"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/format/matrixspec"
)

// sampleColumn is one column of a sample table, in its stored form. A table of a million cells
// would take several times the memory as strings, and a job uses few of its columns.
type sampleColumn struct {
	Name string `json:"name"`
	// Values is a JSON array of strings, with "" for a missing value.
	Values json.RawMessage `json:"values"`
	// Codes, if not nil, holds for each row an index into Values, or -1. Otherwise Values has an element for each row.
	Codes []int32 `json:"codes,omitempty"`
}

func newSampleColumn(name string, values []string, codes []int32) sampleColumn {
	text, _ := json.Marshal(values) // Strings always have a JSON form.
	return sampleColumn{Name: name, Values: text, Codes: codes}
}

func (c sampleColumn) countBytes() int64 { return int64(len(c.Values) + 4*len(c.Codes)) }

// decodeValues returns the value of each of rowIndexes.
func (c sampleColumn) decodeValues(rowIndexes []int32) []string {
	var values []string
	_ = json.Unmarshal(c.Values, &values) // The text is from newSampleColumn, or has passed its checksum.
	selected := make([]string, len(rowIndexes))
	for i, index := range rowIndexes {
		if int(index) < len(c.Codes) {
			index = c.Codes[index]
		}
		if index >= 0 && int(index) < len(values) {
			selected[i] = values[index]
		}
	}
	return selected
}

// sampleTable is the properties of the samples, such as the cell table of an .h5ad file. It is immutable.
type sampleTable struct {
	// name identifies the table in messages.
	name    string
	columns []sampleColumn
	// rowIndexes holds the row of each sample.
	rowIndexes []int32
}

// newSampleTable returns the table in which sample i has row i. matrixName is the name of its matrix in messages.
func newSampleTable(matrixName string, columns []sampleColumn, sampleCount int) sampleTable {
	if len(columns) == 0 {
		return sampleTable{}
	}
	t := sampleTable{name: "the sample table of " + matrixName, columns: columns, rowIndexes: make([]int32, sampleCount)}
	for i := range t.rowIndexes {
		t.rowIndexes[i] = int32(i)
	}
	return t
}

// hasSampleTable is false if a caller has replaced the samples of h without SelectSamples.
func (h Header) hasSampleTable() bool {
	return len(h.sampleTable.columns) > 0 && len(h.sampleTable.rowIndexes) == len(h.Samples)
}

// listSampleColumns returns the columns of the sample table, with one row for each sample in order.
func (h Header) listSampleColumns() (columns []sampleColumn) {
	if !h.hasSampleTable() {
		return nil
	}
	for _, column := range h.sampleTable.columns {
		if column.Codes != nil {
			column.Codes = matrixspec.SelectElements(column.Codes, h.sampleTable.rowIndexes)
		} else {
			column = newSampleColumn(column.Name, column.decodeValues(h.sampleTable.rowIndexes), nil)
		}
		columns = append(columns, column)
	}
	return columns
}

// SampleSheet returns the sample table that came with the matrix, such as the cell
// table of an .h5ad file, or nil if there is none.
func (h Header) SampleSheet() *annotation.Sheet {
	if !h.hasSampleTable() {
		return nil
	}
	t := h.sampleTable
	names := make([]string, len(t.columns))
	for i, column := range t.columns {
		names[i] = column.Name
	}
	return annotation.NewSampleSheet(t.name, h.Samples, names, func(column int) []string {
		return t.columns[column].decodeValues(t.rowIndexes)
	})
}

// SelectSamples returns the header of the matrix that has only the samples at sampleIndexes, in that order.
func (h Header) SelectSamples(sampleIndexes []int32) Header {
	if h.hasSampleTable() {
		h.sampleTable.rowIndexes = matrixspec.SelectElements(h.sampleTable.rowIndexes, sampleIndexes)
	} else {
		h.sampleTable = sampleTable{}
	}
	h.Samples = matrixspec.SelectElements(h.Samples, sampleIndexes)
	h.Batches = matrixspec.SelectElements(h.Batches, sampleIndexes)
	h.MappingRates = matrixspec.SelectElements(h.MappingRates, sampleIndexes)
	return h
}

// DropVaryingSampleColumns removes the columns of the sample table in which some sample s differs from sample representatives[s].
func (h *Header) DropVaryingSampleColumns(representatives []int32) {
	if !h.hasSampleTable() {
		return
	}
	h.sampleTable.columns = slices.DeleteFunc(slices.Clone(h.sampleTable.columns), func(column sampleColumn) bool {
		values := column.decodeValues(h.sampleTable.rowIndexes)
		return !slices.Equal(values, matrixspec.SelectElements(values, representatives))
	})
}

// joinSampleColumns concatenates the sample tables of parts by column name. A part without a column has missing values.
func joinSampleColumns(parts []part) (joined []sampleColumn) {
	var names []string
	for _, p := range parts {
		for _, column := range p.sampleTable.columns {
			if !slices.Contains(names, column.Name) {
				names = append(names, column.Name)
			}
		}
	}
	for _, name := range names {
		var values []string
		for _, p := range parts {
			t := p.sampleTable
			var partValues []string
			if i := slices.IndexFunc(t.columns, func(c sampleColumn) bool { return c.Name == name }); i >= 0 {
				partValues = t.columns[i].decodeValues(t.rowIndexes)
			}
			values = append(values, fillIfEmpty(partValues, "", len(p.Samples))...)
		}
		joined = append(joined, newSampleColumn(name, values, nil))
	}
	return joined
}

package sheetfile

import (
	"slices"

	"github.com/corank/corank/internal/format/tablefile"
)

// embeddedColumns is the content of a Sheet that is part of a matrix.
type embeddedColumns struct {
	samples   []string
	getColumn func(column int) []string
}

// NewSampleSheet returns a sheet that is called name in messages, and has a row for each of samples.
// getColumn returns, on demand, the value of each sample in the column at an index into columnNames.
func NewSampleSheet(name string, samples, columnNames []string, getColumn func(column int) []string) *Sheet {
	sheet := newSheetFromRows(name, []tablefile.Row{{Line: 1, Fields: columnNames}})
	sheet.embedded = &embeddedColumns{samples, getColumn}
	return sheet
}

// newSheetFromRows returns the sheet of rows, which starts with the header.
func newSheetFromRows(name string, rows []tablefile.Row) *Sheet {
	reader := &tablefile.Reader{Name: name, HeaderLine: 1}
	for _, columnName := range rows[0].Fields {
		reader.Columns = append(reader.Columns, tablefile.Column{Name: columnName})
	}
	return &Sheet{Path: name, reader: reader, rows: rows}
}

// getEmbeddedValues returns the value of each of samples in the column name of a sheet from NewSampleSheet.
func (s *Sheet) getEmbeddedValues(name string, samples []string) ([]string, error) {
	column, err := s.FindColumn(name)
	if err != nil {
		return nil, err
	}
	values := s.embedded.getColumn(column)
	if slices.Equal(samples, s.embedded.samples) {
		return values, nil // Matching by position also serves cells that share a barcode.
	}
	rows := []tablefile.Row{{Line: 1, Fields: []string{"sample", "value"}}}
	for i, sample := range s.embedded.samples {
		rows = append(rows, tablefile.Row{Line: i + 2, Fields: []string{sample, values[i]}})
	}
	return newSheetFromRows(s.Path, rows).GetValues("value", samples)
}

// ColumnNames returns the name of each column of s, followed by those that only its fallback has.
func (s *Sheet) ColumnNames() []string {
	if s.fallback == nil {
		return s.reader.ColumnNames()
	}
	return slices.Concat(s.reader.ColumnNames(), slices.DeleteFunc(slices.Clone(s.fallback.ColumnNames()), s.HasColumn))
}

package genefile

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/corank/corank/internal/format/tablefile"
)

// The roles of the columns follow from a sample that ends at either of these limits.
const (
	maxSampleRows  = 20_000
	maxSampleBytes = 8 << 20
)

// Table is an open table with gene IDs in some column, and a sample of its rows.
type Table struct {
	*tablefile.Reader
	isGene func(id string) bool
	// Sample holds the first data rows, which forEachRow also visits.
	Sample []tablefile.Row
	// FirstColumn is the first column that holds neither row numbers nor padding.
	FirstColumn int
	ColumnCount int
	profiles    map[int]*ColumnProfile
}

// OpenTable opens the table at path. isGene may be nil. The caller must close the result.
func OpenTable(ctx context.Context, path string, options tablefile.Options, isGene func(string) bool) (*Table, error) {
	t := &Table{isGene: isGene, profiles: map[int]*ColumnProfile{}}
	options.IsData = t.isDataRow
	var err error
	t.Reader, err = tablefile.Open(ctx, path, options)
	if err != nil {
		return nil, err
	}
	if !options.IsRagged {
		t.correctHeader()
	}
	if err := t.readSample(ctx); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// readRows yields the rows that have not been read. The fields of a row share one allocation.
func (t *Table) readRows(ctx context.Context) iter.Seq2[tablefile.Row, error] {
	return func(yield func(tablefile.Row, error) bool) {
		var buffer []byte
		for raw, err := range t.Rows(ctx) {
			buffer = buffer[:0]
			for _, field := range raw.Fields {
				buffer = append(buffer, field...)
			}
			text := string(buffer)
			row := tablefile.Row{Line: raw.Line, Fields: make([]string, len(raw.Fields))}
			for column, field := range raw.Fields {
				row.Fields[column] = text[:len(field)]
				text = text[len(field):]
			}
			if (err != nil || !t.isRepeatedHeader(row)) && !yield(row, err) {
				return
			}
		}
	}
}

// isRepeatedHeader reports whether row is the header again, as in concatenated files.
func (t *Table) isRepeatedHeader(row tablefile.Row) bool {
	return t.HasHeader() && slices.EqualFunc(row.Fields, t.Columns, func(field string, column tablefile.Column) bool {
		return field == column.Name || len(field) == len(column.Name)+1 && field == "#"+column.Name
	})
}

func (t *Table) readSample(ctx context.Context) error {
	const stringHeaderBytes = 16
	t.ColumnCount = len(t.Columns)
	byteCount := 0
	for row, err := range t.readRows(ctx) {
		if err != nil {
			return err
		}
		t.Sample = append(t.Sample, row)
		if !t.HasHeader() {
			t.ColumnCount = max(t.ColumnCount, len(tablefile.TrimEmptyFields(row.Fields)))
		}
		for _, field := range row.Fields {
			byteCount += len(field) + stringHeaderBytes
		}
		if len(t.Sample) >= maxSampleRows || byteCount >= maxSampleBytes {
			break
		}
	}
	for t.FirstColumn < len(t.Columns)-1 {
		column := t.Columns[t.FirstColumn]
		if !column.IsRowIndex && (column.Name != "" || column.Type != tablefile.EmptyType) {
			break
		}
		t.FirstColumn++
	}
	return nil
}

// ForEachRow calls visit with each data row, and adds the file name and line to its error.
func (t *Table) ForEachRow(ctx context.Context, visit func(tablefile.Row) error) error {
	for _, row := range t.Sample {
		if err := visit(row); err != nil {
			return t.Errorf(row.Line, "%w", err)
		}
	}
	for row, err := range t.readRows(ctx) {
		if err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return t.Errorf(row.Line, "%w", err)
		}
	}
	return nil
}

// CheckFieldCount returns an error if row has a value beyond the last column.
func (t *Table) CheckFieldCount(row tablefile.Row) error {
	if fieldCount := len(tablefile.TrimEmptyFields(row.Fields)); fieldCount > t.ColumnCount {
		return fmt.Errorf("has %d fields, but the table has %d columns; quote any field that contains the separator",
			fieldCount, t.ColumnCount)
	}
	return nil
}

// GetColumn describes the zero-based column index.
func (t *Table) GetColumn(index int) Column {
	if index >= len(t.Columns) {
		return Column{Number: index + 1}
	}
	return Column{Number: index + 1, Name: t.Columns[index].Name}
}

// GetColumns returns every column of t.
func (t *Table) GetColumns() []Column {
	columns := make([]Column, t.ColumnCount)
	for index := range columns {
		columns[index] = t.GetColumn(index)
	}
	return columns
}

// findNamedGeneColumn returns the column that the header or the data frame's index marks as the gene IDs, or -1.
func (t *Table) findNamedGeneColumn() int {
	named := t.FindGeneColumn()
	if named >= 0 && named != t.FindColumn(symbolColumnNames...) {
		return named
	}
	rowNames := slices.IndexFunc(t.Columns, func(column tablefile.Column) bool { return column.IsKey && !column.IsRowIndex })
	if rowNames < 0 && t.HasHeader() && t.GetColumn(t.FirstColumn).Name == "" {
		rowNames = t.FirstColumn
	}
	if rowNames >= 0 {
		return rowNames
	}
	return named
}

// GetValue returns the field of row in column, or "" if it is a placeholder such as NA.
func GetValue(row tablefile.Row, column int) string {
	if field := row.Field(column); !tablefile.IsMissing(field) {
		return field
	}
	return ""
}

// findName returns the index in names of the earliest of normalizedNames, or -1.
func findName(names, normalizedNames []string) int {
	for _, normalized := range normalizedNames {
		if index := slices.IndexFunc(names, func(name string) bool { return tablefile.NormalizeName(name) == normalized }); index >= 0 {
			return index
		}
	}
	return -1
}

// ForEachLine calls visit with each line of the text file at path that is not
// blank, without its surrounding white space. It adds the path and line to the error of visit.
func ForEachLine(ctx context.Context, path string, visit func(line []byte) error) error {
	for line, err := range tablefile.ReadLines(ctx, path) {
		if err != nil {
			return err
		}
		text := bytes.TrimSpace(line.Text)
		if len(text) == 0 {
			continue
		}
		if err := visit(text); err != nil {
			return fmt.Errorf("%s: line %d: %w", path, line.Number, err)
		}
	}
	return nil
}

// Column identifies a column of a file.
type Column struct {
	// Number is 1-based.
	Number int
	// Name is empty if the column has none.
	Name string
	// IsList reports that a field holds several names of one gene, separated by "|".
	IsList bool
}

// String returns the column's number, and its name if it has one.
func (c Column) String() string {
	if c.Name == "" {
		return strconv.Itoa(c.Number)
	}
	return fmt.Sprintf("%d (%s)", c.Number, c.Name)
}

// FormatColumns lists columns for a message.
func FormatColumns(columns []Column) string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.String()
	}
	return strings.Join(names, ", ")
}

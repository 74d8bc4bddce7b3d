package tabulate

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tablefile"
)

// ParseNumber parses field with a decimal point. A missing value, such as NA, is
// NaN. ok is false unless field is missing or a finite decimal number.
func ParseNumber(field string) (value float64, ok bool) { return tablefile.ParseNumber(field) }

// ReadOptions overrides the detection of a table's dialect.
type ReadOptions struct {
	// Separator is the field separator of text. 0 selects detection.
	Separator byte
	// Decimal is the decimal mark, "point" or "comma". "" selects detection.
	Decimal string
	// Ragged declares that the table has no title, so that a short first row is its header.
	Ragged bool
}

// ReadRecords returns the rows of a small table with a header: text, xlsx, Parquet or
// Arrow. Each of textColumns and numberColumns must occur exactly once. The
// fields of numberColumns must be numbers or missing, and are returned with a decimal point.
func ReadRecords(ctx context.Context, path string, options ReadOptions, textColumns, numberColumns []string) ([]table.Record, error) {
	reader, err := tablefile.Open(
		ctx,
		path,
		tablefile.Options{Separator: options.Separator, Decimal: options.Decimal, IsRagged: options.Ragged},
	)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	reader.SetHeader(true)
	if !reader.HasHeader() {
		return nil, tablefile.WrapError(reader.Name, errors.New("is empty"))
	}
	names := reader.ColumnNames()
	for _, name := range slices.Concat(textColumns, numberColumns) {
		index := slices.Index(names, name)
		if index < 0 || slices.Contains(names[index+1:], name) {
			return nil, reader.Errorf(reader.HeaderLine, "needs one column %s, but its columns are %.200s", name, strings.Join(names, ", "))
		}
	}
	rows, err := reader.ReadAll(ctx)
	if err != nil {
		return nil, err
	}
	records := make([]table.Record, len(rows))
	for i, row := range rows {
		if len(row.Fields) > len(names) {
			return nil, reader.Errorf(row.Line, "has %d fields, but the header has %d", len(row.Fields), len(names))
		}
		records[i] = make(table.Record, len(names))
		for index, name := range names {
			records[i][name] = row.Field(index)
		}
		for _, name := range numberColumns {
			value, ok := reader.ParseNumber(records[i][name])
			if !ok {
				return nil, reader.Errorf(row.Line, "%q in the column %s is not a number", records[i][name], name)
			}
			records[i][name] = strconv.FormatFloat(value, 'g', -1, 64)
		}
	}
	return records, nil
}

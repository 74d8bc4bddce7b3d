package tabulate

import (
	"iter"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/parquetfile"
)

// Field builds a column from rows of type R.
type Field[R any] func(rows []R) table.Column

// Text returns the field for the column name, whose string getValue extracts from each row.
func Text[R any](name string, getValue func(R) string) Field[R] {
	return func(rows []R) table.Column {
		return table.Column{Name: name, Values: table.Texts(mapSlice(rows, getValue))}
	}
}

// Number returns the field for the column name, whose number getValue extracts from each row.
func Number[R any, T parquetfile.Number](name string, getValue func(R) T) Field[R] {
	return func(rows []R) table.Column {
		return table.Column{Name: name, Values: table.Numbers[T](mapSlice(rows, getValue))}
	}
}

// Count is Number for any integer, which it stores in 64 bits.
func Count[R any, N int | int32 | int64](name string, getValue func(R) N) Field[R] {
	return Number(name, func(row R) int64 { return int64(getValue(row)) })
}

func mapSlice[R, T any](rows []R, getValue func(R) T) []T {
	values := make([]T, len(rows))
	for i, row := range rows {
		values[i] = getValue(row)
	}
	return values
}

// BatchOf returns rows as a batch with a column for each of fields.
func BatchOf[R any](rows []R, fields ...Field[R]) table.Batch {
	return mapSlice(fields, func(field Field[R]) table.Column { return field(rows) })
}

// FromRows returns a streaming table of rows, with a column for each of fields.
func FromRows[R any](rows iter.Seq2[R, error], fields ...Field[R]) table.Batches {
	const batchRows = 64 << 10
	return func(yield func(table.Batch, error) bool) {
		var buffered []R
		for row, err := range rows {
			if err != nil {
				yield(nil, err)
				return
			}
			if len(buffered) == batchRows {
				if !yield(BatchOf(buffered, fields...), nil) {
					return
				}
				buffered = buffered[:0]
			}
			buffered = append(buffered, row)
		}
		yield(BatchOf(buffered, fields...), nil)
	}
}

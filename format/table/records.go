package table

import (
	"math"

	"github.com/corank/corank/internal/format/tablefile"
)

// Record maps column names to the fields of one row.
type Record map[string]string

// Number returns the number in the given column, or NaN if the field is missing or not a number.
func (r Record) Number(column string) float64 {
	if value, ok := tablefile.ParseNumber(r[column]); ok {
		return value
	}
	return math.NaN()
}

// RecordsOf returns the rows of batches, with numbers formatted as in TSV.
func RecordsOf(batches Batches) ([]Record, error) {
	var records []Record
	for batch, err := range batches {
		if err != nil {
			return nil, err
		}
		for row := range batch.RowCount() {
			record := make(Record, len(batch))
			for _, column := range batch {
				text, isText := column.Cell(row).(string)
				if !isText {
					text = string(AppendField(nil, column.Values, row))
				}
				record[column.Name] = text
			}
			records = append(records, record)
		}
	}
	return records, nil
}

package preprocess

import (
	"slices"
	"strings"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/format/sheetfile"
)

// ResolveCellSheet is CombineSheets for a caller that reads column before r runs on the cells of reader.
//
// If sheet matches no cell and r has the step pseudobulk, the rows of sheet are the sums. The result
// then gives each cell the values of its sum, in column and in the columns of r.Where and r.Batch.
func (r Recipe) ResolveCellSheet(sheet *annotation.Sheet, reader *matrix.Reader, column string) (*annotation.Sheet, error) {
	sumSheet := (*sheetfile.Sheet)(sheet)
	cellTable := (*sheetfile.Sheet)(reader.SampleSheet())
	stepIndex := slices.IndexFunc(r.Steps, isPseudobulk)
	if sumSheet == nil || cellTable == nil || stepIndex < 0 || sumSheet.MatchesAny(reader.Samples) {
		return CombineSheets(sheet, reader.SampleSheet()), nil
	}
	_, columnList, _ := strings.Cut(strings.TrimSpace(r.Steps[stepIndex]), "=")
	sumNames, missingColumns, err := formatSumNames(len(reader.Samples), strings.Split(columnList, "+"),
		func(name string) ([]string, error) { return cellTable.GetValues(name, reader.Samples) })
	if err != nil {
		return nil, err
	}
	var cellIndexes []int
	var cellSumNames []string
	for cell, missingColumn := range missingColumns {
		if missingColumn == "" {
			cellIndexes = append(cellIndexes, cell)
			cellSumNames = append(cellSumNames, sumNames[cell])
		}
	}
	r.Samples = sheet
	columns := r.listSheetColumns()
	if sumSheet.HasColumn(column) && !slices.Contains(columns, column) {
		columns = append(columns, column)
	}
	if len(cellIndexes) == 0 || len(columns) == 0 {
		return CombineSheets(sheet, reader.SampleSheet()), nil
	}
	valuesByColumn := make([][]string, len(columns))
	for i, name := range columns {
		values, err := sumSheet.GetValues(name, cellSumNames)
		if err != nil {
			return nil, err
		}
		valuesByColumn[i] = make([]string, len(reader.Samples))
		for position, cell := range cellIndexes {
			valuesByColumn[i][cell] = values[position]
		}
	}
	getColumn := func(i int) []string { return slices.Clone(valuesByColumn[i]) }
	return (*annotation.Sheet)(sheetfile.NewSampleSheet(sheet.Path, reader.Samples, columns, getColumn).WithFallback(cellTable)), nil
}

func isPseudobulk(step string) bool { return parseStepName(step) == pseudobulkStep }

// formatSumNames returns, for each of cellCount cells, the name of its pseudobulk sum: its values in columns,
// joined by "+". missingColumns has a column in which the cell has no value, or "" if it has all.
func formatSumNames(
	cellCount int, columns []string, getValues func(column string) ([]string, error),
) (sumNames, missingColumns []string, err error) {
	sumNames = make([]string, cellCount)
	missingColumns = make([]string, cellCount)
	for i, column := range columns {
		values, err := getValues(column)
		if err != nil {
			return nil, nil, err
		}
		for cell, value := range values {
			if value == "" {
				missingColumns[cell] = column
			}
			if i > 0 {
				sumNames[cell] += "+"
			}
			sumNames[cell] += value
		}
	}
	return sumNames, missingColumns, nil
}

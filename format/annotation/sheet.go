package annotation

import (
	"context"

	"github.com/corank/corank/internal/format/sheetfile"
)

// Sheet is a table that is looked up by sample, gene or probe, such as a sample sheet or a table of
// gene lengths. The key column is the one that holds those names. Its field Path identifies the file in messages.
type Sheet sheetfile.Sheet

// ReadSheet reads the table at path, in any encoding that corank reads.
func ReadSheet(ctx context.Context, path string) (*Sheet, error) {
	sheet, err := sheetfile.ReadSheet(ctx, path)
	return (*Sheet)(sheet), err
}

// NewSampleSheet returns a sheet that is called name in messages, and has a row for each of samples.
// getColumn returns, on demand, the value of each sample in the column at an index into columnNames.
func NewSampleSheet(name string, samples, columnNames []string, getColumn func(column int) []string) *Sheet {
	return (*Sheet)(sheetfile.NewSampleSheet(name, samples, columnNames, getColumn))
}

// ColumnNames returns the name of each column of s.
func (s *Sheet) ColumnNames() []string { return (*sheetfile.Sheet)(s).ColumnNames() }

// GetValues returns the value of each of samples in the column name. A missing value, such as NA, is "".
func (s *Sheet) GetValues(name string, samples []string) ([]string, error) {
	return (*sheetfile.Sheet)(s).GetValues(name, samples)
}

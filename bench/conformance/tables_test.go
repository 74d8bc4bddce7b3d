package conformance

import (
	"testing"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/testutil"
)

// matchesTable compares actual with the rows of a reference table. toReferenceName translates a column name.
func matchesTable(
	t *testing.T,
	actual table.Batches,
	expected []map[string]string,
	tolerance float64,
	toReferenceName func(string) string,
) {
	t.Helper()
	rowCount := 0
	for batch, err := range actual {
		for i := range testutil.Must(batch, err).RowCount() {
			for _, column := range batch {
				checkFields(t, expected[rowCount], tolerance, map[string]any{toReferenceName(column.Name): column.Cell(i)})
			}
			rowCount++
		}
	}
	if rowCount != len(expected) {
		t.Fatalf("%d rows, expected %d", rowCount, len(expected))
	}
}

package figure

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/corank/corank/format/table"
)

// Sweep turns the table cuts of one network into points.
func Sweep(cuts []table.Record) (points []Point) {
	for _, cut := range cuts {
		points = append(points, Point{Record: cut})
	}
	return points
}

// ListMetrics returns the sorted names of the metrics in points.
func ListMetrics(points []Point) (names []string) {
	for _, p := range points {
		names = slices.AppendSeq(names, maps.Keys(p.Record))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// PivotByCut turns a comparison's table metrics into points, whose size is in the column edges.
// Each data set gets a panel, and each measure and rank a series.
func PivotByCut(metrics []table.Record) []Point {
	return pivotMetrics(metrics, "cut", "edges", filterVaryingColumns(metrics, "matrix", "normalize"))
}

// PivotByPathway turns a comparison's table pathways into points, whose size is in the column size.
// Each pathway and data set gets a panel.
func PivotByPathway(pathways []table.Record) []Point {
	return pivotMetrics(pathways, "vertices", "size",
		append([]string{"pathway"}, filterVaryingColumns(pathways, "matrix", "normalize")...))
}

// pivotMetrics gathers rows of metric and value into a point for each network, panel and size.
func pivotMetrics(rows []table.Record, sizeColumn, sizeMetric string, panelColumns []string) (points []Point) {
	seriesColumns := filterVaryingColumns(rows, "measure", "rank")
	records := map[[3]string]table.Record{}
	for _, row := range rows {
		panel := joinColumns(row, panelColumns)
		key := [3]string{row["network"], panel, row[sizeColumn]}
		if records[key] == nil {
			records[key] = table.Record{sizeMetric: row[sizeColumn]}
			points = append(points, Point{panel, joinColumns(row, seriesColumns), records[key]})
		}
		records[key][row["metric"]] = row["value"]
	}
	slices.SortStableFunc(points, func(p, q Point) int { return cmp.Compare(p.Number(sizeMetric), q.Number(sizeMetric)) })
	return slices.DeleteFunc(points, func(p Point) bool { return p.Record["failed"] != "" || p.Record[sizeMetric] == "" })
}

// filterVaryingColumns returns the columns that have more than one distinct value in rows.
func filterVaryingColumns(rows []table.Record, columns ...string) []string {
	return slices.DeleteFunc(columns, func(column string) bool {
		return !slices.ContainsFunc(rows, func(row table.Record) bool { return row[column] != rows[0][column] })
	})
}

func joinColumns(row table.Record, columns []string) string {
	cells := make([]string, len(columns))
	for i, column := range columns {
		cells[i] = row[column]
		if cells[i] == "none" {
			cells[i] = cmp.Or(map[string]string{"normalize": "as given", "rank": "by value"}[column], cells[i])
		}
	}
	return strings.Join(cells, ", ")
}

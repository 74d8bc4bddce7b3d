package tabulate

import (
	"math"
	"slices"

	"github.com/corank/corank/format/table"
)

// IncludeMetrics appends others, with their Scope set to scope.
func IncludeMetrics(m *table.Metrics, scope string, others table.Metrics) {
	for _, metric := range others {
		*m = append(*m, table.Metric{Scope: scope, Name: metric.Name, Value: metric.Value})
	}
}

// FromMetrics returns the columns metric and value, preceded by the scopes in a column named scope unless
// that is "".
func FromMetrics(m table.Metrics, scope string) table.Batches {
	columns := BatchOf(m,
		Text(scope, func(m table.Metric) string { return m.Scope }),
		Text("metric", func(m table.Metric) string { return m.Name }),
		Number("value", func(m table.Metric) float64 { return m.Value }),
	)
	if scope == "" {
		columns = columns[1:]
	}
	return table.Of(columns...)
}

// PivotMetrics returns a row for each metric and a column for each scope, both in the order of their first mention.
func PivotMetrics(m table.Metrics) table.Batches {
	var names, scopes table.Texts
	for _, metric := range m {
		if !slices.Contains(names, metric.Name) {
			names = append(names, metric.Name)
		}
		if !slices.Contains(scopes, metric.Scope) {
			scopes = append(scopes, metric.Scope)
		}
	}
	columns := table.Batch{{Name: "metric", Values: names}}
	for _, scope := range scopes {
		values := slices.Repeat(table.Numbers[float64]{math.NaN()}, len(names))
		for _, metric := range m {
			if metric.Scope == scope {
				values[slices.Index(names, metric.Name)] = metric.Value
			}
		}
		columns = append(columns, table.Column{Name: scope, Values: values})
	}
	return table.Of(columns...)
}

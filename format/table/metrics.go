package table

// Metric is a named number of a summary.
type Metric struct {
	// Scope identifies the subject, such as a network, in a summary of several.
	Scope, Name string
	Value       float64
}

// Metrics is a summary.
type Metrics []Metric

// Add appends a metric without a scope.
func (m *Metrics) Add[N int | float64](name string, value N) {
	*m = append(*m, Metric{Name: name, Value: float64(value)})
}

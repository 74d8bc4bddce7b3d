package engine

// Pearson is Pearson's correlation, the default measure.
const Pearson Measure = "pearson"

func init() {
	registerMeasure(measure{
		Name:           Pearson,
		Help:           "linear co-expression",
		ValueLabel:     "Pearson's r",
		Describe:       func(map[string]any) (string, []any) { return "Pearson's correlation", nil },
		AcceptsMissing: true,
		AcceptsProbes:  true,
		HasPValues:     true,
		isLinear:       true,
	})
}

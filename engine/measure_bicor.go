package engine

import (
	"context"

	"github.com/corank/corank/engine/internal/correlation"
)

// Bicor is the biweight midcorrelation, which is robust to outlying samples.
const Bicor Measure = "bicor"

func init() {
	registerMeasure(measure{
		Name:          Bicor,
		Help:          "linear co-expression, robust to outlying samples",
		ValueLabel:    "biweight midcorrelation",
		Describe:      func(map[string]any) (string, []any) { return "the biweight midcorrelation [langfelder]", nil },
		AcceptsProbes: true,
		HasPValues:    true,
		prepareVectors: func(context.Context, vectorInput) (correlation.Vectors, estimates, error) {
			return correlation.Vectors{Biweight: true}, estimates{}, nil
		},
	})
}

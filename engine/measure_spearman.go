package engine

import (
	"context"

	"github.com/corank/corank/engine/internal/correlation"
)

// Spearman is Pearson's correlation of each gene's average ranks.
const Spearman Measure = "spearman"

func init() {
	registerMeasure(measure{
		Name:           Spearman,
		Help:           "monotonic co-expression",
		ValueLabel:     "Spearman's ρ",
		Describe:       func(map[string]any) (string, []any) { return "Spearman's rank correlation", nil },
		AcceptsMissing: true,
		AcceptsProbes:  true,
		HasPValues:     true,
		prepareVectors: func(context.Context, vectorInput) (correlation.Vectors, estimates, error) {
			return correlation.Vectors{Spearman: true}, estimates{}, nil
		},
	})
}

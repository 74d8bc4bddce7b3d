package cli

import (
	"slices"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/table"
	"github.com/spf13/cobra"
)

// addPowerFlags adds --power and --signed, for a command that always computes a topological overlap. Call resolve after parsing.
func addPowerFlags(command *cobra.Command, options *engine.Options) (resolve func()) {
	var parameters []engine.Parameter
	for _, parameter := range engine.TOM.Info().Parameters {
		if slices.Contains([]string{"power", "signed"}, parameter.Key) {
			addParameterFlag(command, options, parameter, "in a topological overlap, ")
			parameters = append(parameters, parameter)
		}
	}
	return func() { _ = resolveParameters(command, options, parameters) } // Only a file parameter can fail.
}

// newThresholdTable returns WGCNA's soft-threshold table.
func newThresholdTable(thresholds []engine.Threshold) table.Batches {
	var powers table.Numbers[int32]
	var columns [6]table.Numbers[float64]
	for _, t := range thresholds {
		powers = append(powers, int32(t.Power))
		for i, value := range []float64{t.R2, t.Slope, t.TruncatedR2, t.Mean, t.Median, t.Max} {
			columns[i] = append(columns[i], value)
		}
	}
	batch := table.Batch{{Name: "power", Values: powers}}
	for i, name := range []string{"r2", "slope", "truncated_adj_r2", "mean_k", "median_k", "max_k"} {
		batch = append(batch, table.Column{Name: name, Values: columns[i]})
	}
	return table.Of(batch...)
}

// Package levels holds the expression levels of a network's genes for display, and their summaries.
package levels

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query"
	"gonum.org/v1/gonum/stat"
)

// Expression holds expression levels for display, as opposed to the values that a network correlates.
// Its methods take indexes into Genes and Samples, skip missing values, and are safe for concurrent use.
type Expression struct {
	*workmatrix.Matrix
	// Unit names the scale of the values, as for an axis.
	Unit string
	// IsLinear is true for non-negative levels, of which 0 means no expression, and false for logarithms or centred values.
	IsLinear bool
}

// Source is a loaded matrix, matched with the genes of a network.
type Source struct {
	*workmatrix.Matrix
	Scale preprocess.Scale
	// GeneByRow holds the network's gene for each row, or geneid.Missing.
	GeneByRow []int32
}

// ReadSource loads and closes reader, the matrix of the network of view, and applies the steps of recipe, if any.
// The caller closes the result.
func ReadSource(
	ctx context.Context, view *query.View, reader *matrix.Reader, recipe preprocess.Recipe, options preprocess.Options,
) (*Source, error) {
	if len(recipe.Steps) == 0 {
		recipe.Steps = []string{preprocess.None}
	}
	options.Limits = options.WithDefaults("")
	result, err := preprocess.Run(ctx, reader, recipe, "", options)
	if err != nil {
		return nil, err
	}
	source := &Source{Matrix: result.Matrix}
	options.Memory -= source.ResidentBytes()
	source.GeneByRow, _, err = view.IDs().ResolveAll(source.Genes, source.Name)
	if err == nil {
		source.Scale, err = preprocess.DetectScale(ctx, source.Matrix, options)
	}
	if err != nil {
		source.Close()
		return nil, err
	}
	return source, nil
}

// Load is ReadSource, for display. If recipe has no steps, it converts raw counts to counts per million, without
// empty samples and the failed libraries that the build excluded, and leaves any other values as they are.
func Load(
	ctx context.Context, view *query.View, reader *matrix.Reader, recipe preprocess.Recipe, options preprocess.Options,
) (*Expression, error) {
	options.Limits = options.WithDefaults("")
	source, err := ReadSource(ctx, view, reader, recipe, options)
	if err != nil {
		return nil, err
	}
	if source.Scale.IsCounts && len(recipe.Steps) == 0 {
		const failedLibraries = "failed-libraries"
		steps := []string{"empty-samples", "cpm", preprocess.None}
		if view.Input != nil && slices.Contains(view.Input.Steps, failedLibraries) {
			steps[0] = failedLibraries
		}
		options.Memory -= source.ResidentBytes()
		if err := (preprocess.Recipe{Steps: steps}).Apply(ctx, source.Matrix, options); err != nil {
			source.Close()
			return nil, err
		}
	}
	return &Expression{Matrix: source.Matrix, Unit: formatUnit(source.Header, source.Scale), IsLinear: source.Scale.IsLinear}, nil
}

// formatUnit names the scale of the values that have header.
func formatUnit(header matrix.Header, scale preprocess.Scale) string {
	scaleSteps := slices.DeleteFunc(slices.Clone(header.Steps), func(step string) bool { return !preprocess.IsScale(step) })
	switch {
	case slices.Equal(scaleSteps, []string{"cpm"}):
		return "counts per million"
	case len(scaleSteps) > 0:
		return "values after " + strings.Join(header.Steps, ", ")
	case scale.IsCounts:
		return "raw counts"
	case header.Unit != "":
		return header.Unit
	}
	return "values as in the matrix"
}

// ReadValues returns a copy of the values of gene in each sample, with NaN for a missing one.
func (e *Expression) ReadValues(gene int) ([]float64, error) {
	buffer := make([]float64, e.Stride())
	row, err := e.Row(gene, buffer)
	if err != nil {
		return nil, err
	}
	return buffer[:copy(buffer, row[:len(e.Samples)])], nil
}

// readLogValues is ReadValues, with log2(x + 1) in place of a linear value x.
func (e *Expression) readLogValues(gene int) ([]float64, error) {
	values, err := e.ReadValues(gene)
	if e.IsLinear {
		ConvertToLog(values)
	}
	return values, err
}

// ComputeMeans returns the mean value of gene in each of groups, which list samples. It is NaN for a group without a value.
func (e *Expression) ComputeMeans(gene int, groups [][]int) ([]float64, error) {
	values, err := e.ReadValues(gene)
	if err != nil {
		return nil, err
	}
	return AverageGroups(values, groups), nil
}

// ComputeZScores returns the mean z-score of gene in each of groups. The z-scores are over all samples,
// and of log2(x + 1) if e.IsLinear. Those of a constant gene are 0.
func (e *Expression) ComputeZScores(gene int, groups [][]int) ([]float64, error) {
	values, err := e.readLogValues(gene)
	if err != nil {
		return nil, err
	}
	observed := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	if len(observed) > 0 {
		stats.Standardize(observed)
	}
	for i, value := range values {
		if !math.IsNaN(value) {
			values[i] = observed[0]
			observed = observed[1:]
		}
	}
	return AverageGroups(values, groups), nil
}

// Correlate returns Pearson's r of geneA and geneB, and the number of samples that have a value of both.
// It is of log2(x + 1) if e.IsLinear, and NaN if either gene is constant in those samples.
func (e *Expression) Correlate(geneA, geneB int) (r float64, sampleCount int, err error) {
	a, err := e.readLogValues(geneA)
	if err != nil {
		return 0, 0, err
	}
	b, err := e.readLogValues(geneB)
	if err != nil {
		return 0, 0, err
	}
	for i := range a {
		if !math.IsNaN(a[i]) && !math.IsNaN(b[i]) {
			a[sampleCount] = a[i]
			b[sampleCount] = b[i]
			sampleCount++
		}
	}
	a = a[:sampleCount]
	b = b[:sampleCount]
	if sampleCount < 2 || slices.Min(a) == slices.Max(a) || slices.Min(b) == slices.Max(b) {
		return math.NaN(), sampleCount, nil
	}
	return stat.Correlation(a, b, nil), sampleCount, nil
}

package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/corank/corank/engine/internal/correlation"
	"github.com/corank/corank/engine/internal/stage"
	"github.com/corank/corank/engine/internal/symmetric"
	"github.com/corank/corank/engine/internal/topk"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/option"
)

// Measure names the function that gives a pair of genes its value. docs/measures.md defines each.
type Measure string

// MeasureInfo describes a measure to user interfaces.
type MeasureInfo struct {
	Name Measure
	// Help says in a few words what the measure finds.
	Help string
	// ValueLabel names the measure's values in a figure.
	ValueLabel string
	Parameters []Parameter
	// Describe returns the measure's phrase in a methods paragraph, from the parameters of a
	// manifest. format is for fmt.Sprintf, and cites papers by key in brackets, as in "[zhang]".
	Describe func(parameters map[string]any) (format string, args []any)

	// SelectsEdges reports that the measure gives only some pairs a value.
	// By default, its network is then unranked and has no cut.
	SelectsEdges bool
	// AcceptsMissing, AcceptsProbes and HasPValues report that the measure
	// supports missing values, Options.Probes and Options.PValues.
	AcceptsMissing, AcceptsProbes, HasPValues bool
	// IsDotProduct reports that a value is the dot product of two genes' vectors, so that Rows.ForEach can compute it.
	IsDotProduct bool
	// IsInformation reports that the values are mutual information, for which CLR has its own formula.
	IsInformation bool
}

// ListMeasures returns every measure, sorted by name.
func ListMeasures() (infos []MeasureInfo) {
	for _, name := range slices.Sorted(maps.Keys(measures)) {
		infos = append(infos, measures[name].MeasureInfo)
	}
	return infos
}

// Info returns the description of m, which is zero if m is not a measure.
func (m Measure) Info() MeasureInfo { return measures[m].MeasureInfo }

// measure is the declaration of a measure, which its file passes to registerMeasure.
// Only Name, Help, ValueLabel and Describe are required; the other defaults give Pearson's correlation.
type measure struct {
	// MeasureInfo derives Parameters and IsDotProduct.
	MeasureInfo
	parameters []measureParameter
	// checkOptions rejects invalid combinations of parameters. Each parameter checks its own range.
	checkOptions func(options Options) error
	// minSampleCount returns the number of samples required, if that exceeds the 3 that every measure requires.
	minSampleCount func(options Options) int

	// isLinear reports that the measure depends on the matrix only through the genes' covariances.
	isLinear bool
	// isAbsolute forces Options.Absolute.
	isAbsolute bool
	// valueBound is a power of two that no value's magnitude exceeds. The default is 1.
	valueBound float64

	// prepareVectors defines how the rows of the matrix become vectors. It may use
	// vectorBytes of memory, which is free again before the vectors are computed.
	prepareVectors func(ctx context.Context, input vectorInput) (correlation.Vectors, estimates, error)
	vectorBytes    func(size problemSize) int64
	// estimateParameters computes the parameters that depend on the vectors.
	estimateParameters func(ctx context.Context, input tileInput) (estimates, error)

	// openTiles runs any preparatory passes, and returns the values of all pairs, indexed like
	// input.geneIDs. NaN is no value. Without openTiles, a value is the dot product of two vectors.
	openTiles func(ctx context.Context, input tileInput) (symmetric.Tiles, error)
	// openScreen, if set, replaces openTiles in unranked builds.
	openScreen func(ctx context.Context, input tileInput) (topk.Screen, error)
	// storedMatrixCount is the number of calls that openTiles makes to storeMatrix.
	storedMatrixCount int
	// tileBytes returns the minimum and the maximum useful memory of openTiles, apart from those
	// matrices and 2 MiB for each worker. The amount granted is the Memory of newLinalgConfig.
	tileBytes func(options Options, size problemSize) (minBytes, maxBytes int64)
	// stages names the passes of openTiles that are checkpointed and sharded, in order.
	// The pass over the returned tiles is one more stage, unless hasCheapTiles is set.
	stages        []string
	hasCheapTiles bool
	// estimateSeconds returns the approximate processor time with AVX-512, without edge selection.
	estimateSeconds func(options Options, geneCount, sampleCount float64) float64
}

// vectorInput is the input of measure.prepareVectors.
type vectorInput struct {
	// Options is a copy, whose Limits are those left for this pass.
	Options
	// matrix is normalised. A measure may replace its rows, and exclude genes.
	matrix *workmatrix.Matrix
	// advanceProgress adds fraction to the progress of the stage called stageName.
	advanceProgress func(stageName string, fraction float64)
}

// tileInput is the input of measure.estimateParameters and measure.openTiles.
type tileInput struct {
	// Options is a copy, with the estimated parameters filled in.
	Options
	tileWorkspace
	// source holds the vectors of the genes that are not excluded, and geneIDs their IDs.
	source      *correlation.Source
	geneIDs     []string
	sampleNames []string
}

// tileWorkspace provides a measure with the resources that the build's plan grants it.
type tileWorkspace interface {
	newLinalgConfig(stageName string) linalg.Config
	// storeMatrix stores tiles in a gene × gene matrix, which is valid while the measure's tiles are.
	// It is in memory if the plan allows, and checkpointed if measure.stages contains stageName.
	storeMatrix(ctx context.Context, stageName string, tiles symmetric.Tiles) (*symmetric.Matrix, error)
	getCheckpointer(stageName string) *stage.Checkpointer
	// addCleanup registers a function to call when the measure's tiles are no longer needed.
	addCleanup(cleanup func())
}

// estimates holds what a measure has derived from the data.
type estimates struct {
	// parameters is recorded in the manifest. A key of a declared parameter also sets that option.
	parameters map[string]any
	// softThresholds is cached for Rows.ComputeSoftThresholds.
	softThresholds []Threshold
}

var measures = map[Measure]measure{}

// registerMeasure adds m to the measures. Call it from an init function.
func registerMeasure(m measure) {
	m.IsDotProduct = m.openTiles == nil
	m.valueBound = max(1, m.valueBound)
	for _, parameter := range m.parameters {
		if info := parameter.describe(); info.Help != "" {
			m.Parameters = append(m.Parameters, info)
		}
	}
	measures[m.Name] = m
}

// getMeasure returns the declaration of o.Measure, which is zero if that is unknown.
func (o Options) getMeasure() measure {
	selected := measures[o.Measure]
	if o.isJoint {
		selected.prepareVectors = prepareJointVectors
		selected.estimateSeconds = nil
	}
	return selected
}

// formatMeasureNames returns the names of the measures that satisfy include, as in "bicor, pearson or spearman".
func formatMeasureNames(include func(m measure) bool) string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(measures)) {
		if include(measures[name]) {
			names = append(names, string(name))
		}
	}
	text := strings.Join(names, ", ")
	if before, last, found := strings.CutLast(text, ", "); found {
		return before + " or " + last
	}
	return text
}

// checkMeasure returns an error unless o.Measure supports every option that is set, with its value.
func (o Options) checkMeasure() error {
	selected := o.getMeasure()
	for _, parameter := range listParameters() {
		info := parameter.describe()
		switch {
		case slices.Contains(selected.parameters, parameter):
			if err := parameter.checkValue(o); err != nil {
				return err
			}
		case info.Help != "" && parameter.isSet(o):
			users := formatMeasureNames(func(m measure) bool { return slices.Contains(m.parameters, parameter) })
			return option.Errorf("{"+info.Field+"} requires {Measure %s}", users)
		}
	}
	switch {
	case o.Rank == CLR && selected.SelectsEdges:
		return option.Errorf("{Rank clr} requires the values of all pairs, but %s retains only some", o.Measure)
	case o.Probes != nil && !selected.AcceptsProbes:
		return option.Errorf("{Probes} requires {Measure %s}", formatMeasureNames(func(m measure) bool { return m.AcceptsProbes }))
	case o.PValues && (o.Probes != nil || !selected.HasPValues):
		return option.Errorf("{PValues} requires {Measure %s}, without {Probes}; other values have no known null distribution",
			formatMeasureNames(func(m measure) bool { return m.HasPValues }))
	case selected.checkOptions != nil:
		return selected.checkOptions(o)
	}
	return nil
}

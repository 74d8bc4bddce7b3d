package cli

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/scratch"
	"github.com/spf13/cobra"
)

func init() { register(queryGroup, (*app).infoCommand) }

func (a *app) infoCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "info PATH",
		Short: "Describe the contents and provenance of a matrix or network",
		Long: `Describe the contents and provenance of a matrix or network, as rows of property and value.

For a network, complete_to is the last score whose edges are all stored: the
deepest cut that it can answer. For a matrix, gene_lengths counts the genes
whose length is known, and sample_columns lists the columns of its sample table.
The row whitened appears only after the steps whiten and
remove-pcs, which change what a correlation means. A joint network has the rows
study.NAME.weight, .samples, .genes and .steps for each of its studies.`,
		Args: requireArgs(1, 1),
	}
	openMatrix := a.addMatrixFlags(command)
	out := a.addOutputFlags(command)
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		var properties propertyTable
		if netfile.HasManifest(args[0]) {
			err = properties.addNetwork(args[0])
		} else {
			var source *matrix.Reader
			if source, err = openMatrix(args[0]); err != nil {
				return err
			}
			defer source.Close()
			err = properties.addMatrix(command.Context(), source, a.limits)
		}
		if err != nil {
			return err
		}
		return out.writeTable(command.Context(), args, properties.table())
	}
	return command
}

// addNetwork adds the properties of the network at path.
func (f *propertyTable) addNetwork(path string) error {
	stored, err := netfile.Open(path)
	if err != nil {
		return err
	}
	defer stored.Close()
	f.add("kind", "network")
	f.add("format_version", stored.Version)
	f.add("origin", stored.Origin)
	f.add("genes", stored.Counts.Genes)
	f.add("left_out", stored.Counts.Excluded)
	f.add("vertices", stored.Counts.Vertices)
	f.add("edges", stored.Counts.Edges)
	for _, name := range slices.Sorted(maps.Keys(stored.Parameters)) {
		f.add(name, stored.Parameters[name])
	}
	f.add("absolute", stored.Scoring.Absolute)
	f.add("score", stored.Scoring.Name)
	f.add("lower_is_better", stored.Scoring.LowerIsBetter)
	if len(stored.Groups) > 0 {
		f.add("best_score", stored.Groups[0].BestScore)
		f.add("worst_score", stored.Groups[len(stored.Groups)-1].WorstScore)
	}
	if stored.CompleteTo != nil {
		f.add("complete_to", *stored.CompleteTo)
	} else {
		f.add("complete_to", "all")
	}
	if stored.Cut.MinValue != nil {
		f.add("min_value", *stored.Cut.MinValue)
	}
	if stored.Input != nil {
		f.add("samples", stored.Input.Samples)
		if stored.Input.Joint == nil {
			f.addSteps(stored.Input.Steps, stored.Input.AutoVersion)
		} else {
			f.addStudies(stored.Input.Joint)
		}
		f.add("input_digest", stored.Input.Digest)
	}
	f.add("size", resource.FormatBytes(stored.Size()))
	return nil
}

func (f *propertyTable) addSteps(steps []string, autoVersion int) {
	f.add("steps", cmp.Or(strings.Join(steps, ","), "none"))
	if autoVersion != 0 {
		f.add("auto_version", autoVersion)
	}
	f.addWhitened(steps)
}

// addStudies adds the properties of a join, and those of each study under its name.
func (f *propertyTable) addStudies(joint *network.Joint) {
	f.add("studies", len(joint.Studies))
	f.add("join", joint.Join)
	if joint.Within != "" {
		f.add("within", joint.Within)
	}
	var allSteps []string
	for _, study := range joint.Studies {
		prefix := "study." + study.Name + "."
		f.add(prefix+"weight", float32(study.Weight))
		f.add(prefix+"samples", study.SampleCount)
		f.add(prefix+"genes", study.GeneCount)
		f.add(prefix+"steps", cmp.Or(strings.Join(study.Steps, ","), "none"))
		if study.AutoVersion != 0 {
			f.add(prefix+"auto_version", study.AutoVersion)
		}
		allSteps = append(allSteps, study.Steps...)
	}
	f.addWhitened(allSteps)
}

func (f *propertyTable) addWhitened(steps []string) {
	if preprocess.Whitened(steps) {
		f.add("whitened", "leading components were shrunk or removed, so value is no ordinary r and has no p-value")
	}
}

// addMatrix scans source, and adds its properties.
func (f *propertyTable) addMatrix(ctx context.Context, source *matrix.Reader, limits resource.Limits) error {
	var arena scratch.Arena
	defer arena.Free()
	missingCount := 0
	minValue := math.Inf(1)
	maxValue := math.Inf(-1)
	addValues := func(_ string, row []float64) error {
		for _, value := range row {
			if math.IsNaN(value) {
				missingCount++
			} else if value < minValue || value > maxValue {
				minValue = min(minValue, value)
				maxValue = max(maxValue, value)
			}
		}
		return nil
	}
	var err error
	nonZeroCount := 0
	if source.IsSparse() {
		err = source.ScanSparse(ctx, func(geneID string, row matrix.SparseRow) error {
			nonZeroCount += len(row.Values)
			return addValues(geneID, row.Values)
		})
		if nonZeroCount < source.Genes()*len(source.Samples) {
			_ = addValues("", []float64{0})
		}
	} else {
		window := scratch.Make[float64](&arena, source.WindowLength(limits.WithDefaults("")))
		err = source.Scan(ctx, window, addValues)
	}
	f.add("kind", "matrix")
	f.add("genes", source.Genes())
	f.add("samples", len(source.Samples))
	f.add("missing_cells", missingCount)
	if minValue <= maxValue {
		f.add("min", minValue)
		f.add("max", maxValue)
	}
	f.addSteps(source.Steps, source.AutoVersion)
	if source.IsSparse() {
		f.add("layout", "sparse")
		f.add("non_zero_values", nonZeroCount)
	}
	if sheet := source.SampleSheet(); sheet != nil {
		f.add("sample_columns", strings.Join(sheet.ColumnNames(), ","))
	}
	if source.Lengths != nil {
		f.add("gene_lengths", len(removeNaNs(source.Lengths)))
	}
	if len(source.Batches) > 0 {
		f.add("batches", strings.Join(slices.Compact(slices.Sorted(slices.Values(source.Batches))), ","))
	}
	if rates := removeNaNs(source.MappingRates); len(rates) > 0 {
		f.add("lowest_mapping_rate", float32(slices.Min(rates)))
	}
	return err
}

// removeNaNs returns the elements of values that are not NaN.
func removeNaNs(values []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(values), math.IsNaN)
}

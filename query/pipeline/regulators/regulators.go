package regulators

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/resource"
)

// Result is the output of Analyze.
type Result struct {
	// GeneIDs lists the genes that the filters retained, in byte order.
	GeneIDs []string
	// Tables holds the tables of the stages that ran, with the summary first.
	Tables []Table
}

// geneRecord holds the results for one retained gene. Its arrays are indexed by condition, except RIF.
type geneRecord struct {
	ID string
	// Means are over the samples of each condition, and Mean is over both.
	Means [2]float64
	Mean  float64
	// Z is the z-score of Means[0] − Means[1] among all the genes.
	Z                      float64
	Target, Regulator, Key bool
	// RIF holds a regulator's two impact factors, as z-scores among the regulators.
	RIF [2]float64
	// PValue and FDR test a regulator's factors against permuted conditions. They are NaN if it is constant in one.
	PValue, FDR float64
	// Degrees are those of a target or key regulator in each network.
	Degrees [2]int32

	matrixIndex int32
	// isConstant reports that the gene does not vary within one of the conditions.
	isConstant bool
}

// analysis is the state of one call of Analyze. Its arrays are indexed by condition.
type analysis struct {
	Options
	matrix        *workmatrix.Matrix
	sampleIndexes [2][]int
	// genes are in the byte order of their IDs.
	genes []geneRecord
	// exclusiveEdgeCounts counts the edges that the other condition's network lacks.
	edgeCounts, exclusiveEdgeCounts [2]int64
	// pairHistograms counts all correlations, and edgeHistograms those that PCIT retains.
	pairHistograms, edgeHistograms [2]histogram
}

// Analyze runs the analysis on the matrix in reader, which it closes. It writes
// the networks a.net, b.net, only_a.net and only_b.net into outputDirectory.
// After an error, some of them may exist.
func Analyze(ctx context.Context, reader *matrix.Reader, outputDirectory string, options Options) (result *Result, err error) {
	defer parallel.Recover(&err)
	a := &analysis{Options: options}
	if err := a.run(ctx, reader, outputDirectory); err != nil {
		return nil, err
	}
	result = &Result{Tables: a.buildTables()}
	for _, gene := range a.genes {
		result.GeneIDs = append(result.GeneIDs, gene.ID)
	}
	return result, nil
}

// run fills in the defaults of the options, and runs the stages up to a.StopAfter.
func (a *analysis) run(ctx context.Context, reader *matrix.Reader, outputDirectory string) error {
	defer reader.Close()
	if err := a.Check(); err != nil {
		return err
	}
	sheet, err := preprocess.Recipe(a.Normalize).ResolveCellSheet(a.Samples, reader, a.Condition)
	if err != nil {
		return err
	}
	a.Samples = sheet
	if a.Samples == nil {
		return errNoConditions
	}
	a.StopAfter = cmp.Or(a.StopAfter, networksStage)
	a.MinRIF = cmp.Or(a.MinRIF, defaultMinRIF)
	a.Permutations = cmp.Or(a.Permutations, defaultPermutations)
	a.Limits = a.WithDefaults(outputDirectory)
	if err := a.partitionSamples(reader.Samples, nil, false); err != nil {
		return err
	}
	if err := a.loadMatrix(ctx, reader); err != nil {
		return err
	}
	defer a.matrix.Close()
	if err := a.scaleLinearValues(ctx); err != nil {
		return err
	}
	if err := a.partitionSamples(a.matrix.Samples, a.matrix.SummedCells, true); err != nil {
		return err
	}
	if err := a.findTargets(ctx); err != nil || a.StopAfter == targetsStage {
		return err
	}
	if err := a.scoreRegulators(ctx); err != nil || a.StopAfter == rifStage {
		return err
	}
	return a.buildNetworks(ctx, outputDirectory)
}

// loadMatrix reads the samples of the two conditions, and applies a.Normalize.
func (a *analysis) loadMatrix(ctx context.Context, reader *matrix.Reader) error {
	recipe := a.buildRecipe(len(a.sampleIndexes[0])+len(a.sampleIndexes[1]) < len(reader.Samples))
	// The matrix stays loaded while the networks are built, so it gets half of the memory.
	options := preprocess.Options{Limits: a.Limits, Listener: a.Listener}
	options.Memory = max(min(a.Memory, 2*resource.ProcessBytes), a.Memory/2)
	normalized, err := preprocess.Run(ctx, reader, preprocess.Recipe(recipe), "", options)
	if memoryError, ok := errors.AsType[*resource.MemoryError](err); ok {
		return &resource.MemoryError{Limit: a.Memory, Required: 2 * memoryError.Required}
	}
	if err == nil {
		a.matrix = normalized.Matrix
	}
	return err
}

// scaleLinearValues applies CeTF's preparation to values that the caller has not scaled.
func (a *analysis) scaleLinearValues(ctx context.Context) error {
	isChosenScale := func(step string) bool { return step != "depth" && preprocess.IsScale(step) }
	if slices.Contains(a.Normalize.Steps, normalize.None) || slices.ContainsFunc(a.matrix.Steps, isChosenScale) {
		return nil
	}
	options := preprocess.Options{Limits: a.Limits, Listener: a.Listener}
	options.Memory = a.Memory / 4
	scale, err := preprocess.DetectScale(ctx, a.matrix, options)
	if err != nil || !scale.IsLinear {
		return err
	}
	kind := "normalised levels"
	steps := []string{"expressed", "log2"}
	if scale.IsCounts {
		kind = "counts"
		steps = slices.Insert(steps, 0, "failed-libraries", "cpm")
	}
	a.Infof("taking the values as %s, for the steps %s ({Normalize none} uses them as they are)", kind, strings.Join(steps, ", "))
	return preprocess.Recipe{Steps: append(steps, normalize.None)}.Apply(ctx, a.matrix, options)
}

// partitionSamples sets a.sampleIndexes from sampleNames, which have been through the filters if isFiltered.
func (a *analysis) partitionSamples(sampleNames []string, summedCells map[string][]string, isFiltered bool) (err error) {
	const minSampleCount = 3 // With two samples, every correlation is ±1.
	a.sampleIndexes, err = preprocess.SplitSamples(a.Samples, a.Condition, a.Contrast, sampleNames, summedCells,
		minSampleCount, isFiltered)
	return err
}

// filterGenes returns the genes that satisfy predicate.
func (a *analysis) filterGenes(predicate func(*geneRecord) bool) (genes []*geneRecord) {
	for i := range a.genes {
		if predicate(&a.genes[i]) {
			genes = append(genes, &a.genes[i])
		}
	}
	return genes
}

func isTarget(g *geneRecord) bool    { return g.Target }
func isRegulator(g *geneRecord) bool { return g.Regulator }
func isKey(g *geneRecord) bool       { return g.Key }

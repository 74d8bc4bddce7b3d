package engine

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/corank/corank/engine/internal/differential"
	"github.com/corank/corank/engine/internal/selection"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/internal/stats"
)

const (
	defaultPermutations = 100
	// minConditionSamples gives Fisher's z, whose variance is 1/(n − 3), two degrees of freedom.
	minConditionSamples = 5
)

// DifferentialOptions configures BuildDifferential.
type DifferentialOptions struct {
	// Measure is Pearson, the default, or Spearman.
	Measure Measure
	// Condition and Contrast split one matrix: they name a column of Normalize.Samples, and its values for A and B.
	Condition string
	Contrast  [2]string
	// Normalize is applied to each condition by itself, as in Options.
	Normalize normalize.Recipe
	// Cut selects the pairs with the largest |z|, with the default of Options. MinValue applies to |r_b − r_a|.
	Cut network.Cut
	// Permutations is the number of permutations of the conditions, drawn from Seed. The default is 100.
	Permutations int
	Seed         uint64
	// Force and Kernel are as in Options.
	Force  bool
	Kernel string

	Limits
	Listener
}

var differentialScoring = network.Scoring{Name: "|z|", Absolute: true}

var errNoConditions = option.Errorf("give a second matrix, or a sample sheet with {Samples} and its column of conditions with {Condition}")

// Check returns an error if the options are invalid for matrixCount matrices.
func (o DifferentialOptions) Check(matrixCount int) error {
	switch {
	case matrixCount != 1 && matrixCount != 2:
		return fmt.Errorf("matrix count must be 1 or 2, got %d", matrixCount)
	case matrixCount == 2 && (o.Condition != "" || o.Contrast != [2]string{}):
		return option.Errorf("{Condition} and {Contrast} split one matrix; two matrices are the conditions themselves")
	case matrixCount == 1 && o.Condition == "":
		return errNoConditions
	case matrixCount == 1 && (slices.Contains(o.Contrast[:], "") || o.Contrast[0] == o.Contrast[1]):
		return option.Errorf("{Contrast} needs two different conditions, such as normal,tumour")
	case o.Normalize.Where[o.Condition] != nil:
		return option.Errorf("{Contrast} chooses among the conditions, so leave their column out of {Where}")
	case o.Permutations < 0:
		return option.Errorf("{Permutations} must be positive, got %d", o.Permutations)
	case !(o.getMinDifference() >= 0 && o.getMinDifference() <= 2):
		return option.Errorf("{MinValue} must be in [0, 2] for the magnitude of a change of correlation, got %v", *o.Cut.MinValue)
	}
	return cmp.Or(
		option.CheckChoice("Measure", cmp.Or(o.Measure, Pearson), Pearson, Spearman),
		netfile.CheckCut(o.Cut, differentialScoring),
		o.newLoadOptions().Check(),
	)
}

func (o DifferentialOptions) getMinDifference() float64 {
	if o.Cut.MinValue == nil {
		return 0
	}
	return *o.Cut.MinValue
}

// newLoadOptions returns the options that load a matrix.
func (o DifferentialOptions) newLoadOptions() Options {
	return Options{
		Rank: Unranked, Cut: network.Cut{Top: "1"},
		Normalize: normalize.Recipe(preprocess.Recipe(o.Normalize).SelectSamples(o.Condition, nil)),
		Limits:    o.Limits, Kernel: o.Kernel, Listener: o.Listener, isRowsOnly: true,
	}.withDefaults()
}

// BuildDifferential writes to outputPath the network of the pairs whose correlation differs most
// between the conditions A and B, by Fisher's z. readers, which it closes, holds a matrix for each
// condition, or one for both. It returns each gene's rewiring score and its FDR, best first.
// docs/differential.md defines the statistics.
func BuildDifferential(
	ctx context.Context, readers []*matrix.Reader, outputPath string, options DifferentialOptions,
) (genes table.Batches, err error) {
	defer parallel.Recover(&err)
	target := disk.Target{Path: outputPath, Force: options.Force}
	for _, reader := range readers {
		defer reader.Close()
		target.Inputs = append(target.Inputs, reader.Path)
	}
	if err := options.Check(len(readers)); err != nil {
		return nil, err
	}
	options.Measure = cmp.Or(options.Measure, Pearson)
	options.Permutations = cmp.Or(options.Permutations, defaultPermutations)
	options.Limits = options.WithDefaults(disk.GetParentDirectory(outputPath))
	staged, err := netfile.Stage(ctx, target)
	if err != nil {
		return nil, err
	}
	defer staged.Discard()

	b := &differentialBuilder{DifferentialOptions: options, progress: progressReporter{report: options.Progress}}
	defer b.close()
	if err := b.loadConditions(ctx, readers); err != nil {
		return nil, err
	}
	if err := b.startAnalysis(ctx); err != nil {
		return nil, err
	}
	return b.writeNetwork(ctx, staged)
}

// differentialBuilder holds the state of BuildDifferential.
type differentialBuilder struct {
	DifferentialOptions
	progress   progressReporter
	conditions [2]condition
	// geneIDs is the union of the conditions' genes, in ascending order. geneIndexes lists those without an exclusion reason.
	geneIDs, exclusionReasons []string
	geneIndexes               []int32

	analysis *differential.Analysis
	// freeBytes is the memory limit less the fixed overhead, and analysisBytes the part that the analysis may use.
	freeBytes, analysisBytes int64
}

func (b *differentialBuilder) closeMatrices() {
	for _, c := range b.conditions {
		if c.matrix != nil {
			c.matrix.Close()
		}
	}
}

func (b *differentialBuilder) close() {
	b.closeMatrices()
	if b.analysis != nil {
		b.analysis.Close()
	}
}

// startAnalysis divides the memory, moves the genes into b.analysis, and closes the matrices.
func (b *differentialBuilder) startAnalysis(ctx context.Context) (err error) {
	config := differential.Config{
		GeneCount: len(b.geneIDs), Permutations: b.Permutations, Seed: b.Seed,
		Threads: b.Threads, TempDir: b.TempDir, Progress: b.progress.advance,
	}
	config.Kernels, _ = kernel.Lookup(b.Kernel) // Check has accepted the name.
	// Both matrices keep their names, and the garbage collector doubles them.
	fixedBytes := resource.ProcessBytes + 800*int64(len(b.geneIDs)) + 4*netfile.SumIDBytes(b.geneIDs)
	var matrixBytes int64
	for i, c := range b.conditions {
		config.SampleNames[i] = c.matrix.Samples
		fixedBytes += 400 * int64(len(c.matrix.Samples))
		matrixBytes += c.matrix.ResidentBytes()
	}
	b.freeBytes = b.Memory - fixedBytes
	b.analysisBytes = max(config.MinBytes(), min(b.freeBytes-matrixBytes, b.freeBytes*3/4))
	config.Memory = b.analysisBytes
	edgeCount := min(b.getMaxEdgeCount(len(b.geneIDs)), countPairs(len(b.geneIDs)))
	writerBytes := netfile.EstimateWriterBytes(b.geneIDs, edgeCount, len(differential.Columns))
	if requiredBytes := max(writerBytes, config.MinBytes()+matrixBytes); requiredBytes > b.freeBytes {
		// More memory may make the matrices resident, but they then take at most two thirds of it.
		return &MemoryError{Limit: b.Memory, Required: max(b.Memory+1<<20, fixedBytes+max(writerBytes, 3*config.MinBytes()))}
	}
	if b.analysis, err = differential.New(ctx, config); err != nil {
		return err
	}
	defer b.closeMatrices()
	return b.storeGenes(ctx)
}

func (b *differentialBuilder) getMaxEdgeCount(geneCount int) int64 {
	return Options{Rank: Unranked, Cut: b.Cut}.getMaxEdgeCount(geneCount)
}

// writeNetwork runs the analysis, commits its network to staged, and returns the table of genes.
func (b *differentialBuilder) writeNetwork(ctx context.Context, staged *disk.Output) (table.Batches, error) {
	request := netfile.WriteRequest{
		Genes: b.geneIDs, ExclusionReasons: b.exclusionReasons, Keep: b.getMaxEdgeCount(len(b.geneIndexes)),
		Threads: b.Threads, Progress: b.progress.forStage("writing"),
	}
	request.Description = b.describeNetwork(request.Keep)
	bytesPerWriter := netfile.EstimateWriterBytes(b.geneIDs, min(request.Keep, countPairs(len(b.geneIDs))), len(request.Extra))
	writerBytes := max(bytesPerWriter, min(int64(b.Threads)*bytesPerWriter, b.freeBytes/2))
	pool := scratch.NewPool(ctx, b.TempDir, b.freeBytes-max(b.analysisBytes, writerBytes), selection.BucketCount(len(b.geneIDs)))
	defer pool.Close()
	request.Edges = netfile.NewCollector(pool, 1, len(request.Extra))
	request.Edges.OmitRanks()
	result, err := b.analysis.Run(ctx, differential.Job{
		Genes: b.geneIndexes, Top: request.Keep, MinDifference: b.getMinDifference(), Pool: pool, Edges: request.Edges,
	})
	if err != nil {
		return nil, err
	}
	b.analysis.Close()
	request.DivideMemory(b.freeBytes)

	fdrs := stats.BenjaminiHochberg(result.PValues)
	request.GeneColumns = []netfile.GeneColumn{
		b.newGeneColumn("rewiring", result.Rewiring), b.newGeneColumn("p_value", result.PValues), b.newGeneColumn("fdr", fdrs),
	}
	manifest, err := netfile.Write(ctx, staged, request)
	if err != nil {
		return nil, err
	}
	b.logSignificance(manifest.Counts.Edges, result.SignificantCount, fdrs)
	return b.buildGeneTable(request.GeneColumns), nil
}

func (b *differentialBuilder) describeNetwork(maxEdgeCount int64) network.Description {
	description := network.Description{
		Origin: netfile.Differential, Scoring: differentialScoring, Cut: b.Cut, Extra: differential.Columns,
		Parameters: map[string]any{"correlation": b.Measure, "permutations": b.Permutations, "seed": b.Seed},
		Labels:     annotation.MergeLabels(b.conditions[0].matrix.Labels, b.conditions[1].matrix.Labels),
	}
	if b.Cut.Top == "" && maxEdgeCount != netfile.KeepAll {
		description.Cut.Top = netfile.NewAmount(maxEdgeCount)
	}
	for i, suffix := range []string{"_a", "_b"} {
		c := b.conditions[i]
		description.Parameters["condition"+suffix] = c.name
		description.Parameters["samples"+suffix] = len(c.matrix.Samples)
		description.Parameters["digest"+suffix] = c.digest
		description.Parameters["steps"+suffix] = append([]string{}, c.matrix.Steps...)
	}
	return description
}

// newGeneColumn returns a column that has values at b.geneIndexes, and NaN elsewhere.
func (b *differentialBuilder) newGeneColumn(name string, values []float64) netfile.GeneColumn {
	column := netfile.GeneColumn{Name: name, Values: slices.Repeat([]float64{math.NaN()}, len(b.geneIDs))}
	for i, gene := range b.geneIndexes {
		column.Values[gene] = values[i]
	}
	return column
}

// buildGeneTable returns the genes that took part, by ascending p-value and then descending rewiring score.
func (b *differentialBuilder) buildGeneTable(columns []netfile.GeneColumn) table.Batches {
	rewiring := columns[0].Values
	pValues := columns[1].Values
	genes := slices.SortedStableFunc(slices.Values(b.geneIndexes), func(x, y int32) int {
		return cmp.Or(cmp.Compare(pValues[x], pValues[y]), cmp.Compare(rewiring[y], rewiring[x]))
	})
	fields := []tabulate.Field[int32]{tabulate.Text("gene", func(gene int32) string { return b.geneIDs[gene] })}
	for _, column := range columns {
		fields = append(fields, tabulate.Number(column.Name, func(gene int32) float64 { return column.Values[gene] }))
	}
	return table.Of(tabulate.BatchOf(genes, fields...)...)
}

func (b *differentialBuilder) logSignificance(edgeCount, significantPairCount int64, geneFDRs []float64) {
	significantGeneCount := 0
	for _, fdr := range geneFDRs {
		if stats.IsSignificant(fdr, stats.DefaultFDR) {
			significantGeneCount++
		}
	}
	b.Infof("%d of the %d stored pairs and %d of the %d genes have FDR < %v, in %d permutations of the conditions",
		min(significantPairCount, edgeCount), edgeCount, significantGeneCount, len(geneFDRs), stats.DefaultFDR, b.Permutations)
	switch {
	case significantPairCount == 0:
		b.Warnf("no pair changes more than by chance; the network holds only the most extreme pairs")
	case significantPairCount > edgeCount:
		b.Infof("further pairs are significant; raise {Top} to store them")
	}
}

package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"

	"github.com/corank/corank/engine/internal/correlation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/option"
)

// loadMatrix reads and closes reader, sets b.plan, and returns the normalised matrix, which the caller must close.
// It is sparse if the input is, and both the steps and the measure allow that.
func (b *builder) loadMatrix(ctx context.Context, reader *matrix.Reader, outputDirectory string) (*workmatrix.Matrix, error) {
	b.progress.advance("reading", 0)
	m, err := workmatrix.LoadSparse(ctx, reader, getMaxResidentBytes(b.Memory), b.TempDir)
	if err != nil {
		return nil, err
	}
	reader.Close()
	b.outputDirectory = outputDirectory
	wasSparse := m.IsSparse()
	err = b.planForMatrix(ctx, m, outputDirectory)
	if err == nil {
		err = b.normalizeMatrix(ctx, m)
	}
	if err == nil && wasSparse {
		err = b.replan(ctx, m, !b.acceptsSparse())
	}
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// planForMatrix sets b.inputSummary and b.plan.
func (b *builder) planForMatrix(ctx context.Context, m *workmatrix.Matrix, outputDirectory string) (err error) {
	// Each worker of workmatrix.Summarize holds a row, so a preliminary plan must limit their number.
	shape := measureShape(m)
	preliminary, _ := b.allocateMemory(shape, b.Memory)
	b.inputSummary, err = workmatrix.Summarize(ctx, m, preliminary.Threads)
	if err != nil {
		return err
	}
	shape.hasMissing = b.inputSummary.MissingCount > 0 && b.getMeasure().AcceptsMissing
	b.plan, err = b.planBuild(shape, outputDirectory)
	return err
}

// normalizeMatrix applies b.Normalize to m, and checks that the measure accepts the result.
func (b *builder) normalizeMatrix(ctx context.Context, m *workmatrix.Matrix) error {
	// The plan includes neither the reader's buffers nor the normaliser's.
	if b.plan.Memory > b.Memory*3/4 {
		debug.FreeOSMemory()
		defer debug.FreeOSMemory()
	}
	recipe := b.Normalize
	detection, err := b.measureUnevenDetection(ctx, m)
	if err != nil {
		return err
	}
	options := preprocess.Options{Limits: b.getPreparationLimits(m), Listener: b.Listener}
	options.PreservesTies = b.servesAnyMeasure || !b.getMeasure().isLinear
	if err := preprocess.Recipe(recipe).Apply(ctx, m, options); err != nil {
		return err
	}
	b.confoundingDepths, err = b.findConfoundingDepths(ctx, m, detection)
	if err := cmp.Or(err, b.checkResiduals(m)); err != nil {
		return err
	}
	// Lengths, batches and gene lists affect the result, but the input's digest does not cover them.
	usesMetadata := len(recipe.Steps) > 0 &&
		(recipe.Lengths != nil || preprocess.Recipe(recipe).UsesSampleColumns() || recipe.Listed != nil ||
			m.Lengths != nil || m.Batches != nil)
	// The steps may have removed the missing values that the measure would reject.
	mustRecount := b.inputSummary.MissingCount > 0 && !b.getMeasure().AcceptsMissing
	if usesMetadata || mustRecount {
		summary, err := workmatrix.Summarize(ctx, m, b.plan.Threads)
		if err != nil {
			return err
		}
		if usesMetadata {
			b.normalizedDigest = summary.Digest
		}
		if mustRecount || b.inputSummary.MissingCount == 0 {
			b.inputSummary.MissingCount = summary.MissingCount
		}
	}
	return b.CheckMatrix(m.Name, len(m.Samples), b.inputSummary.MissingCount)
}

// getPreparationLimits returns the resources that a pass over m may use before the source exists.
func (b *builder) getPreparationLimits(m *workmatrix.Matrix) Limits {
	return Limits{Threads: b.plan.Threads, Memory: b.plan.freeBytes - m.ResidentBytes(), TempDir: b.TempDir}
}

func (b *builder) newSourceConfig(sampleCount int) correlation.Config {
	kernels, _ := kernel.Lookup(b.Kernel) // Options.Check has accepted the name.
	return correlation.Config{
		Absolute:       b.Absolute,
		Sweeps:         b.usesScreen(),
		ReplacesRows:   b.usesScreen() && !b.PValues && b.probeMap == nil,
		CachesProducts: b.plan.productCacheBytes > 0,
		Missing:        b.inputSummary.MissingCount > 0,
		MinOverlap:     b.getMinOverlap(sampleCount),
		Kernels:        kernels,
		Workers:        b.plan.Threads,
		Memory:         b.plan.sourceBytes,
		TempDir:        b.TempDir,
		Progress:       b.progress.forStage("preparing"),
	}
}

// prepareSource converts the rows of m to the measure's vectors, excludes the genes that
// have none, and estimates the measure's parameters. The caller must close the result.
func (b *builder) prepareSource(ctx context.Context, m *workmatrix.Matrix) (*correlation.Source, error) {
	config := b.newSourceConfig(len(m.Samples))
	if config.MinOverlap > len(m.Samples) {
		return nil, option.Errorf("%s: {MinOverlap} exceeds its %d samples", m.Name, len(m.Samples))
	}
	if config.Missing {
		b.Infof("%d values are missing, so each pair uses the samples that both genes have, and needs %d of them ({MinOverlap})",
			b.inputSummary.MissingCount, config.MinOverlap)
	}
	previousReasons := slices.Clone(m.ExclusionReasons)
	measure := b.getMeasure()
	if measure.prepareVectors != nil {
		input := vectorInput{Options: b.Options, matrix: m, advanceProgress: b.progress.advance}
		input.Limits = b.getPreparationLimits(m)
		vectors, estimated, err := measure.prepareVectors(ctx, input)
		if err != nil {
			return nil, err
		}
		config.Vectors = vectors
		b.applyEstimates(estimated)
	}
	source, err := b.prepareCorrelations(ctx, m, config)
	if err != nil {
		return nil, err
	}
	b.logExclusions(previousReasons, m.ExclusionReasons)
	if len(source.GeneIndexes) < 2 {
		source.Close()
		return nil, fmt.Errorf("%s: correlation needs two genes that vary across the samples, but %d of %d do",
			m.Name, len(source.GeneIndexes), len(m.Genes))
	}
	b.matrix = m
	b.geneIndexes = source.GeneIndexes
	if config.Lengths != nil {
		b.valueBound = source.Bound()
	}
	if measure.estimateParameters != nil {
		estimated, err := measure.estimateParameters(ctx, b.newTileInput(source))
		if err != nil {
			source.Close()
			return nil, err
		}
		b.applyEstimates(estimated)
		b.progress.restart()
	}
	return source, nil
}

func (b *builder) applyEstimates(estimated estimates) {
	b.softThresholds = estimated.softThresholds
	for key, value := range estimated.parameters {
		b.derivedParameters[key] = value
		if parameter := findParameter(key); parameter != nil {
			parameter.restore(&b.Options, value)
		}
	}
}

// logExclusions logs, for each reason, the number of rows whose exclusion reason differs from previousReasons.
func (b *builder) logExclusions(previousReasons, reasons []string) {
	countsByReason := map[string]int{}
	for gene, reason := range reasons {
		if reason != previousReasons[gene] {
			countsByReason[reason]++
		}
	}
	rowKind := "genes"
	if b.probeMap != nil {
		rowKind = "probes"
	}
	for _, reason := range slices.Sorted(maps.Keys(countsByReason)) {
		b.Infof("left out %d of %d %s: %s", countsByReason[reason], len(reasons), rowKind, reason)
	}
}

package engine

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/corank/corank/engine/internal/correlation"
	"github.com/corank/corank/engine/internal/probes"
	"github.com/corank/corank/engine/internal/selection"
	"github.com/corank/corank/engine/internal/stage"
	"github.com/corank/corank/engine/internal/symmetric"
	"github.com/corank/corank/engine/internal/topk"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

// Build builds the network of the matrix file at inputPath in the directory outputPath.
// A failure leaves outputPath as it was, and no scratch files. A long build leaves
// a checkpoint in outputPath + ".checkpoint", from which the same build resumes.
func Build(ctx context.Context, inputPath, outputPath string, options Options) (*network.Manifest, error) {
	reader, err := matrix.Open(ctx, inputPath, options.Limits)
	if err != nil {
		return nil, err
	}
	return BuildFrom(ctx, reader, outputPath, options)
}

// BuildFrom is Build for the matrix of reader, which it closes.
func BuildFrom(ctx context.Context, reader *matrix.Reader, outputPath string, options Options) (*network.Manifest, error) {
	return buildNetwork(ctx, reader, outputPath, options, nil)
}

// builder holds the state of one build. The steps of a build are loadMatrix, prepareSource,
// selectEdges and netfile.Write. Each depends on the one before only through its arguments and the fields here.
type builder struct {
	Options
	progress  progressReporter
	startTime time.Time
	// servesAnyMeasure is set if the normalised matrix is for other measures than Options.Measure too.
	servesAnyMeasure bool

	// These fields are set by loadMatrix.
	plan            Plan
	outputDirectory string
	inputSummary    workmatrix.Summary
	// normalizedDigest is the digest of the values after normalisation, if that depends on other files.
	normalizedDigest string
	// confoundingDepths holds the depth of each sample, if p-values must be adjusted for it.
	confoundingDepths []float64

	// These fields are set by prepareSource.
	matrix *workmatrix.Matrix
	// geneIndexes lists the genes that are not excluded, in ascending order.
	geneIndexes []int32
	// valueBound is a power of two that no value's magnitude exceeds.
	valueBound float64
	// softThresholds is set if the power was chosen from the data.
	softThresholds []Threshold
	// derivedParameters holds the manifest parameters that correspond to no option.
	derivedParameters map[string]any

	probeMap *probes.Map
	pool     *scratch.Pool
	// openWorkDirectory is nil if the job stores no chunks.
	openWorkDirectory workDirectoryOpener
	checkpointer      *stage.Checkpointer
	// storedMatrixCount and cleanups track what releaseTiles frees.
	storedMatrixCount int
	cleanups          []func()
}

func newBuilder(options Options) *builder {
	return &builder{
		Options:           options,
		progress:          progressReporter{report: options.Progress},
		startTime:         time.Now(),
		valueBound:        options.getMeasure().valueBound,
		derivedParameters: map[string]any{},
	}
}

// buildNetwork implements BuildFrom, and Merge if shards is not nil.
func buildNetwork(
	ctx context.Context, reader *matrix.Reader, outputPath string, options Options, shards *checkpoint.Directory,
) (manifest *network.Manifest, err error) {
	defer parallel.Recover(&err)
	defer reader.Close()
	options, err = options.resolve(reader, disk.GetParentDirectory(outputPath))
	if err != nil {
		return nil, err
	}
	staged, err := netfile.Stage(ctx, options.newTarget(reader, outputPath))
	if err != nil {
		return nil, err
	}
	defer staged.Discard()

	b := newBuilder(options)
	checkpointPath := getCheckpointPath(outputPath)
	b.openWorkDirectory = b.newCheckpointOpener(checkpointPath)
	if shards != nil {
		if err := shards.CheckComplete(ctx, shards.StageCount, b.Threads); err != nil {
			return nil, err
		}
		b.openWorkDirectory = b.newMergeOpener(shards, reader.Name())
	}
	defer func() {
		if manifest != nil && err == nil {
			b.removeCheckpoint(checkpointPath)
		}
	}()
	m, err := b.loadMatrix(ctx, reader, disk.GetParentDirectory(outputPath))
	if err != nil {
		return nil, err
	}
	defer m.Close()
	b.pool = scratch.NewPool(ctx, b.TempDir, b.plan.poolBytes, selection.BucketCount(len(m.Genes)))
	defer b.pool.Close()
	existing := b.readReusableManifest(outputPath)
	request, err := b.computeEdges(ctx, m, existing)
	if err != nil {
		return nil, err
	}
	if request.Edges == nil {
		b.Infof("%s is built already", outputPath)
		return existing, nil
	}
	m.Close()
	request.Threads = b.Threads
	request.Progress = b.progress.forStage("writing")
	request.DivideMemory(b.plan.freeBytes)
	return netfile.Write(ctx, staged, request)
}

// computeEdges returns the unsorted edges of the normalised matrix m, with their
// description. request.Edges is nil if existing describes the same network.
func (b *builder) computeEdges(
	ctx context.Context,
	m *workmatrix.Matrix,
	existing *network.Manifest,
) (request netfile.WriteRequest, err error) {
	if err := cmp.Or(b.mapProbes(m), b.checkTestable(m)); err != nil {
		return request, err
	}
	source, err := b.prepareSource(ctx, m)
	if err != nil {
		return request, err
	}
	defer source.Close()
	defer b.releaseTiles()
	request = netfile.WriteRequest{Genes: m.Genes, ExclusionReasons: m.ExclusionReasons}
	if b.probeMap != nil {
		request.Genes, request.ExclusionReasons, b.geneIndexes = b.probeMap.Collapse(source, m.ExclusionReasons)
		if len(b.geneIndexes) < 2 {
			return request, fmt.Errorf("%s: correlation needs two genes, but the probes that vary belong to one", m.Name)
		}
	}
	request.Keep = b.getMaxEdgeCount(len(b.geneIndexes))
	request.Description = b.describeNetwork(m, request.Keep)
	if existing != nil && isSameNetwork(request.Description, existing.Description) &&
		existing.LabelsDigest == netfile.ComputeLabelsDigest(request.Labels, request.Genes) {
		return request, nil
	}
	b.logEstimate(len(source.GeneIndexes), b.plan.equivalentSampleCount)
	if b.openWorkDirectory != nil {
		b.checkpointer = b.newCheckpointer(len(source.GeneIndexes), b.plan.equivalentSampleCount)
		if err := b.openWorkDirectory(ctx, newCheckpointJob(request.Description), source); err != nil {
			return request, err
		}
	}
	request.Edges = netfile.NewCollector(b.pool, b.plan.Threads, len(request.Extra))
	var sink selection.Sink = request.Edges
	if b.PValues && !b.checkpointer.IsShard() {
		sink, err = b.addPValues(ctx, source, sink)
		if err != nil {
			return request, err
		}
	}
	request.CompleteTo, err = b.selectEdges(ctx, source, b.newSelectionJob(len(request.Genes)), sink)
	return request, err
}

// newSelectionJob returns the job that selects the edges of b.Cut. totalGeneCount includes excluded genes.
func (b *builder) newSelectionJob(totalGeneCount int) selection.Job {
	return selection.Job{
		GeneIndexes:  b.geneIndexes,
		Universe:     totalGeneCount,
		Bound:        b.valueBound,
		Scoring:      b.getScoring(),
		TiesMin:      b.Ties == TiesMin,
		MaxRank:      b.Cut.MaxRank,
		MinValue:     b.Cut.MinValue,
		Top:          b.getMaxEdgeCount(len(b.geneIndexes)),
		Workers:      b.plan.Threads,
		Pool:         b.pool,
		Checkpointer: b.getCheckpointer(edgesStage),
		Progress:     b.progress.advance,
	}
}

// selectEdges passes the edges of job's cut to sink, by the cheapest algorithm that the measure
// allows. completeTo is the worst score whose edges are all included, or nil if every pair is.
func (b *builder) selectEdges(
	ctx context.Context, source *correlation.Source, job selection.Job, sink selection.Sink,
) (completeTo *float32, err error) {
	if b.usesScreen() {
		job.Source = source.ForSelection()
		if b.probeMap != nil {
			job.Source = b.probeMap
		}
		return selection.Run(ctx, job, sink)
	}
	if openScreen := b.getMeasure().openScreen; openScreen != nil && b.Rank == Unranked {
		screen, err := openScreen(ctx, b.newTileInput(source))
		if err != nil {
			return nil, err
		}
		return topk.RunScreened(ctx, job, cutoffScreen{screen, b.Cutoffs}, sink)
	}
	tiles, err := b.openTiles(ctx, source)
	if err != nil {
		return nil, err
	}
	if b.storesValues() {
		values, err := b.storeMatrix(ctx, valuesStage, tiles)
		if err != nil {
			return nil, err
		}
		job.Source = symmetric.NewSource(values, source.GeneIndexes, b.Absolute)
		tiles = values.Tiles
	}
	switch b.Rank {
	case Unranked:
		return topk.Run(ctx, job, b.Cutoffs.filterTiles(tiles), nil, sink)
	case CLR:
		background, err := topk.NewBackground(ctx, job, tiles, b.getVectors(source), b.getMeasure().IsInformation)
		if err != nil {
			return nil, err
		}
		b.progress.restart()
		return topk.Run(ctx, job, tiles, background, sink)
	}
	return selection.Run(ctx, job, sink)
}

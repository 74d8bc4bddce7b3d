package netfile

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/arrowfile"
	"github.com/corank/corank/internal/format/parquetfile"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
	"github.com/parquet-go/parquet-go/format"
)

// GroupEdges is the size of a full row group. Each repeats a dictionary of
// gene IDs, so smaller ones would waste space.
const GroupEdges = 512 << 10

// Stage checks and locks target for a network, before it is computed.
func Stage(ctx context.Context, target disk.Target) (*disk.Output, error) {
	target.CheckOwnership = checkOwnership
	return disk.Stage(ctx, target)
}

// CheckTarget returns the error that Stage would give, and changes nothing.
func CheckTarget(target disk.Target) error {
	target.CheckOwnership = checkOwnership
	return target.Check()
}

// Differential is the origin of a network of changes in correlation.
const Differential = "differential"

// GeneColumn is a number for each gene. NaN is null.
type GeneColumn struct {
	Name   string
	Values []float64
}

// WriteRequest is everything that Write needs.
type WriteRequest struct {
	network.Description
	// Genes are the IDs in ascending byte order. Edges refer to them by index.
	Genes []string
	// ExclusionReasons gives, for each gene, why it can have no edges, or "". It may be nil.
	ExclusionReasons []string
	// GeneColumns are added to the table of genes.
	GeneColumns []GeneColumn
	Edges       *Collector
	// Keep is the maximum number of edges to store, best first.
	Keep int64
	// Threads is the maximum number of workers, and Memory their limit in bytes, excluding the collector's pool.
	Threads int
	Memory  int64
	// Progress, if set, receives the fraction of the edges in each row group, once that is written.
	Progress func(fraction float64)
}

// KeepAll is the WriteRequest.Keep that retains every edge.
const KeepAll = math.MaxInt64

// Write sorts the edges of request, writes the network into output, and commits it. The bytes
// depend on neither the thread count nor the order of the edges.
func Write(ctx context.Context, output *disk.Output, request WriteRequest) (m *network.Manifest, err error) {
	defer parallel.Recover(&err)
	if err := checkExtraColumns(request.Extra); err != nil {
		return nil, err
	}
	m = &network.Manifest{
		Format: formatName, Version: FormatVersion, Description: request.Description, Files: map[string][]parquetfile.Span{},
	}
	collected := request.Edges.Len()
	m.Counts = network.Counts{Genes: len(request.Genes), Edges: min(request.Keep, collected)}
	m.LabelsDigest = ComputeLabelsDigest(request.Labels, request.Genes)
	m.Groups = planGroups(m.Counts.Edges)
	w := &networkWriter{WriteRequest: request, manifest: m, directory: output.Path(), degrees: make([]int32, len(request.Genes))}
	defer w.close()
	workerCount := max(1, min(request.Threads, int(request.Memory/EstimateWriterBytes(request.Genes, collected, len(request.Extra)))))
	if w.bins, err = request.Edges.partitionEdges(ctx, request.Scoring, workerCount); err != nil {
		return nil, err
	}
	defer w.bins.records.DropAll()
	if (request.Origin == Built || request.Origin == Differential) && m.Counts.Edges < collected {
		if m.CompleteTo, err = w.findLastCompleteScore(m.Counts.Edges); err != nil {
			return nil, err
		}
	}
	for _, step := range []func(context.Context) error{
		w.createFiles, func(ctx context.Context) error { return w.writeGroups(ctx, workerCount) }, w.writeGenes, w.finishFiles,
	} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return m, output.Commit()
}

func checkExtraColumns(names []string) error {
	// DuckDB would overwrite tier and network with the values in the directory names.
	reservedNames := append([]string{"", "tier", "network"}, edgeColumns...)
	for _, name := range names {
		if slices.Contains(reservedNames, strings.ToLower(name)) {
			return fmt.Errorf("the column name %q is reserved or repeated", name)
		}
		reservedNames = append(reservedNames, strings.ToLower(name))
	}
	return nil
}

// planGroups returns the row groups of a network with the given number of edges, without their
// scores and index offsets.
func planGroups(edges int64) []network.RowGroup {
	groups := []network.RowGroup{}
	start := int64(0)
	for _, percent := range tierPercents {
		for end := edges * int64(percent) / 100; start < end; {
			// A tier's groups have equal sizes, so that none is very small.
			count := (end - start + GroupEdges - 1) / GroupEdges
			size := (end - start + count - 1) / count
			groups = append(groups, network.RowGroup{Tier: percent, Start: start, Edges: int(size)})
			start = start + size
		}
	}
	return groups
}

type networkWriter struct {
	WriteRequest
	manifest  *network.Manifest
	directory string
	bins      *edgeBins
	arena     scratch.Arena
	degrees   []int32

	files []*disk.File
	tiers map[int]*parquetfile.Writer
	index *arrowfile.Writer
}

func (w *networkWriter) close() {
	w.arena.Free()
	for _, file := range w.files {
		file.Close()
	}
}

// findLastCompleteScore returns the worst representable score that is better than that of the edge
// at position.
func (w *networkWriter) findLastCompleteScore(position int64) (*float32, error) {
	defer w.arena.Free()
	var block network.Block
	ResizeBlock(&block, 1)
	if err := w.bins.newSorter(&w.arena).fillBlock(&block, position); err != nil {
		return nil, err
	}
	switch score := block.Score[0]; {
	case w.Scoring.Name == network.HRR:
		return new(score - 1), nil
	case w.Scoring.LowerIsBetter:
		return new(math.Nextafter32(score, -math.MaxFloat32)), nil
	default:
		return new(math.Nextafter32(score, math.MaxFloat32)), nil
	}
}

func (w *networkWriter) createFile(ctx context.Context, name string) (*disk.File, error) {
	path := filepath.Join(w.directory, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	file, err := disk.Create(ctx, path)
	if err == nil {
		w.files = append(w.files, file)
	}
	return file, err
}

func (w *networkWriter) createFiles(ctx context.Context) error {
	var fields []parquetfile.Field
	for i, kind := range []format.Type{format.ByteArray, format.ByteArray, format.Float, format.Int32, format.Int32, format.Float} {
		fields = append(fields, parquetfile.Field{Name: edgeColumns[i], Type: kind})
	}
	for _, name := range w.Extra {
		fields = append(fields, parquetfile.Field{Name: name, Type: format.Float})
	}
	w.tiers = map[int]*parquetfile.Writer{}
	for _, percent := range tierPercents {
		file, err := w.createFile(ctx, formatTierPath(percent))
		if err != nil {
			return err
		}
		if w.tiers[percent], err = parquetfile.NewWriter(file, fields); err != nil {
			return err
		}
	}
	file, err := w.createFile(ctx, indexFile)
	if err == nil {
		w.index, err = arrowfile.NewWriter(file, indexSchema)
	}
	return err
}

// groupEncoder holds one worker's buffers for a row group.
type groupEncoder struct {
	sorter  *binSorter
	block   network.Block
	parquet *parquetfile.Group
	index   *indexBatch
}

func (w *networkWriter) newEncoder(rows int) *groupEncoder {
	ints := func() []int32 { return scratch.Make[int32](&w.arena, rows) }
	floats := func() []float32 { return scratch.Make[float32](&w.arena, rows) }
	e := &groupEncoder{
		sorter:  w.bins.newSorter(&w.arena),
		block:   network.Block{A: ints(), B: ints(), RankAB: ints(), RankBA: ints(), Value: floats(), Score: floats()},
		parquet: parquetfile.NewGroup(scratch.Make[byte](&w.arena, int(estimateEncodedBytes(w.Genes, rows, len(w.Extra))))),
		index:   newIndexBatch(&w.arena, newEntryLayout(w.Scoring, len(w.Genes)), len(w.Genes), rows),
	}
	for range w.Extra {
		e.block.Extra = append(e.block.Extra, floats())
	}
	return e
}

func (w *networkWriter) writeGroups(ctx context.Context, workerCount int) error {
	defer w.arena.Free()
	groups := w.manifest.Groups
	encoders := make([]*groupEncoder, workerCount)
	largest := 0
	for _, group := range groups {
		largest = max(largest, group.Edges)
	}
	encode := func(worker, i int) error {
		if encoders[worker] == nil {
			encoders[worker] = w.newEncoder(largest)
		}
		return w.encodeGroup(encoders[worker], &groups[i])
	}
	writeEdges := func(worker, i int) error { return w.tiers[groups[i].Tier].Write(encoders[worker].parquet) }
	writeIndex := func(worker, i int) error {
		e := encoders[worker]
		group := &groups[i]
		if err := w.index.Write(e.index.toRecord()); err != nil {
			return err
		}
		group.IndexOffset = w.index.Offset() - e.index.computeBodyBytes()
		for gene, degree := range e.index.degrees {
			w.degrees[gene] += degree
		}
		if w.Progress != nil {
			w.Progress(float64(group.Edges) / float64(w.manifest.Counts.Edges))
		}
		return nil
	}
	// The edges and the index are separate files, so one group's index is written with the next one's edges.
	return parallel.Ordered(ctx, workerCount, len(groups), encode, writeEdges, writeIndex)
}

func (w *networkWriter) encodeGroup(e *groupEncoder, group *network.RowGroup) error {
	block := &e.block
	ResizeBlock(block, group.Edges)
	if err := e.sorter.fillBlock(block, group.Start); err != nil {
		return err
	}
	group.BestScore = block.Score[0]
	group.WorstScore = block.Score[group.Edges-1]
	e.parquet.Reset(group.Edges)
	e.parquet.AddCoded(block.A, w.Genes)
	e.parquet.AddCoded(block.B, w.Genes)
	e.parquet.AddNumbers(block.Value)
	for _, ranks := range [][]int32{block.RankAB, block.RankBA} {
		if w.Scoring.IsRanked() {
			e.parquet.AddSmallInts(ranks, len(w.Genes))
		} else {
			e.parquet.AddNulls(format.Int32)
		}
	}
	e.parquet.AddSorted(block.Score)
	e.index.indexBlock(block)
	for _, column := range block.Extra {
		if w.Origin == Built {
			e.parquet.AddNumbers(column)
		} else {
			e.parquet.AddCounts(column, block.RankAB) // The ranks are no longer needed.
		}
	}
	return nil
}

func (w *networkWriter) writeGenes(ctx context.Context) error {
	counts := &w.manifest.Counts
	if w.ExclusionReasons == nil {
		w.ExclusionReasons = make([]string, len(w.Genes))
	}
	for gene, degree := range w.degrees {
		if degree > 0 {
			counts.Vertices++
		}
		if w.ExclusionReasons[gene] != "" {
			counts.Excluded++
			w.degrees[gene] = parquetfile.MissingInt32
		}
	}
	file, err := w.createFile(ctx, genesFile)
	if err != nil {
		return err
	}
	fields := []parquetfile.Field{
		{Name: "gene", Type: format.ByteArray}, {Name: "degree", Type: format.Int32}, {Name: "left_out", Type: format.ByteArray},
	}
	labelColumns := w.buildLabelColumns()
	for i := range labelColumns {
		fields = append(fields, parquetfile.Field{Name: labelColumnNames[i], Type: format.ByteArray})
	}
	for _, column := range w.GeneColumns {
		fields = append(fields, parquetfile.Field{Name: column.Name, Type: format.Double})
	}
	genes, err := parquetfile.NewWriter(file, fields)
	if err != nil {
		return err
	}
	group := parquetfile.NewGroup(scratch.Make[byte](&w.arena, int(estimateEncodedBytes(w.Genes, 0, 0))+9*len(w.Genes)*len(w.GeneColumns)))
	group.Reset(len(w.Genes))
	group.AddTexts(w.Genes)
	group.AddNumbers(w.degrees)
	group.AddTexts(w.ExclusionReasons)
	for _, texts := range labelColumns {
		group.AddTexts(texts)
	}
	for _, column := range w.GeneColumns {
		group.AddNumbers(column.Values)
	}
	if err := genes.Write(group); err != nil {
		return err
	}
	w.manifest.Files[genesFile], err = genes.Finish()
	return err
}

func (w *networkWriter) finishFiles(ctx context.Context) (err error) {
	for percent, tier := range w.tiers {
		if w.manifest.Files[formatTierPath(percent)], err = tier.Finish(); err != nil {
			return err
		}
	}
	if err := w.index.Close(); err != nil {
		return err
	}
	w.manifest.IndexBytes = w.index.Offset()
	text, err := marshalManifest(w.manifest)
	if err != nil {
		return err
	}
	file, err := w.createFile(ctx, manifestFile)
	if err != nil {
		return err
	}
	if _, err := file.Write(text); err != nil {
		return err
	}
	// Syncs that wait together share the file system's journal commit.
	return parallel.For(ctx, len(w.files), len(w.files), func(_, i int) error { return w.files[i].Finish() })
}

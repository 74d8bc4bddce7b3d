package transfer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/corank/corank/format/graphfile"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/genelabel"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneid"
)

// ImportOptions configures Import.
type ImportOptions struct {
	resource.Limits
	event.Listener
	graphfile.Columns
	// LowerIsBetter is the direction of the score. If it is nil, higher is
	// better, and a score whose name or values suggest otherwise is an error.
	LowerIsBetter *bool
	// MergeDirections retains the best score of a pair that has several rows,
	// as in a directed list. Without it, rows that disagree are an error.
	MergeDirections bool
	// Measured is the path of a list of all the genes that could have had an edge. It is optional.
	Measured string
	// Labels is the path of an optional file for genelabel.Load, whose symbols the network stores.
	Labels string
}

// Import stores the edge list, SIF file or adjacency matrix at path as the
// network target. Each unordered pair gives one edge, and self-loops are dropped.
func Import(ctx context.Context, path string, target disk.Target, options ImportOptions) (_ *network.Manifest, err error) {
	defer parallel.Recover(&err)
	target.Inputs = append(slices.Clip(target.Inputs), path, options.Measured)
	pending, err := netfile.NewWriter(ctx, target, options.Limits, 0)
	if err != nil {
		return nil, err
	}
	defer pending.Discard()

	importer := &edgeImporter{ImportOptions: options, pending: pending, geneIndexes: map[string]int32{}}
	if options.Measured != "" {
		if err := importer.readMeasuredGenes(ctx); err != nil {
			return nil, err
		}
	}
	if err := importer.partitionRows(ctx, path); err != nil {
		return nil, err
	}
	scoring, err := importer.selectScoring()
	if err != nil {
		return nil, err
	}
	sortedIDs, err := importer.mergeRows(ctx, scoring.LowerIsBetter)
	if err != nil {
		return nil, err
	}
	description := network.Description{
		Origin:     "import",
		Scoring:    scoring,
		Parameters: map[string]any{"self_loops": importer.selfLoopCount, "repeats": importer.repeatCount},
	}
	if options.Labels != "" {
		labels, err := genelabel.Load(ctx, options.Labels, sortedIDs, path)
		if err != nil {
			return nil, err
		}
		description.Labels = labels.ByID
	}
	manifest, err := pending.Finish(ctx, description, sortedIDs, nil)
	if err != nil {
		return nil, err
	}
	importer.logSummary(target.Path, manifest)
	return manifest, nil
}

// edgeImporter holds the state of one call of Import.
type edgeImporter struct {
	ImportOptions
	pending *netfile.Writer
	file    *graphfile.EdgeFile

	// geneIDs is in order of first occurrence, or is the sorted list of measured genes.
	geneIDs     []string
	geneIndexes map[string]int32
	// measuredGenes is nil if any gene may occur.
	measuredGenes *geneid.Resolver
	measuredName  string
	// buckets holds the rows. All the rows of one pair are in one bucket.
	buckets *scratch.Buckets[edgeRow]

	selfLoopCount int64
	repeatCount   int64
}

func (im *edgeImporter) readMeasuredGenes(ctx context.Context) error {
	measured, err := query.ReadGenes(ctx, im.Measured)
	if err != nil {
		return err
	}
	im.geneIDs = slices.Sorted(slices.Values(measured.IDs()))
	for gene, id := range im.geneIDs {
		im.geneIndexes[id] = int32(gene)
	}
	im.measuredGenes = geneid.New(im.geneIDs, measured.Name)
	im.measuredName = measured.Name
	return nil
}

// internGene returns the index of id in im.geneIDs. It adds a new ID, unless the measured genes were provided.
func (im *edgeImporter) internGene(id []byte) (int32, error) {
	if gene, found := im.geneIndexes[string(id)]; found {
		return gene, nil
	}
	if im.measuredGenes == nil {
		gene := int32(len(im.geneIDs))
		im.geneIDs = append(im.geneIDs, string(id))
		im.geneIndexes[im.geneIDs[gene]] = gene
		return gene, nil
	}
	variant, err := im.measuredGenes.Resolve(string(id))
	if err != nil {
		return 0, err
	}
	// The IDs become the network's, so a variant could merge two genes.
	return 0, fmt.Errorf("%s %w %q; did you mean %q?", im.measuredName, geneid.ErrUnknown, id, im.geneIDs[variant])
}

// partitionRows reads the file at path into im.buckets.
func (im *edgeImporter) partitionRows(ctx context.Context, path string) (err error) {
	const bucketBits = 10
	im.buckets = scratch.NewBuckets[edgeRow](im.pending.Pool, 1<<bucketBits)
	var arena scratch.Arena
	defer arena.Free()
	spreader := scratch.NewBucketWriter(&arena, im.buckets, 1)
	im.file, err = graphfile.ReadEdges(ctx, path, im.Columns, func(edge *graphfile.Edge) error {
		source, err := im.internGene(edge.Source)
		if err != nil || edge.Target == nil {
			return err
		}
		target, err := im.internGene(edge.Target)
		if err != nil {
			return err
		}
		if source == target {
			im.selfLoopCount++
			return nil
		}
		row := edgeRow{
			a: min(source, target), b: max(source, target),
			value: edge.Value, score: edge.Score, line: int64(edge.Line),
		}
		spreader.AddRecord(int(row.hashPair()>>(64-bucketBits)), []edgeRow{row})
		return spreader.Err()
	})
	if err == nil && len(im.geneIDs) == 0 {
		return fmt.Errorf("%s: has no edges", im.file.Name)
	}
	return cmp.Or(err, spreader.Flush())
}

func (im *edgeImporter) selectScoring() (network.Scoring, error) {
	if im.LowerIsBetter == nil && im.file.SuggestsLowerIsBetter {
		return network.Scoring{}, option.Errorf(
			"%s: the scores in %q look like ranks, distances or p-values; "+
				"give {LowerIsBetter}, or {LowerIsBetter}=false if higher scores are better",
			im.file.Name, im.file.ScoreName)
	}
	scoring := network.Scoring{Name: network.Value, LowerIsBetter: im.LowerIsBetter != nil && *im.LowerIsBetter}
	if scoring.LowerIsBetter || im.file.HasValueColumn {
		scoring.Name = strings.ToLower(cmp.Or(im.file.ScoreName, "none"))
		scoring = netfile.CopyScoring(scoring)
	}
	return scoring, nil
}

// mergeRows adds one edge for each pair to the pending network, and returns
// the gene IDs in ascending order, which the edges index.
func (im *edgeImporter) mergeRows(ctx context.Context, lowerIsBetter bool) (sortedIDs []string, err error) {
	sortedIDs = slices.Sorted(slices.Values(im.geneIDs))
	sortedIndexes := make([]int32, len(sortedIDs))
	for gene, id := range sortedIDs {
		sortedIndexes[im.geneIndexes[id]] = int32(gene)
	}
	mergers := make([]pairMerger, im.pending.Limits.Threads)
	err = parallel.For(ctx, len(mergers), im.buckets.Count(), func(worker, bucket int) error {
		merger := &mergers[worker]
		rowCount := im.buckets.Len(bucket)
		merger.rows = slices.Grow(merger.rows[:0], rowCount)[:rowCount]
		if err := im.buckets.Read(bucket, 0, merger.rows); err != nil {
			return err
		}
		im.buckets.Drop(bucket)
		return im.pending.Edges.Add(worker, merger.mergePairs(sortedIndexes, lowerIsBetter), nil)
	})
	if err != nil {
		return nil, err
	}
	var conflict rowConflict
	for _, merger := range mergers {
		im.repeatCount += merger.repeatCount
		conflict.retainEarliest(merger.conflict)
	}
	if conflict.isSet() && !im.MergeDirections {
		return nil, im.newConflictError(conflict)
	}
	return sortedIDs, nil
}

func (im *edgeImporter) newConflictError(conflict rowConflict) error {
	field := "score"
	first := conflict.first.score
	second := conflict.second.score
	if first == second {
		field = "value"
		first = conflict.first.value
		second = conflict.second.value
	}
	return option.Errorf(
		"%s: line %d: %q and %q have the %s %v here but %v on line %d; "+
			"a network has one undirected edge for each pair, so give {MergeDirections} to retain the best score",
		im.file.Name, conflict.second.line, im.geneIDs[conflict.second.a], im.geneIDs[conflict.second.b],
		field, second, first, conflict.first.line)
}

func (im *edgeImporter) logSummary(networkPath string, manifest *network.Manifest) {
	if im.file.InferredHeader != nil {
		im.Infof("%s: the first row, %q, is read as a header", im.file.Name, im.file.InferredHeader)
	}
	if im.selfLoopCount > 0 {
		im.Infof("dropped %d self-loops", im.selfLoopCount)
	}
	if im.file.IsAdjacencyMatrix {
		im.Infof("%s is an adjacency matrix; the diagonal, zeros and missing values give no edge", im.file.Name)
	} else if im.repeatCount > 0 {
		im.Infof("%d rows repeat a pair, which counts once", im.repeatCount)
	}
	order := "highest " + im.file.ScoreName + " first"
	if im.file.ScoreName == "" {
		order = "each with the score 1"
	} else if manifest.Scoring.LowerIsBetter {
		order = "lowest " + im.file.ScoreName + " first"
	}
	im.Infof("wrote %s: %d edges among %d genes, %s", networkPath, manifest.Counts.Edges, manifest.Counts.Vertices, order)
}

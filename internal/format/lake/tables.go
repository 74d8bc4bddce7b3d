package lake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/format/parquetfile"
	"github.com/corank/corank/internal/format/tablefile"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// sourceTables locates a network's tables before their conversion to the lake's schemas.
type sourceTables struct {
	// tierDirectory holds tier=NNN/part-0.parquet.
	tierDirectory string
	// tablePrefix precedes the file name of each other table.
	tablePrefix string
	// hasCurrentEdges is set if the edge files need no conversion, and stay where they are.
	hasCurrentEdges bool
}

func (s sourceTables) getTablePath(table string) string { return s.tablePrefix + table + parquetSuffix }

// copyColumns returns the source's columns called names, which have the type kind.
func copyColumns(kind format.Type, names ...string) (columns []parquetfile.Column) {
	for _, name := range names {
		columns = append(columns, parquetfile.CopyColumn(name, kind))
	}
	return columns
}

// listEdgeColumns returns the schema of a tier that follows precedingCount edges.
func listEdgeColumns(precedingCount int64) []parquetfile.Column {
	return slices.Concat(
		copyColumns(format.ByteArray, "gene_a", "gene_b"),
		copyColumns(format.Float, "value"),
		copyColumns(format.Int32, "rank_ab", "rank_ba"),
		[]parquetfile.Column{parquetfile.CopyIndexedFloats("score")},
		copyColumns(format.Float, "p_value", "fdr", "support"),
		[]parquetfile.Column{
			parquetfile.MapRemainingColumns("extra"), parquetfile.NumberRows("edge_order", precedingCount+1),
		},
	)
}

// listTableColumns returns the schema of each other table of a network, by name.
// completeTo is the last score whose edges are all in the lake, or NaN.
func listTableColumns(completeTo float32) map[string][]parquetfile.Column {
	return map[string][]parquetfile.Column{
		genesTable: slices.Concat(
			copyColumns(format.ByteArray, "gene"),
			copyColumns(format.Int32, "degree"),
			copyColumns(format.ByteArray, "left_out", "symbol", "synonyms", "description"),
		),
		clustersTable: copyColumns(format.ByteArray, "gene", "cluster"),
		provenanceTable: slices.Concat(
			copyColumns(format.ByteArray, "origin", "measure", "score", "better"),
			copyColumns(format.Int64, "genes", "vertices", "edges"),
			copyColumns(format.ByteArray, "export_cut", "description", "source_checksum", sourceIDColumn),
			[]parquetfile.Column{parquetfile.RepeatFloat("complete_to", completeTo)},
		),
	}
}

// listSortKeys returns the longest prefix of the edge order under scoring that stored columns express.
func listSortKeys(scoring network.Scoring) []parquetfile.SortKey {
	keys := []parquetfile.SortKey{{Name: "score", IsDescending: !scoring.LowerIsBetter}}
	if scoring.Absolute {
		return keys
	}
	tieBreakers := []parquetfile.SortKey{{Name: "value", IsDescending: true}, {Name: "gene_a"}, {Name: "gene_b"}}
	return append(keys, tieBreakers...)
}

// convert writes the tables of s with the lake's schemas into the directory lake, as the network called name.
func (s sourceTables) convert(ctx context.Context, lake, name string) error {
	origin, err := readProvenance(ctx, s.getTablePath(provenanceTable))
	if err != nil {
		return err
	}
	edges, err := s.convertEdges(ctx, filepath.Join(lake, joinPartition(edgesDirectory, name)), origin.description.Scoring)
	if err != nil {
		return err
	}
	for table, columns := range listTableColumns(origin.computeCompleteTo(edges)) {
		err := readParquet(s.getTablePath(table), func(source *parquet.File) error {
			return writeParquet(ctx, filepath.Join(lake, joinTableFile(table, name)), source, columns, nil)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// edgeSummary is the number of exported edges, and the score of the last.
type edgeSummary struct {
	count      int64
	worstScore float32
}

func (s sourceTables) convertEdges(
	ctx context.Context, directory string, scoring network.Scoring,
) (edges edgeSummary, err error) {
	for _, file := range netfile.ListTierFiles() {
		err := readParquet(filepath.Join(s.tierDirectory, file), func(source *parquet.File) error {
			columns := listEdgeColumns(edges.count)
			if err := edges.addTier(source, scoring); err != nil || s.hasCurrentEdges {
				return err
			}
			return writeParquet(ctx, filepath.Join(directory, file), source, columns, listSortKeys(scoring))
		})
		if err != nil {
			return edges, err
		}
	}
	return edges, nil
}

// addTier updates e with the edges of tier, which follow those that it has counted.
func (e *edgeSummary) addTier(tier *parquet.File, scoring network.Scoring) error {
	e.count += tier.NumRows()
	score, _ := tier.Schema().Lookup("score")
	for _, group := range tier.RowGroups() {
		minScore, maxScore, hasBounds := group.ColumnChunks()[score.ColumnIndex].(*parquet.FileColumnChunk).Bounds()
		switch {
		case !hasBounds:
			return errors.New("the column score has no statistics")
		case scoring.LowerIsBetter:
			e.worstScore = maxScore.Float()
		default:
			e.worstScore = minScore.Float()
		}
	}
	return nil
}

// readParquet passes the Parquet file at path to read.
func readParquet(path string, read func(*parquet.File) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // It is only read.
	info, err := file.Stat()
	if err != nil {
		return err
	}
	source, err := parquetfile.OpenUnchecked(file, info.Size())
	if err != nil {
		return disk.NewCorruptError(path, err)
	}
	return read(source)
}

// writeParquet creates the file at path, and its directory, through parquetfile.Rewrite.
func writeParquet(
	ctx context.Context, path string, source *parquet.File, columns []parquetfile.Column, keys []parquetfile.SortKey,
) error {
	return writeFile(ctx, path, func(out io.Writer) error { return parquetfile.Rewrite(ctx, out, source, columns, keys) })
}

// writeFile is disk.WriteFile, after creating the directory of path.
func writeFile(ctx context.Context, path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return disk.WriteFile(ctx, path, write)
}

// provenance is the part of a provenance row that this package reads.
type provenance struct {
	sourceID    string
	description network.Description
	exportCut   network.Cut
}

func readProvenance(ctx context.Context, path string) (p provenance, err error) {
	reader, err := tablefile.Open(ctx, path, tablefile.Options{})
	if err != nil {
		return p, err
	}
	defer reader.Close()
	rows, err := reader.ReadAll(ctx)
	if err != nil {
		return p, err
	}
	if len(rows) != 1 {
		return p, disk.NewCorruptError(path, fmt.Sprintf("it has %d rows, expected 1", len(rows)))
	}
	getField := func(name string) string { return rows[0].Field(reader.FindColumn(name)) }
	p.sourceID = getField(sourceIDColumn)
	err = errors.Join(
		json.Unmarshal([]byte(getField("description")), &p.description),
		json.Unmarshal([]byte(getField("export_cut")), &p.exportCut),
	)
	if err != nil {
		return p, disk.NewCorruptError(path, err)
	}
	return p, nil
}

// computeCompleteTo returns the last score that neither the build nor the export truncated, or NaN if
// neither omitted edges by score or count. edges describes the exported edges.
func (p provenance) computeCompleteTo(edges edgeSummary) float32 {
	scoring := p.description.Scoring
	var limits []float32
	if p.description.CompleteTo != nil {
		limits = append(limits, *p.description.CompleteTo)
	}
	if worstScore, isLimited := netfile.GetScoreLimit(p.exportCut, scoring); isLimited {
		limits = append(limits, worstScore)
	}
	// An export with fewer edges than its count was not truncated by that count.
	top := p.exportCut.Top
	if top != "" && top != "100%" && edges.count > 0 && netfile.ResolveAmount(top, edges.count) <= edges.count {
		best := float32(math.MaxFloat32)
		if scoring.LowerIsBetter {
			best = -best
		}
		limits = append(limits, math.Nextafter32(edges.worstScore, best))
	}
	switch {
	case len(limits) == 0:
		return float32(math.NaN())
	case scoring.Name == network.HRR:
		return float32(math.Floor(float64(slices.Min(limits))))
	case scoring.LowerIsBetter:
		return slices.Min(limits)
	default:
		return slices.Max(limits)
	}
}

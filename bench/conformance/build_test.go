package conformance

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
	"gonum.org/v1/gonum/stat"
)

// values is a matrix in memory.
type values struct {
	genes, samples []string
	rows           [][]float64
}

func readValues(t *testing.T, name string) (v values) {
	t.Helper()
	from := testutil.Must(matrix.Open(t.Context(), fixture.Path(t, name), resource.Limits{}))
	defer from.Close()
	v.samples = from.Samples
	err := from.Scan(t.Context(), make([]float64, 100*from.Stride()), func(gene string, row []float64) error {
		v.genes = append(v.genes, gene)
		v.rows = append(v.rows, slices.Clone(row))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func (v values) head(n int) values { return values{v.genes[:n], v.samples, v.rows[:n]} }

func (v values) build(t *testing.T, options engine.Options) *query.View {
	t.Helper()
	if options.Normalize.Steps == nil {
		options.Normalize.Steps = []string{"none"}
	}
	path := filepath.Join(t.TempDir(), "net")
	testutil.Must(engine.BuildFrom(t.Context(), testutil.Must(matrix.FromRows(v.genes, v.samples, v.rows)), path, options))
	view := testutil.Must(query.Open(t.Context(), path, network.Cut{}, 0))
	t.Cleanup(view.Close)
	return view
}

// byPair returns a view's edges under both orders of their genes.
func byPair(t *testing.T, view *query.View) map[[2]string]network.Edge {
	edges := map[[2]string]network.Edge{}
	for edge, err := range view.Edges(t.Context()) {
		a := view.Genes[testutil.Must(edge, err).A]
		b := view.Genes[edge.B]
		edges[[2]string{a, b}] = edge
		edge.RankAB, edge.RankBA = edge.RankBA, edge.RankAB
		edges[[2]string{b, a}] = edge
	}
	return edges
}

func TestBuildMatchesReference(t *testing.T) {
	const dir = "reference/inference/"
	array := readValues(t, dir+"in_array.tsv").head(150)
	counts := readValues(t, dir+"in_counts.tsv").head(150)
	ties := readValues(t, dir+"in_rank_ties.tsv")
	missing := readValues(t, dir+"in_array_missing.tsv").head(150)
	for _, c := range []struct {
		input        values
		measure      engine.Measure
		rank         engine.Rank
		file, column string
		tolerance    float64
	}{
		{array, engine.Pearson, engine.Unranked, "cor_pearson_array.tsv.gz", "value", 1e-6},
		{counts, engine.Spearman, engine.Unranked, "cor_spearman_counts.tsv.gz", "value", 1e-6},
		{missing, engine.Pearson, engine.Unranked, "cor_pearson_missing.tsv.gz", "value", 1e-6},
		{missing, engine.Spearman, engine.Unranked, "cor_spearman_missing.tsv.gz", "value", 1e-6},
		{array, engine.Pearson, engine.HRR, "rank_hrr.tsv.gz", "value", 0},
		{array, engine.Pearson, engine.MR, "rank_mr.tsv.gz", "value", 1e-6},
		{ties, engine.Pearson, engine.HRR, "rank_ties.tsv", "hrr", 0},
		{ties, engine.Pearson, engine.MR, "rank_ties.tsv", "mr", 1e-6},
	} {
		edges := byPair(
			t,
			c.input.build(t, engine.Options{Measure: c.measure, Rank: c.rank, Ties: engine.TiesMin, Cut: network.Cut{Top: "100%"}}),
		)
		rows := fixture.Rows(t, dir+c.file)
		if 2*len(rows) != len(edges) {
			t.Fatalf("%s: %d edges, expected %d", c.file, len(edges)/2, len(rows))
		}
		for _, row := range rows {
			actual := edges[[2]string{row["gene_a"], row["gene_b"]}].Score
			if !fixture.Near(float64(actual), fixture.Number(t, row[c.column]), c.tolerance) {
				t.Fatalf("%s: actual %v, expected %v", c.file, actual, row)
			}
		}
	}

	edges := byPair(t, array.build(t, engine.Options{Ties: engine.TiesMin, Cut: network.Cut{Top: "100%"}}))
	directed := readValues(t, dir+"rank_directed.tsv")
	for i, from := range directed.genes {
		for j, to := range directed.samples {
			if actual := edges[[2]string{from, to}].RankAB; float64(actual) != directed.rows[i][j] {
				t.Fatalf("%s ranks %s at %d, expected %v", from, to, actual, directed.rows[i][j])
			}
		}
	}
}

// Thousands of its genes are in identical groups, which must not flood the best edges.
func TestBuildTiesOnAirway(t *testing.T) {
	const maxRank = 100
	airway := readValues(t, "data/airway/airway_counts_63677.tsv.gz")
	view := airway.build(t, engine.Options{Cut: network.Cut{MaxRank: maxRank}})
	stored := testutil.Must(netfile.Open(view.Path))
	defer stored.Close()
	degrees, leftOut, err := stored.ReadGeneTable()
	if err != nil || slices.Max(degrees) > maxRank || view.Counts.Edges == 0 {
		t.Fatalf("%d edges, a degree of %d, error %v", view.Counts.Edges, slices.Max(degrees), err)
	}
	rows := make([][]float64, len(view.Genes))
	for i, id := range airway.genes {
		gene, _ := stored.FindGene(id)
		rows[gene] = airway.rows[i]
	}
	for gene := 0; gene < len(rows); gene += 211 {
		if leftOut[gene] != "" {
			continue
		}
		all := make([]float64, len(rows))
		for other, row := range rows {
			all[other] = math.Inf(-1)
			if other != gene && leftOut[other] == "" {
				all[other] = stat.Correlation(rows[gene], row, nil)
			}
		}
		for _, edge := range testutil.Must(view.ReadGeneEdges(int32(gene), 0)) {
			neighbor, rank, _ := edge.From(int32(gene))
			for _, r := range all {
				if r >= all[neighbor]-1e-8 {
					rank--
				}
			}
			if rank != 0 {
				t.Fatalf("%s ranks %s %d too deep", view.Genes[gene], view.Genes[neighbor], rank)
			}
		}
	}
}

func TestDuckDBReadsNetwork(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ath.net")
	built := testutil.Must(
		engine.Build(
			t.Context(),
			fixture.Path(t, "data/studies/arabidopsis/rnaseq_pooled_counts.tsv.gz"),
			path,
			engine.Options{Cut: network.Cut{Top: "3M"}, Normalize: normalize.Recipe{Steps: []string{"cpm", normalize.None}}},
		),
	)
	view := testutil.Must(query.Open(t.Context(), path, network.Cut{}, 0))
	defer view.Close()
	edges := fmt.Sprintf("read_parquet('%s/edges/*/*.parquet', hive_types = {'tier': int})", path)

	var ranks, weighted int64
	for edge, err := range view.Edges(t.Context()) {
		ranks += int64(testutil.Must(edge, err).RankAB) - 2*int64(edge.RankBA)
		weighted += int64(edge.Score) * int64(view.Genes[edge.A][7]+2*(view.Genes[edge.B][6]-'0'))
	}
	best := testutil.Must(view.Neighbors("AT5G13930", 1))[0]
	for sql, expected := range map[string]string{
		"select string_agg(column_name || ' ' || column_type, ' ') from (describe from " + edges + ")":                        "gene_a VARCHAR gene_b VARCHAR value FLOAT rank_ab INTEGER rank_ba INTEGER score FLOAT tier INTEGER",
		"select count(*), count(*) filter (tier <= 5), bool_and(gene_a < gene_b) from " + edges:                               "3000000,150000,true",
		"select sum(rank_ab - 2 * rank_ba), sum(score::int * (ascii(gene_a[8]) + 2 * (ascii(gene_b[7]) - 48))) from " + edges: fmt.Sprint(ranks, ",", weighted),
		"select if(gene_a = 'AT5G13930', gene_b, gene_a), score::int from " + edges +
			" where gene_a = 'AT5G13930' or gene_b = 'AT5G13930' order by score, value desc limit 1": fmt.Sprint(best.Partner, ",", best.Score),
		"select count(*), count(left_out), sum(degree) from '" + path + "/genes.parquet'": fmt.Sprint(built.Counts.Genes, ",147,6000000"),
	} {
		if actual := fixture.SQL(t, sql); actual != expected {
			t.Errorf("%s\n actual %s\nexpected %s", sql, actual, expected)
		}
	}
}

func TestMatricesFromOtherPrograms(t *testing.T) {
	dir := t.TempDir()
	fixture.SQL(t, fmt.Sprintf(`copy (select i %% 7 as a, 'g' || i as name, (i / 4)::float as b, if(i %% 3 = 0, null, i / 8) as c,
		(4000000000 + i)::uinteger as d from range(9000) t(i)) to '%s/duck.parquet' (compression zstd, row_group_size 4096)`, dir))
	fixture.Run(t, "python3", "-c", `
import sys, pyarrow.parquet as pq, pyarrow.feather as feather
table = pq.read_table(sys.argv[1] + "/duck.parquet")
pq.write_table(table, sys.argv[1] + "/arrow.parquet", data_page_size=2000, data_page_version="2.0")
feather.write_feather(table, sys.argv[1] + "/wide.arrow", chunksize=1000)`, dir)
	for _, name := range []string{"duck.parquet", "arrow.parquet", "wide.arrow"} {
		options := matrix.Options{KeepColumns: []string{"a", "d"}} // Their values are unlike the other samples'.
		from := testutil.Must(matrix.OpenFiles(t.Context(), []string{filepath.Join(dir, name)}, options))
		i := 0.0
		err := from.Scan(t.Context(), make([]float64, 777*from.Stride()), func(gene string, row []float64) error {
			expected := []float64{math.Mod(i, 7), i / 4, i / 8, 4e9 + i}
			if math.Mod(i, 3) == 0 {
				expected[2] = math.NaN()
			}
			if gene != fmt.Sprint("g", i) || fmt.Sprint(row) != fmt.Sprint(expected) {
				return fmt.Errorf("%s is %v, expected %v", gene, row, expected)
			}
			i++
			return nil
		})
		from.Close()
		if err != nil || i != 9000 {
			t.Errorf("%s: %v rows, error %v", name, i, err)
		}
	}
}

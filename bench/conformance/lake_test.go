package conformance

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/query/transfer"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
)

var isSparkEnabled = flag.Bool("spark", false, "also read a lake with pyspark, on loopback")

// queryLake runs statements after the views of the lake at directory.
func queryLake(t *testing.T, directory, statements string) string {
	t.Helper()
	return fixture.SQL(t, prependViews(directory, statements))
}

func prependViews(directory, statements string) string {
	views := testutil.Must(os.ReadFile(filepath.Join(directory, "views.sql")))
	return fmt.Sprintf("SET VARIABLE lake = '%s'; %s %s", directory, views, statements)
}

// lakeNetworks lists the networks that createLake exports, in byte order.
var lakeNetworks = []string{"007", "both", "empty", "mr", "tested"}

// createLake creates NAME.net for each of lakeNetworks, and exports them to lake. They differ in score
// direction, added columns, labels and clusters.
func createLake(t *testing.T) {
	labels := testutil.WriteFile(t, "labels.tsv", "gene\tsymbol\nG00001\tCHS\n")
	runCorank(t, "simulate --genes 120 --samples 14 -o study.tsv --truth modules.tsv")
	fixture.Run(t, "corank", "build", "study.tsv", "--top", "300", "-o", "007.net", "--labels", labels)
	runCorank(t,
		"build study.tsv --rank mr --max-rank 9 --measure spearman -o mr.net",
		"build study.tsv --rank none --absolute --p-values --top 2000 -o tested.net",
		"build study.tsv --rank none --min-value 0.99999 -o empty.net",
		"overlap 007.net mr.net --min-support 1 -o both.net",
		"export 007.net unmoved --clusters modules.tsv",
	)
	for _, name := range lakeNetworks[1:] {
		runCorank(t, "export "+name+".net unmoved")
	}
	testutil.Must(0, os.Rename("unmoved", "lake"))
}

func TestLake(t *testing.T) {
	fixture.Require(t, "duckdb")
	installCorank(t)
	createLake(t)
	t.Run("Engines", testLakeEngines)
	t.Run("Interrupted", testInterruptedLake)
	t.Run("PartitionTypes", testLakePartitionTypes)
	t.Run("Macros", testLakeMacros)
	t.Run("NeighborsOfColumn", testLakeNeighborsOfColumn)
	t.Run("MacroErrors", testLakeMacroErrors)
	t.Run("SortOrder", testLakeSortOrder)
	t.Run("NetworkRecipes", testNetworkRecipes)
	t.Run("Upgrade", testLakeUpgrade)
	t.Run("IncompleteCopy", testIncompleteLakeCopy)
}

// extendRecipe returns the block of the manual that contains marker, with its last line, which opens
// the genes, repeated for the clusters and the provenance.
func extendRecipe(t *testing.T, marker string) string {
	recipe := readCodeBlock(t, "sharing.md", marker)
	lastLine := recipe[strings.LastIndexByte(strings.TrimSpace(recipe), '\n')+1:]
	for _, dataset := range []string{"clusters", "provenance"} {
		recipe += strings.ReplaceAll(lastLine, "genes", dataset)
	}
	return recipe
}

// printSummary is Python that prints the summary of testLakeEngines, given the four datasets as lists of rows.
const printSummary = `
def count_values(values: list) -> int:
    return sum(value is not None for value in values)
for name in sorted(row["network"] for row in provenance):
    select = lambda rows, column: [row[column] for row in rows if row["network"] == name]
    extra = [entry["value"] if isinstance(entry, dict) else entry[1] for entries in select(edges, "extra")
             for entry in (entries.items() if isinstance(entries, dict) else entries or [])]
    print(name, len(select(edges, "gene_a")), sum(select(edges, "edge_order")), sum(select(edges, "tier")),
          count_values(select(edges, "fdr")), round(sum(filter(None, extra))), count_values(select(genes, "symbol")),
          sum(select(genes, "degree")), len(select(clusters, "cluster")), *select(provenance, "edges"), sep=",")
`

// testLakeEngines compares a summary of the four datasets, in each engine, with that of the source networks.
func testLakeEngines(t *testing.T) {
	const clustersPath = "lake/clusters/network=007/clusters.parquet"
	var statements strings.Builder
	for _, name := range lakeNetworks {
		fdr := map[string]string{"tested": "count(fdr)"}[name]
		extra := map[string]string{"both": "round(sum(score_007) + sum(score_mr))::INT"}[name]
		clusters := map[string]string{"007": "(SELECT count(*) FROM '" + clustersPath + "')"}[name]
		symbols := map[string]string{"007": "1", "both": "1"}[name]
		fmt.Fprintf(&statements, `SELECT '%[1]s', count(*), count(*) * (count(*) + 1) // 2, coalesce(sum(tier::INT), 0),
			%s, %s, %s, 2 * count(*), %s, count(*) FROM '%[1]s.net/edges/*/*.parquet';`,
			name, cmp.Or(fdr, "0"), cmp.Or(extra, "0"), cmp.Or(symbols, "0"), cmp.Or(clusters, "0"))
	}
	expected := fixture.SQL(t, statements.String())
	const convert = "edges, genes, clusters, provenance = (%s for data in (edges, genes, clusters, provenance))"

	t.Run("DuckDB", func(t *testing.T) {
		const summary = `
			SELECT p.network, count(gene_a), coalesce(sum(edge_order), 0), coalesce(sum(tier::INT), 0), count(fdr),
				coalesce(round(sum(list_sum(map_values(extra))))::INT, 0),
				(SELECT count(symbol) FROM genes WHERE network = p.network),
				(SELECT sum(degree) FROM genes WHERE network = p.network),
				(SELECT count(*) FROM clusters WHERE network = p.network), any_value(p.edges)
			FROM provenance AS p LEFT JOIN edges USING (network) GROUP BY p.network ORDER BY 1`
		checkWords(t, "the recipe", fixture.SQL(t, "\n"+extendRecipe(t, "-- DuckDB")+summary), expected)
		checkWords(t, "views.sql", queryLake(t, "lake", summary), expected)
	})
	t.Run("PyArrow", func(t *testing.T) {
		source := extendRecipe(t, "import pyarrow") + fmt.Sprintf(convert, "data.to_pylist()") + printSummary
		checkWords(t, "pyarrow", runPython(t, source, "pyarrow"), expected)
	})
	t.Run("Polars", func(t *testing.T) {
		source := extendRecipe(t, "import polars") + fmt.Sprintf(convert, "data.collect().to_dicts()") + printSummary
		checkWords(t, "polars", runPython(t, source, "polars"), expected)
	})
	t.Run("R", func(t *testing.T) {
		source := extendRecipe(t, "library(arrow)") + `
			tables <- lapply(list(e = edges, g = genes, c = clusters, p = provenance), as.data.frame)
			for (name in sort(tables$p$network)) with(lapply(tables, function(rows) rows[rows$network == name, ]), {
			  extra <- unlist(lapply(e$extra, function(entries) entries$value))
			  cat(name, nrow(e), sum(e$edge_order), sum(e$tier), sum(!is.na(e$fdr)), round(sum(extra, na.rm = TRUE)),
			      sum(!is.na(g$symbol)), sum(g$degree), nrow(c), p$edges, sep = ",", fill = TRUE)
			})`
		checkWords(t, "R", runR(t, "options(scipen = 99)\n"+source, "arrow"), expected)
	})
	t.Run("Spark", func(t *testing.T) {
		if !*isSparkEnabled {
			t.Skip("run make test-spark")
		}
		// By default Spark listens on the host's address, and serves a UI on every interface.
		t.Setenv("SPARK_LOCAL_IP", "127.0.0.1")
		t.Setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
		t.Setenv("SPARK_LOCAL_DIRS", t.TempDir())
		const session = `
from pyspark.sql import SparkSession
spark = SparkSession.builder.master("local[1]").config(map={
    "spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false"}).getOrCreate()
`
		source := session + extendRecipe(t, "# Spark") + fmt.Sprintf(convert, "data.collect()") + printSummary
		checkWords(t, "Spark", fixture.Run(t, "python3", "-c", source+"spark.stop()"), expected)
	})
}

// testInterruptedLake runs testLakeEngines on a lake in which one export has stopped just after it
// became visible, and the first export of another network just before.
func testInterruptedLake(t *testing.T) {
	directory := t.TempDir()
	testutil.Must(0, os.CopyFS(directory, os.DirFS(".")))
	t.Chdir(directory)
	runCorank(t, "export 007.net lake --name mr --force")
	view := testutil.Must(query.Open(t.Context(), "mr.net", network.Cut{}, 0))
	defer view.Close()
	switchCount := 0
	ctx := disk.WithFaults(t.Context(), func(operation, path string) error {
		if filepath.Base(path) == "current" {
			switchCount++
		}
		if switchCount == 4 || operation == "rename" && strings.Contains(path, "network=") {
			return errors.New("interrupted")
		}
		return nil
	})
	for _, name := range []string{"mr", "000"} {
		err := transfer.Export(ctx, view, "lake", transfer.ExportOptions{Name: name, Force: true})
		if _, linkErr := os.Readlink("lake/genes/network=" + name + "/genes.parquet"); err == nil || linkErr != nil {
			t.Fatalf("the export of %s was not interrupted: %v, %v", name, err, linkErr)
		}
	}
	t.Run("Engines", testLakeEngines)
}

// testLakeMacros compares the rows of each macro, in order, with those of the corresponding command.
func testLakeMacros(t *testing.T) {
	const edge = "gene_a, gene_b, value, rank_ab, rank_ba, score"
	const neighbor = "gene, neighbor, value, rank, reverse_rank, score"
	var actual, expected strings.Builder
	for i, test := range []struct{ columns, macro, command string }{
		{edge, "network_edges('tested')", "edges tested.net"},
		{edge, "cut('007')", "edges 007.net"},
		{edge, "cut('007', max_rank := 3)", "edges 007.net --max-rank 3"},
		{edge, "cut('007', min_value := 0.9, top := 20)", "edges 007.net --min-value 0.9 --top 20"},
		{edge, "cut('mr', max_rank := 4.5, top := 100000)", "edges mr.net --max-rank 4.5 --top 100000"},
		{edge, "cut('mr', max_rank := 50, top := 10)", "edges mr.net --max-rank 50 --top 10"},
		{edge, "cut('tested', min_value := 0.01, top := 10)", "edges tested.net --min-value 0.01 --top 10"},
		{edge, "cut('tested', top := 37)", "edges tested.net --top 37"},
		{edge, "cut('tested', min_value := 0.6)", "edges tested.net --min-value 0.6"},
		{edge, "cut('both', top := 100000)", "edges both.net"},
		{neighbor, "neighbors('007', 'G00007')", "neighbors 007.net G00007"},
		{neighbor, "neighbors('tested', 'G00007')", "neighbors tested.net G00007"},
	} {
		runCorank(t, fmt.Sprintf("%s -o expected%d.parquet", test.command, i))
		fmt.Fprintf(&actual, "SELECT %d, %s FROM %s;", i, test.columns, test.macro)
		fmt.Fprintf(&expected, "SELECT %d, %s FROM 'expected%[1]d.parquet';", i, test.columns)
	}
	runCorank(t, "overlap tested.net 007.net -o shared.net")
	actual.WriteString("SELECT gene_a, gene_b, score_a, score_b FROM shared_edges('tested', '007');")
	expected.WriteString(`SELECT gene_a, gene_b, score_tested, score_007 FROM 'shared.net/edges/*/*.parquet'
		ORDER BY score_tested DESC, gene_a, gene_b;`)
	actual.WriteString(`SELECT gene_a, gene_b, support, extra['score_007'], extra['score_mr'] FROM network_edges('both');
		SELECT p_value, fdr FROM network_edges('tested');`)
	expected.WriteString(`SELECT gene_a, gene_b, support, score_007, score_mr FROM 'both.net/edges/*/*.parquet';
		SELECT p_value, fdr FROM 'tested.net/edges/*/*.parquet';`)
	checkWords(t, "the macros", queryLake(t, "lake", actual.String()), fixture.SQL(t, expected.String()))
}

// testLakeNeighborsOfColumn passes neighbors a column whose name also occurs in the macro.
func testLakeNeighborsOfColumn(t *testing.T) {
	const genes = "FROM genes WHERE network = 'mr' AND degree > 0"
	var actual, expected strings.Builder
	for _, column := range []string{"gene", "gene_a", "gene_b", "neighbor"} {
		fmt.Fprintf(&actual, `SELECT n.gene, count(*) FROM (SELECT gene AS %s %s), neighbors('mr', %[1]s) AS n
			GROUP BY ALL ORDER BY ALL;`, column, genes)
		expected.WriteString("SELECT gene, degree " + genes + " ORDER BY ALL;")
	}
	checkWords(t, "the degrees", queryLake(t, "lake", actual.String()), queryLake(t, "lake", expected.String()))
}

func testLakeMacroErrors(t *testing.T) {
	runCorank(t, "export mr.net cuts --max-rank 4", "export mr.net cuts --name top --top 10",
		"export 007.net cuts --min-value 0.9")
	for _, test := range []struct{ lake, macro, expected string }{
		{"lake", "cut('mr', max_rank := 9.5)", "past the stored edges"},
		{"lake", "cut('mr', max_rank := 50, top := 100000)", "past the stored edges"},
		{"lake", "cut('007', top := 301)", "past the stored edges"},
		{"lake", "cut('tested', min_value := 0.01)", "past the stored edges"},
		{"lake", "cut('tested', max_rank := 5)", "needs a network ranked by"},
		{"lake", "neighbors('007', 'unknown')", "has no gene with the ID unknown"},
		{"cuts", "cut('mr', max_rank := 5)", "past the stored edges"},
		{"cuts", "cut('top', max_rank := 5)", "past the stored edges"},
		{"cuts", "cut('007', min_value := 0.8)", "past the stored edges"},
	} {
		output, err := exec.Command("duckdb", "-c", prependViews(test.lake, "FROM "+test.macro)).CombinedOutput()
		if err == nil || !strings.Contains(string(output), test.expected) {
			t.Errorf("%s in %s gave %v, expected an error with %q:\n%.500s",
				test.macro, test.lake, err, test.expected, output)
		}
	}
}

// testLakeSortOrder checks that sorting each edge file by the keys that it declares changes nothing.
func testLakeSortOrder(t *testing.T) {
	const source = `
import pyarrow.parquet as pq
for name in ("007", "both", "tested"):
    file = pq.ParquetFile(f"lake/networks/network={name}/tier=100/part-0.parquet")
    keys, _ = pq.SortingColumn.to_ordering(file.schema_arrow, file.metadata.row_group(0).sorting_columns)
    table = file.read()
    print(*keys[0], len(keys), table.sort_by(list(keys))["edge_order"] == table["edge_order"])`
	checkWords(t, "pyarrow", runPython(t, source, "pyarrow"),
		"score ascending 4 True score descending 4 True score descending 1 True")
}

// testNetworkRecipes runs the manual's queries of a network's own files, for both score directions.
func testNetworkRecipes(t *testing.T) {
	recipe := readCodeBlock(t, "queries.md", "CREATE VIEW edges")
	for _, name := range []string{"007", "tested"} {
		replacer := strings.NewReplacer("leaf.net", name+".net", "root.net", "mr.net", "AT5G13930", "G00007")
		view, queries, _ := strings.Cut(replacer.Replace(recipe), "\n\n")
		fixture.SQL(t, view+queries)
		neighbors, _, _ := strings.Cut(queries[strings.Index(queries, "FROM edges WHERE 'G00007'"):], ";")
		expected := queryLake(t, "lake", fmt.Sprintf(
			"SELECT least(gene, neighbor), greatest(gene, neighbor) FROM neighbors('%s', 'G00007') LIMIT 20", name))
		checkWords(t, "the neighbors in "+name, fixture.SQL(t, view+"SELECT gene_a, gene_b "+neighbors), expected)
	}
}

// testLakeUpgrade checks that the views of a lake of each earlier version give the same rows before,
// during and after its upgrade, whether or not a user has edited them.
func testLakeUpgrade(t *testing.T) {
	const statements = `
		SELECT network, tier, gene_a, gene_b, value, rank_ab, rank_ba, score, support FROM edges ORDER BY ALL;
		SELECT network, gene, degree, left_out FROM genes ORDER BY ALL;
		SELECT network, gene, cluster FROM clusters ORDER BY ALL;
		SELECT network, origin, measure, score, better, genes, vertices, edges, export_cut, description,
			source_checksum, source_id FROM provenance ORDER BY ALL;
		FROM exports ORDER BY ALL;`
	formats := filepath.Join(checkoutRoot, "cmd/corank/testdata/formats")
	released := filepath.Join(formats, "v1/lake")
	expected := queryLake(t, released, statements)
	checkWords(t, "the stored lake of version 3", queryLake(t, filepath.Join(formats, "v3/lake"), statements), expected)
	for _, version := range []string{"v1", "v2"} {
		for _, edit := range []string{"CREATE VIEW hubs AS FROM genes WHERE degree > 3;", ""} {
			testutil.Must(0, os.RemoveAll("old"))
			testutil.Must(0, os.CopyFS("old", os.DirFS(filepath.Join(formats, version, "lake"))))
			testutil.Must(0, os.WriteFile("old/views.sql", append(testutil.Must(os.ReadFile("old/views.sql")), edit...), 0o666))
			// A file at the path of its staging directory prevents the upgrade of leaf, but not an export.
			const stagingPath = "old/networks/.network=leaf.corank-partial"
			testutil.Must(0, os.WriteFile(stagingPath, nil, 0o666))
			output, err := exec.Command("corank", "export", "mr.net", "old").CombinedOutput()
			if err != nil || !strings.Contains(string(output), "not completely upgraded: the network leaf") {
				t.Fatalf("the export gave %v, expected a warning about leaf: %s", err, output)
			}
			checkWords(t, "the new network", queryLake(t, "old", "SELECT count(*) FROM genes WHERE network = 'mr'"), "120")
			for _, partition := range testutil.Must(filepath.Glob("old/*/network=mr")) {
				testutil.Must(0, os.RemoveAll(partition))
			}
			checkWords(t, "the partly upgraded lake", queryLake(t, "old", statements), expected)
			testutil.Must(0, os.Remove(stagingPath))
			runCorank(t, "export --upgrade old")
			checkWords(t, "the upgraded lake", queryLake(t, "old", statements), expected)
			if version == "v2" {
				const macros = "FROM neighbors('leaf', 'G00001'); FROM cut('leaf', top := 3)"
				checkWords(t, "the macros", queryLake(t, "old", macros), queryLake(t, filepath.Join(formats, "v2/lake"), macros))
			}
		}
		checkWords(t, "the upgraded lake's added columns",
			queryLake(t, "old", "SELECT extra['score_leaf'], extra['score_root'] FROM network_edges('both')"),
			queryLake(t, released, "SELECT score_leaf, score_root FROM edges WHERE network = 'both'"))
	}
}

// testLakePartitionTypes runs the released recipe for pyarrow on a lake whose only name is a number.
func testLakePartitionTypes(t *testing.T) {
	runCorank(t, "export 007.net numeric")
	const source = `
import pyarrow as pa, pyarrow.dataset as ds
keys = ds.partitioning(pa.schema([("network", pa.string()), ("tier", pa.int32())]), flavor="hive")
edges = ds.dataset("numeric/networks", partitioning=keys).to_table()
print(len(edges), *edges["network"].unique())`
	checkWords(t, "pyarrow", runPython(t, source, "pyarrow"), "300 007")
}

func testIncompleteLakeCopy(t *testing.T) {
	const statement = "SELECT network FROM exports WHERE NOT whole ORDER BY 1"
	checkWords(t, "a complete copy", queryLake(t, "lake", statement), "")
	testutil.Must(0, os.Remove("lake/networks/network=007/tier=005/part-0.parquet"))
	testutil.Must(0, os.Remove("lake/checksums/network=tested/_SUCCESS"))
	checkWords(t, "an incomplete copy", queryLake(t, "lake", statement), "007 tested")
}

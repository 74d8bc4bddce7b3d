//go:build unix

package main

import (
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
)

func init() {
	suites["query"] = queries
	suites["query-scaling"] = queryScaling
}

const (
	queryGenes  = 33604
	lookUpGene  = "G0012345"
	lookUpBytes = 100e6
)

func (b *bench) ensureNetwork(name string, flags ...string) string {
	matrix := b.synthetic(queryGenes, 1676)
	return b.ensureInput(name, func(path string) command {
		return corank(append([]string{"build", matrix, "-o", path, "--normalize", "none"}, flags...)...)
	})
}

func duckDB(format string, args ...any) command {
	return command{"duckdb", "-csv", "-noheader", "-c", fmt.Sprintf(format, args...)}
}

func quoteSQL(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func edgesIn(network string) string {
	return fmt.Sprintf("read_parquet(%s, hive_types = {tier: INTEGER})", quoteSQL(network+"/edges/*/*.parquet"))
}

// checkNoRows checks that a query for the differences between two results finds none.
func checkNoRows(result, format string, args ...any) check {
	rows, _ := duckDB("SELECT count(*) FROM ("+format+")", args...).run()
	return check{result: result, met: rows == "0"}
}

// checkSameRows checks that two tables list the same pairs in the same order.
func checkSameRows(actual, reference, columns string) check {
	return checkNoRows(
		"the same rows",
		"FROM (SELECT (%[3]s) AS actual FROM %[1]s) POSITIONAL JOIN (SELECT (%[3]s) AS reference FROM %[2]s) "+
			"WHERE actual IS DISTINCT FROM reference",
		quoteSQL(actual),
		quoteSQL(reference),
		columns,
	)
}

func neighborsCommand(network string, flags ...string) command {
	return corank(append([]string{"neighbors", network, lookUpGene, "--limit", "50"}, flags...)...)
}

func (b *bench) guides() string {
	var list strings.Builder
	for i := range 200 {
		fmt.Fprintf(&list, "G%07d\n", i*queryGenes/200)
	}
	if err := os.WriteFile(b.path("guides.txt"), []byte(list.String()), 0o666); err != nil {
		log.Fatal(err)
	}
	return b.path("guides.txt")
}

func queries(b *bench) {
	const edgeOrder = "ORDER BY score, value DESC, gene_a, gene_b"
	network := b.ensureNetwork("query-pearson.net", "--top", "10M")
	actual := b.path("actual.tsv")
	reference := b.path("reference.tsv")

	neighbors := fmt.Sprintf(
		"SELECT if(gene_a = '%[1]s', gene_b, gene_a) AS neighbor, score, value FROM %[2]s WHERE gene_a = '%[1]s' OR gene_b = '%[1]s' %[3]s LIMIT 50",
		lookUpGene,
		edgesIn(network),
		edgeOrder,
	)
	t := b.measure(neighborsCommand(network), duckDB("%s", neighbors),
		corank("subgraph", network, "--guides", b.guides(), "--vertices", "1000", "-o", b.path("pathway.net")))
	neighborsCommand(network, "-o", actual).run()
	duckDB("COPY (%s) TO %s (DELIMITER '\t')", neighbors, quoteSQL(reference)).run()
	b.report("one gene's best 50 neighbors, of 10M edges", t[0], formatTiming("DuckDB", t[1]),
		checkSpeedup(t[0], t[1], 5), checkPeakMemory(t[0], lookUpBytes), checkSameRows(actual, reference, "neighbor, score"))
	b.report(
		"200 guides at `--vertices 1000`",
		t[2],
		formatTiming("DuckDB, one gene", t[1]),
		checkTimeRatio(t[2], t[1], 1),
		checkPeakMemory(t[2], lookUpBytes),
	)

	// DuckDB is told that the best million are in the first three tiers.
	t = b.measure(
		corank("edges", network, "--top", "1M", "-o", actual),
		duckDB(
			"COPY (SELECT * EXCLUDE tier FROM %s WHERE tier <= 10 %s LIMIT 1000000) TO %s (DELIMITER '\t')",
			edgesIn(network),
			edgeOrder,
			quoteSQL(reference),
		),
	)
	b.report(
		"the best million edges to TSV",
		t[0],
		formatTiming("DuckDB", t[1]),
		checkSpeedup(t[0], t[1], 2),
		checkSameRows(actual, reference, "gene_a, gene_b, score"),
	)

	other := b.ensureNetwork("query-spearman.net", "--top", "10M", "--measure", "spearman")
	actual = b.path("shared.net")
	reference = b.path("shared.parquet")
	t = b.measure(
		corank("overlap", network, other, "-o", actual),
		duckDB(
			"COPY (SELECT gene_a, gene_b, (a.value + b.value) / 2 AS value, a.score AS score_a, b.score AS score_b FROM %s a JOIN %s b USING (gene_a, gene_b)) TO %s",
			edgesIn(network),
			edgesIn(other),
			quoteSQL(reference),
		),
	)
	count, _ := duckDB("SELECT count(*) FROM %s", quoteSQL(reference)).run()
	b.report(
		"the overlap of two networks, written out",
		t[0],
		formatTiming("DuckDB", t[1]),
		checkSpeedup(t[0], t[1], 3),
		checkNoRows(
			"the same "+count+" edges",
			"FROM %s FULL JOIN %s USING (gene_a, gene_b) WHERE score_a IS DISTINCT FROM score_query_pearson OR score_b IS DISTINCT FROM score_query_spearman",
			edgesIn(actual),
			quoteSQL(reference),
		),
	)
}

// queryScaling allows a factor of 1.5, which is the variation of a process that runs for
// milliseconds.
func queryScaling(b *bench) {
	const typicalEdgeCount = 10_000_000
	large := b.ensureNetwork("query-large.net", "--top", strconv.Itoa(10*typicalEdgeCount))
	t := b.measure(neighborsCommand(large), neighborsCommand(b.ensureNetwork("query-pearson.net", "--top", strconv.Itoa(typicalEdgeCount))))
	b.report(
		"one gene's best 50 neighbors, of 100M edges",
		t[0],
		formatTiming("of 10M", t[1]),
		checkTimeRatio(t[0], t[1], 1.5),
		checkPeakMemory(t[0], lookUpBytes),
	)
	if err := os.RemoveAll(large); err != nil {
		log.Fatal(err)
	}
}

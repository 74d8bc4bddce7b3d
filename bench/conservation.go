//go:build unix

package main

import "fmt"

func init() { suites["conservation"] = measureConservation }

// measureConservation gives every gene two orthologues, in families of two genes a side.
func measureConservation(b *bench) {
	pearson := b.ensureNetwork("query-pearson.net", "--top", "10M")
	spearman := b.ensureNetwork("query-spearman.net", "--top", "10M", "--measure", "spearman")
	orthologs := b.ensureInput("orthologs.tsv", func(path string) command {
		const pairs = "SELECT printf('G%%07d', i) AS a, printf('G%%07d', i // 2 * 2 + j) AS b FROM range(%d) t(i), range(2) u(j)"
		return duckDB("COPY (%s) TO %s (DELIMITER '\t')", fmt.Sprintf(pairs, queryGenes), quoteSQL(path))
	})
	t := b.measure(
		corank("conservation", pearson, spearman, "--orthologs", orthologs, "--top", "100%", "-o", b.path("conservation.tsv")),
		corank("conservation", pearson, spearman, "--orthologs", orthologs, "--top", "100%", "-o", b.path("conserved.net")),
	)
	baseline := b.measureTopBaseline()
	building := formatTiming("building one", baseline)
	b.report("`conservation` of two networks of 10M edges", t[0], building, checkTimeRatio(t[0], baseline, 1))
	b.report("`conservation` of two networks of 10M edges, with the conserved edges written", t[1], building,
		checkTimeRatio(t[1], baseline, 1))
}

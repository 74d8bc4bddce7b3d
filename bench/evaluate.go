//go:build unix

package main

func init() {
	suites["evaluate-voting"] = evaluateVoting
	suites["evaluate-sweep"] = evaluateSweep
	suites["evaluate-greedy"] = evaluateGreedy
}

func evaluateVoting(b *bench) {
	terms := b.ensureInput(
		"terms-12000.gmt",
		func(path string) command { return python("synthetic_terms.py", "gmt", "12000", "3600", path) },
	)
	b.build(b.synthetic(12000, 460), "voting.net").run()
	t := b.measure(corank("evaluate", b.path("voting.net"), "--annotation", terms))
	b.report("`evaluate`: 12,000 genes, 1.4M edges, 3,600 terms", t[0], "")
}

func evaluateSweep(b *bench) {
	gaf := b.ensureInput("tair-33604.gaf.gz", func(path string) command {
		return python("synthetic_terms.py", "gaf", "33604", referencePath("data/studies/arabidopsis/tair.gaf.gz"), path)
	})
	baseline := b.measureTopBaseline()
	t := b.measure(
		corank("evaluate", b.path("top.net"), "--sweep", "-o", b.path("sweep"),
			"--annotation", gaf, "--ontology", referencePath("data/studies/go/go-basic.from-GO.db.obo.gz")),
	)
	b.report("`evaluate --sweep`: 10M edges, TAIR's annotation and the whole ontology", t[0],
		formatTiming("building that network", baseline),
		checkTimeRatio(t[0], baseline, 1), checkPeakMemory(t[0], 1e9))
}

func evaluateGreedy(b *bench) {
	b.build(b.arabidopsis(), "greedy.net", "--max-rank", "30").run()
	corank("edges", b.path("greedy.net"), "-o", b.path("greedy.tsv")).run()
	t := b.measure(corank("cluster", b.path("greedy.net"), "--method", "greedy"), rPeer("greedy", b.path("greedy.tsv")))
	b.report("fast greedy: Arabidopsis, HRR ≤ 30", t[0], formatTiming("igraph", t[1]), checkSpeedup(t[0], t[1], 3))
}

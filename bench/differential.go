//go:build unix

package main

func init() { suites["differential"] = measureDifferential }

func measureDifferential(b *bench) {
	const top = "4000000"
	first := b.synthetic(20_000, 200)
	second := b.ensureInput("synthetic-20000x200-seed2.parquet", func(path string) command {
		return python("synthetic.py", "20000", "200", path, "--seed", "2")
	})
	actual := b.path("differential.net")
	reference := b.path("differential.parquet")
	t := b.measure(
		corank(
			"differential",
			first,
			second,
			"-o",
			actual,
			"--top",
			top,
			"--permutations",
			"10",
			"--normalize",
			"none",
			"--memory",
			"1GiB",
		),
		python("numpy_differential.py", first, second, reference, "--top", top, "--permutations", "10"),
	)
	// Rounding decides which pairs are last, so only the peer's best 99% must be stored.
	agreement := checkNoRows("the same z within 1e-3",
		"FROM (FROM %s ORDER BY abs(z) DESC LIMIT 99%%) p LEFT JOIN %s c USING (gene_a, gene_b) WHERE c.z IS NULL OR abs(c.z - p.z) > 1e-3",
		quoteSQL(reference), edgesIn(actual))
	b.report("`differential`, 20,000 × (200 + 200), 10 permutations", t[0], formatTiming("float32 NumPy", t[1]),
		checkSpeedup(t[0], t[1], 3), checkPeakMemory(t[0], 1<<30), agreement)
}

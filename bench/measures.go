//go:build unix

package main

import "fmt"

func init() {
	suites["measures-options"] = measureOptions
	suites["measures-missing"] = measureWithMissing
	suites["measures-peers"] = measuresVersusR
	suites["measures-genome"] = measuresOfAGenome
}

// measuresVersusR compares a complete build, including ranking and writing, with R's
// computation of the values alone.
func measuresVersusR(b *bench) {
	matrix := b.synthetic(10_000, 348)
	for _, c := range []struct {
		measure, peer string
		times         float64
	}{{"bicor", "WGCNA", 2}, {"partial", "corpcor", 5}, {"tom", "WGCNA", 6}} {
		t := b.measure(b.build(matrix, "measure.net", "--measure", c.measure), rPeer(c.measure, b.asTSV(matrix)))
		b.report("`"+c.measure+"`, 10,000 × 348", t[0], formatTiming(c.peer, t[1]), checkSpeedup(t[0], t[1], c.times))
	}
}

// measureOptions compares the options that visit all pairs in float64 with a build that screens them.
func measureOptions(b *bench) {
	matrix := b.synthetic(20_000, 100)
	t := b.measure(
		b.build(matrix, "measure.net"),
		b.build(matrix, "measure.net", "--p-values"),
		b.build(matrix, "measure.net", "--rank", "clr"),
	)
	baseline := formatTiming("a plain build", t[0])
	b.report("`--p-values`, 20,000 × 100", t[1], baseline, checkTimeRatio(t[1], t[0], 2))
	b.report("`--rank clr`, 20,000 × 100", t[2], baseline, checkTimeRatio(t[2], t[0], 2))
}

func measureWithMissing(b *bench) {
	for _, c := range []struct {
		shape          string
		genes, samples int
	}{{"2,000 × 500", 2000, 500}, {"20,000 × 1,000", 20_000, 1000}} {
		incomplete := b.ensureInput(fmt.Sprintf("missing-%dx%d.parquet", c.genes, c.samples), func(path string) command {
			return python("synthetic.py", fmt.Sprint(c.genes), fmt.Sprint(c.samples), path, "--missing")
		})
		for _, measure := range []string{"pearson", "spearman"} {
			// One run each, because the largest job takes most of a minute.
			_, actual := b.build(incomplete, "measure.net", "--measure", measure).run()
			_, complete := b.build(b.synthetic(c.genes, c.samples), "measure.net", "--measure", measure).run()
			b.report("`"+measure+"`, "+c.shape+", 5 to 10% missing", actual, formatTiming("none missing", complete),
				checkTimeRatio(actual, complete, 5))
		}
	}
}

func measuresOfAGenome(b *bench) {
	for _, c := range []struct {
		measure, shape string
		genes, samples int
	}{{"partial", "22,746 × 9,953", 22_746, 9953}, {"tom", "24,775 × 348", 24_775, 348}} {
		_, once := b.build(b.synthetic(c.genes, c.samples), "measure.net", "--measure", c.measure, "--memory", "4GiB").run()
		b.report("`"+c.measure+"`, "+c.shape+", `--memory 4GiB`", once, "", checkPeakMemory(once, 4<<30))
	}
}

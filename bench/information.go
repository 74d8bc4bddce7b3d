//go:build unix

package main

func init() {
	suites["measures-mi"] = informationVersusParmigene
	suites["measures-mi-scaling"] = informationScaling
	suites["measures-bc3net"] = measureBootstraps
	suites["measures-bc3net-genome"] = bootstrapsOfAGenome
}

func (b *bench) information(matrix string) command {
	return b.build(matrix, "mi.net", "--measure", "mi")
}

func informationVersusParmigene(b *bench) {
	for _, c := range []struct{ shape, matrix string }{{"200 × 1,676", b.synthetic(200, 1676)}, {"1,000 × 143", b.synthetic(1000, 143)}} {
		t := b.measure(b.information(c.matrix), rPeer("mi", b.asTSV(c.matrix)))
		b.report("`mi`, "+c.shape, t[0], formatTiming("parmigene", t[1]), checkSpeedup(t[0], t[1], 5))
	}
}

func informationScaling(b *bench) {
	sparse := b.ensureInput("sparse-1000x143.tsv", func(path string) command {
		const mostlyZeros = `BEGIN { OFS = "\t" } NR > 1 { base = $2; for (i = 2; i <= NF; i++) $i = int(exp($i - base - 0.4 + NR % 3 / 2)) } { print > out }`
		return command{"awk", "-v", "out=" + path, mostlyZeros, b.asTSV(b.synthetic(1000, 143))}
	})
	t := b.measure(
		b.information(b.synthetic(1000, 143)),
		b.information(sparse),
		b.information(b.synthetic(128, 2000)),
		b.information(b.synthetic(128, 20_000)),
	)
	b.report("`mi`, 1,000 × 143 sparse counts", t[1], formatTiming("no ties", t[0]), checkTimeRatio(t[1], t[0], 1.25))
	// Ten times the samples take 10·√10 times the steps.
	b.report("`mi`, 128 × 20,000", t[3], formatTiming("128 × 2,000", t[2]), checkTimeRatio(t[3], t[2], 40))
}

func measureBootstraps(b *bench) {
	actual := b.measure(b.build(b.synthetic(2000, 348), "bc3net.net", "--measure", "bc3net"))[0]
	b.report("`bc3net`, 2,000 × 348", actual, "")
}

func bootstrapsOfAGenome(b *bench) {
	_, once := b.build(b.arabidopsis(), "bc3net.net", "--measure", "bc3net", "--memory", "256MiB").run()
	b.report("`bc3net`, Arabidopsis 26,610 × 143, `--memory 256MiB`", once, "", checkPeakMemory(once, 256<<20))
}

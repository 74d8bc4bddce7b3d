//go:build unix

package main

func init() {
	suites["measures-pcit"] = measurePCIT
	suites["measures-pcit-genome"] = pcitOfAGenome
	suites["measures-aracne"] = aracneVersusMI
}

func measurePCIT(b *bench) {
	b.report("`pcit`, 2,000 × 70", b.measure(b.build(b.synthetic(2000, 70), "pcit.net", "--measure", "pcit"))[0], "")
}

func pcitOfAGenome(b *bench) {
	_, once := b.build(b.synthetic(24_775, 348), "pcit.net", "--measure", "pcit", "--memory", "4GiB").run()
	b.report("`pcit`, 24,775 × 348, `--memory 4GiB`", once, "", checkPeakMemory(once, 4<<30))
}

// aracneVersusMI shows what testing the trios adds to estimating the information.
func aracneVersusMI(b *bench) {
	matrix := b.synthetic(2000, 70)
	t := b.measure(b.build(matrix, "aracne.net", "--measure", "aracne"), b.build(matrix, "mi.net", "--measure", "mi", "--rank", "none"))
	b.report("`aracne`, 2,000 × 70", t[0], formatTiming("`mi`", t[1]), checkTimeRatio(t[0], t[1], 1.5))
}

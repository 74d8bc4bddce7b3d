//go:build unix

package main

func init() {
	suites["modules-wgcna"] = modulesVersusWGCNA
	suites["modules-preservation"] = preservationVersusWGCNA
	suites["modules-genome"] = modulesOfAGenome
}

func wgcnaModules(matrix string, flags ...string) command {
	return corank(append([]string{"cluster", matrix, "--method", "wgcna", "--power", "6", "--normalize", "none"}, flags...)...)
}

func modulesVersusWGCNA(b *bench) {
	matrix := b.synthetic(10_000, 348)
	// blockwiseModules merges at 0.15.
	t := b.measure(wgcnaModules(matrix, "--merge-height", "0.15", "-o", b.path("modules")), rPeer("modules", b.asTSV(matrix)))
	b.report("WGCNA modules, 10,000 × 348", t[0], formatTiming("blockwiseModules", t[1]), checkSpeedup(t[0], t[1], 3))
}

// preservationVersusWGCNA runs the peer once, because it takes minutes.
func preservationVersusWGCNA(b *bench) {
	const directory = "data/studies/mouse_liver/"
	female := b.asTSV(referencePath(directory + "female.tsv.gz"))
	male := b.asTSV(referencePath(directory + "male.tsv.gz"))
	modules := referencePath(directory + "genes.tsv")
	actual := b.measure(corank("preservation", female, male, "--clusters", modules, "--permutations", "100",
		"--threads", "1", "-o", b.path("preservation.tsv")))[0]
	_, peer := append(rPeer("preservation", female), male, modules).run()
	b.report("Module preservation, mouse liver, 100 permutations, one thread", actual,
		formatTiming("modulePreservation", peer), checkSpeedup(actual, peer, 50))
}

func modulesOfAGenome(b *bench) {
	_, once := wgcnaModules(b.synthetic(33_604, 1676), "--memory", "4GB", "-o", b.path("modules")).run()
	b.report("WGCNA modules in one block, 33,604 × 1,676, `--memory 4GB`", once, "", checkPeakMemory(once, 4e9))
}

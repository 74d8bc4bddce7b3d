//go:build unix

package main

import "fmt"

func init() {
	suites["normalize-peers"] = normalizePeers
	suites["normalize-memory"] = normalizeMemory
}

func (b *bench) normalize(matrix, steps, output string, flags ...string) command {
	return corank(append([]string{"normalize", matrix, "--steps", steps, "-o", b.path(output)}, flags...)...)
}

// normalizePeers times corank from the TSV to a synced matrix, and R on values that are already in memory.
func normalizePeers(b *bench) {
	counts := b.asTSV(referencePath("data/studies/arabidopsis/rnaseq_pooled_counts.tsv.gz"))
	for _, peer := range []struct{ step, name string }{{"tmm", "edgeR"}, {"vst", "DESeq2"}} {
		t := b.measure(b.normalize(counts, peer.step, "normalized.arrow"), rPeer(peer.step, counts))
		b.report(fmt.Sprintf("`%s`, Arabidopsis 26,757 × 143", peer.step), t[0], formatTiming(peer.name, t[1]), checkSpeedup(t[0], t[1], 5))
	}
}

func (b *bench) headlineCounts() string {
	return b.ensureInput("counts-33604x1676.arrow", func(path string) command {
		return corank("simulate", "--counts", "--genes", "33604", "--samples", "1676", "-o", path)
	})
}

func normalizeMemory(b *bench) {
	const steps = "low-count,tmm,log2,quantile"
	counts := b.headlineCounts()
	t := b.measure(b.normalize(counts, steps, "spilled.arrow", "--memory", "192MiB"), b.normalize(counts, steps, "normalized.arrow"))
	same := checkAgreement(command{"cmp", b.path("spilled.arrow"), b.path("normalized.arrow")})
	same.result = "the same bytes"
	b.report(
		"`"+steps+"`, 33,604 × 1,676 (430 MiB), `--memory 192MiB`",
		t[0],
		formatTiming("in memory", t[1]),
		checkPeakMemory(t[0], 192<<20),
		same,
	)
}

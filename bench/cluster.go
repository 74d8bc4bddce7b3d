//go:build unix

package main

import (
	"fmt"
	"path/filepath"
	"runtime"
)

func init() {
	suites["cluster-hcca"] = clusterHCCA
	suites["cluster-mcl"] = clusterMCL
	suites["cluster-leiden"] = clusterLeiden
}

// clusterCommand builds Arabidopsis's network to HRR 30, and returns the command that clusters it.
func (b *bench) clusterCommand(flags ...string) command {
	b.build(b.arabidopsis(), "cluster.net", "--max-rank", "30").run()
	corank("edges", b.path("cluster.net"), "-o", b.path("cluster-edges.tsv")).run()
	return corank(append([]string{"cluster", b.path("cluster.net"), "-o", b.path("clusters.tsv")}, flags...)...)
}

func (b *bench) checkSameClusters(method, other string) check {
	return checkAgreement(command{"Rscript", filepath.Join("bench", "peers", "same_clusters.R"), method, b.path("clusters.tsv"), other})
}

func clusterHCCA(b *bench) {
	b.report("HCCA: Arabidopsis, HRR ≤ 30", b.measure(b.clusterCommand())[0], "")
}

func clusterMCL(b *bench) {
	for _, inflation := range []string{"1.5", "2.0"} {
		actual := b.clusterCommand("--method", "mcl", "--inflation", inflation)
		abc := b.path("cluster.abc")
		const stepWeights = `NR > 1 { print $1 "\t" $2 "\t" ($6 <= 10 ? 15 : $6 <= 20 ? 5 : 3) > out }`
		command{"awk", "-v", "out=" + abc, stepWeights, b.path("cluster-edges.tsv")}.run()
		t := b.measure(
			actual,
			command{"mcl", abc, "--abc", "-I", inflation, "-te", fmt.Sprint(runtime.GOMAXPROCS(0)), "-o", b.path("mcl.txt")},
		)
		b.report(
			"MCL: Arabidopsis, HRR ≤ 30, inflation "+inflation,
			t[0],
			formatTiming("mcl", t[1]),
			checkSpeedup(t[0], t[1], 2),
			b.checkSameClusters("mcl", b.path("mcl.txt")),
		)
	}
}

func clusterLeiden(b *bench) {
	edges := b.path("cluster-edges.tsv")
	t := b.measure(b.clusterCommand("--method", "leiden", "--weights", "none"), rPeer("leiden", edges))
	b.report(
		"Leiden: Arabidopsis, HRR ≤ 30",
		t[0],
		formatTiming("igraph", t[1]),
		checkSpeedup(t[0], t[1], 2),
		b.checkSameClusters("leiden", edges),
	)
}

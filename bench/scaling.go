//go:build unix

package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

func init() {
	suites["cluster-hcca-dense"] = clusterDenseHCCA
	suites["cluster-kmeans"] = scaleKMeans
	suites["query-genes"] = scaleQueryGenes
	suites["robustness"] = measureRobustness
}

func clusterDenseHCCA(b *bench) {
	b.build(b.arabidopsis(), "dense.net", "--max-rank", "100").run()
	network := b.path("dense.net")
	t := b.measure(corank("cluster", network, "--max-rank", "100"), corank("cluster", network, "--max-rank", "30"))
	b.report("HCCA: Arabidopsis, HRR ≤ 100", t[0], formatTiming("HRR ≤ 30", t[1]), checkTimeRatio(t[0], t[1], 15))
}

// scaleQueryGenes compares each query on two simulated studies, whose edges and terms grow with their genes.
func scaleQueryGenes(b *bench) {
	large := b.listGeneQueries("200000")
	small := b.listGeneQueries("20000")
	for i, query := range large {
		t := b.measure(query.command, small[i].command)
		b.report("`"+query.name+"`: 200,000 genes, HRR ≤ 30", t[0], formatTiming("20,000 genes", t[1]),
			checkTimeRatio(t[0], t[1], 13), checkPeakMemory(t[0], query.memoryMiB<<20))
	}
}

// scaleKMeans has no target for the time: ten times the genes have √10 times the clusters, and take
// nearly four times the rounds.
func scaleKMeans(b *bench) {
	measure := func(geneCount string) timing {
		matrix := filepath.Join(b.ensureSimulatedStudy(geneCount), "arrays.tsv")
		return b.measureOnce(corank("cluster", matrix, "--method", "kmeans", "--memory", "512MiB", "-o", b.path("gene-query.tsv")))
	}
	large := measure("200000")
	b.report("k-means: 200,000 × 60, 316 clusters", large, formatTiming("20,000 genes, 100 clusters", measure("20000")),
		checkPeakMemory(large, 512<<20))
}

func (b *bench) ensureSimulatedStudy(geneCount string) string {
	return b.ensureInput("study-"+geneCount, func(path string) command {
		return corank("simulate", "--tutorial", "--genes", geneCount, "-o", path)
	})
}

// geneQuery is a command of scaleQueryGenes, and its memory limit.
type geneQuery struct {
	name      string
	command   command
	memoryMiB int64
}

// listGeneQueries returns the queries on a simulated study of geneCount genes, which it creates if necessary.
func (b *bench) listGeneQueries(geneCount string) (queries []geneQuery) {
	study := b.ensureSimulatedStudy(geneCount)
	network := b.ensureInput("study-"+geneCount+".net", func(path string) command {
		return corank("build", filepath.Join(study, "arrays.tsv"), "--max-rank", "30", "-o", path)
	})
	addQuery := func(name string, memoryMiB int64, flags ...string) {
		args := slices.Concat(strings.Fields(name), flags, []string{network, "--memory", fmt.Sprint(memoryMiB, "MiB")})
		// A child reports the peak memory of this process if that is higher, so no large output is captured.
		args = append(args, "-o", b.path("gene-query.tsv"))
		queries = append(queries, geneQuery{name, corank(args...), memoryMiB})
	}
	addQuery("topology", 512)
	addQuery("cluster --method greedy", 512)
	addQuery("cluster --method leiden", 512)
	addQuery("cluster --method hcca", 640)
	addQuery("cluster --method mcl", 640)
	for _, name := range []string{"known-links", "evaluate --sweep", "predict", "terms"} {
		addQuery(name, 512, "--annotation", filepath.Join(study, "go.tsv"), "--ontology", filepath.Join(study, "go.obo"))
	}
	return queries
}

// measureRobustness compares robustness with its parts: a clustering at each cut, and for
// each repeat a build and a clustering of 80% of the genes.
func measureRobustness(b *bench) {
	const repeatCount = 5
	matrix := b.synthetic(20000, 100)
	network := b.path("robustness.net")
	b.build(matrix, "robustness.net", "--max-rank", "50").run()
	commands := []command{
		corank("robustness", network, "--matrix", matrix, "--normalize", "none", "--repeats", fmt.Sprint(repeatCount)),
		b.build(b.synthetic(16000, 100), "retained.net", "--max-rank", "30"),
		corank("cluster", b.path("retained.net")),
	}
	for rank := 10; rank <= 50; rank += 10 {
		commands = append(commands, corank("cluster", network, "--max-rank", fmt.Sprint(rank)))
	}
	t := b.measure(commands...)
	var parts timing
	for i, part := range t[1:] {
		if i < 2 {
			part.seconds *= repeatCount
		}
		parts.seconds += part.seconds
		parts.peakBytes = max(parts.peakBytes, part.peakBytes)
	}
	b.report("`robustness`: 20,000 × 100", t[0], formatTiming("its builds and clusterings", parts), checkTimeRatio(t[0], parts, 1.5))
}

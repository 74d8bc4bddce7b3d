//go:build unix

package main

import (
	"fmt"
	"slices"
	"strings"
)

func init() {
	suites["joint-gains"] = jointGains
	suites["build-joint"] = jointTime
}

// jointGains gives the table of docs/joint.md.
func jointGains(b *bench) {
	platformPairs := []struct{ organism, counts, arrays string }{
		{"ecoli", "rnaseq_gse96706_counts.tsv.gz", "microarray_ma3.tsv.gz"},
		{"yeast", "rnaseq_pooled_counts.tsv.gz", "microarray_gasch2000.tsv.gz"},
		{"arabidopsis", "rnaseq_pooled_counts.tsv.gz", "microarray_pooled_centred.tsv.gz"},
	}
	var overIntersection, overSingle float64
	for i, pair := range platformPairs {
		directory := referencePath("data/studies/"+pair.organism) + "/"
		counts := b.path("joint-counts.parquet")
		arrays := b.path("joint-arrays.parquet")
		noise := b.path("joint-noise.parquet")
		python("common_genes.py", directory+pair.counts, directory+pair.arrays, counts, arrays, noise).run()
		edgeCount := 30 * int(runMetrics(corank("info", counts))("genes"))
		top := fmt.Sprint(edgeCount)
		evaluate := func(network string) float64 {
			return runMetrics(corank("evaluate", b.path(network), "--top", top,
				"--annotation", directory+"go_annotation.tsv.gz"))("nv_auroc")
		}
		build := func(network string, edgeCount int, args ...string) timing {
			_, t := corank(slices.Concat([]string{"build", "--top", fmt.Sprint(edgeCount), "-o", b.path(network)}, args)...).run()
			return t
		}
		scoreAuto := func(matrices ...string) (float64, timing) {
			t := build("auto.net", edgeCount, append(matrices, "--normalize", "auto")...)
			return evaluate("auto.net"), t
		}

		// These are deep enough for their intersection to have edgeCount edges too.
		build("counts.net", 15*edgeCount, counts)
		build("arrays.net", 15*edgeCount, arrays)
		corank("overlap", b.path("counts.net"), b.path("arrays.net"), "-o", b.path("both.net")).run()
		intersection := evaluate("both.net")
		fromCounts, _ := scoreAuto(counts)
		fromArrays, _ := scoreAuto(arrays)
		joint, jointTiming := scoreAuto(counts, arrays)
		withNoise, _ := scoreAuto(counts, arrays, noise)

		gain := joint - max(fromCounts, fromArrays)
		overSingle += gain / float64(len(platformPairs))
		overIntersection += (joint - intersection) / float64(len(platformPairs))
		checks := []check{
			{fmt.Sprintf("AUROC %.4f (%+.4f on the better platform)", joint, gain), "no loss", gain >= 0},
			{fmt.Sprintf("a matrix of noise adds %+.4f", withNoise-joint), "≥ −0.005", withNoise >= joint-0.005},
		}
		if i == len(platformPairs)-1 {
			checks = append(checks,
				check{fmt.Sprintf("mean gain on the intersection %+.4f", overIntersection), "≥ 0.045", overIntersection >= 0.045},
				check{fmt.Sprintf("mean gain on the better platform %+.4f", overSingle), "≥ 0.015", overSingle >= 0.015})
		}
		reference := fmt.Sprintf("intersection %.4f, counts %.4f, arrays %.4f", intersection, fromCounts, fromArrays)
		b.printRow("joint network: "+pair.organism, jointTiming, reference, checks...)
	}
}

// jointTime compares joint builds with builds of one matrix that has as many samples.
func jointTime(b *bench) {
	const geneCount = 25000
	simulate := func(sampleCount, seed int) string {
		return b.ensureInput(fmt.Sprintf("study-%dx%d-%d.arrow", geneCount, sampleCount, seed), func(path string) command {
			arguments := fmt.Sprintf("simulate --genes %d --samples %d --seed %d -o", geneCount, sampleCount, seed)
			return corank(append(strings.Fields(arguments), path)...)
		})
	}
	buildJoint := func(studyCount, sampleCount int) command {
		c := corank("build", "-o", b.path("joint.net"), "--normalize", "none")
		for seed := range studyCount {
			c = append(c, simulate(sampleCount, seed+1))
		}
		return c
	}
	t := b.measure(buildJoint(4, 400), b.build(simulate(1600, 1), "single.net"))
	b.report("joint `build`, 4 studies of 25,000 × 400", t[0], formatTiming("one matrix", t[1]), checkTimeRatio(t[0], t[1], 1.2))
	t = b.measure(append(buildJoint(200, 50), "--memory", "1GiB"), b.build(simulate(10000, 1), "single.net", "--memory", "1GiB"))
	b.report("joint `build`, 200 studies of 25,000 × 50, `--memory 1GiB`", t[0], formatTiming("one matrix", t[1]),
		checkTimeRatio(t[0], t[1], 1.2), checkPeakMemory(t[0], 1<<30))
}

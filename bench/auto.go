//go:build unix

package main

import (
	"fmt"
	"log"
	"strconv"
	"strings"
)

func init() {
	suites["auto-gains"] = autoGains
	suites["normalize-auto"] = autoTime
}

// autoTime uses counts, which require the most steps, and the default cut, which gives both
// networks the same size.
func autoTime(b *bench) {
	build := func(network string, flags ...string) command {
		return corank(append([]string{"build", b.headlineCounts(), "-o", b.path(network)}, flags...)...)
	}
	t := b.measure(
		build("auto.net", "--normalize", "auto"),
		build("cpm.net"),
		build("small.net", "--normalize", "auto", "--memory", "512MiB"),
	)
	b.report("`build --normalize auto`, 33,604 × 1,676 counts", t[0], formatTiming("without it", t[1]), checkTimeRatio(t[0], t[1], 1.5))
	b.report("`build --normalize auto`, 33,604 × 1,676 counts, `--memory 512MiB`", t[2], formatTiming("in memory", t[0]),
		checkPeakMemory(t[2], 512<<20), b.checkSameBytes("auto.net", "small.net"))
}

// runMetrics runs c, which prints rows of metric and value, and returns a function that looks up
// a value by name.
func runMetrics(c command) func(name string) float64 {
	printed, _ := c.run()
	return func(name string) float64 {
		_, rest, _ := strings.Cut(printed, "\n"+name+"\t")
		text, _, _ := strings.Cut(rest, "\n")
		number, err := strconv.ParseFloat(text, 64)
		if err != nil {
			log.Fatalf("%v printed no %s", c, name)
		}
		return number
	}
}

// recipeScores holds a network's neighbor-voting AUROCs, and the fraction of its edges whose
// genes have a common GO term.
type recipeScores struct {
	byGO, byKEGG, shared float64
	timing
}

// scoreRecipe builds and scores a network of 30 edges a gene.
func (b *bench) scoreRecipe(organism, file string, flags ...string) (s recipeScores) {
	matrix := referencePath("data/" + file)
	network := b.path("recipe.net")
	studies := referencePath("data/studies") + "/"
	edges := 30 * int(runMetrics(corank("info", matrix))("genes"))
	_, s.timing = corank(append([]string{"build", matrix, "-o", network, "--top", fmt.Sprint(edges)}, flags...)...).run()
	byGO := runMetrics(
		corank(
			"evaluate",
			network,
			"--annotation",
			studies+organism+"/go_annotation.tsv.gz",
			"--ontology",
			studies+"go/go-basic.from-GO.db.obo.gz",
		),
	)
	byKEGG := runMetrics(corank("evaluate", network, "--annotation", studies+organism+"/kegg_pathways.tsv", "--annotation-term", "kegg_id"))
	s.byGO = byGO("nv_auroc")
	s.byKEGG = byKEGG("nv_auroc")
	s.shared = byGO("tp") / (byGO("tp") + byGO("fp"))
	return s
}

// autoGains gives the tables of docs/auto.md.
func autoGains(b *bench) {
	const targeted = 5 // The first matrices have targets. The others are only reported.
	var mean float64
	for i, c := range []struct{ organism, file string }{
		{"ecoli", "studies/ecoli/rnaseq_gse96706_counts.tsv.gz"},
		{"ecoli", "studies/ecoli/microarray_ma3.tsv.gz"},
		{"yeast", "studies/yeast/rnaseq_pooled_counts.tsv.gz"},
		{"arabidopsis", "studies/arabidopsis/rnaseq_pooled_counts.tsv.gz"},
		{"arabidopsis", "studies/arabidopsis/microarray_pooled_centred.tsv.gz"},
		{"yeast", "studies/yeast/microarray_gasch2000.tsv.gz"},
		{"yeast", "studies/yeast/rnaseq_barton48_counts.tsv.gz"},
		{"yeast", "studies/yeast/rnaseq_yps606_counts.tsv.gz"},
		{"arabidopsis", "studies/arabidopsis/rnaseq_redmond2024_counts.tsv.gz"},
		{"arabidopsis", "wild/bom_GLDS38_raw_counts.csv"},
		{"arabidopsis", "wild/r_write_table.tsv"},
		{"yeast", "wild/Eng_2010_HS_Arrays.tsv"},
	} {
		baseline := b.scoreRecipe(c.organism, c.file)
		auto := b.scoreRecipe(c.organism, c.file, "--normalize", "auto")
		byMR := b.scoreRecipe(c.organism, c.file, "--normalize", "auto", "--rank", "mr")
		gain := auto.byGO - baseline.byGO
		checks := []check{
			{fmt.Sprintf("AUROC %.3f (%+.3f)", auto.byGO, gain), "no loss", gain >= 0},
			{fmt.Sprintf("%.1f%% share a term", 100*auto.shared), "no fewer", auto.shared >= baseline.shared},
			{result: fmt.Sprintf("KEGG %+.3f; MR adds %+.3f", auto.byKEGG-baseline.byKEGG, byMR.byGO-auto.byGO), met: true},
		}
		mean += gain / targeted
		if i >= targeted {
			checks = []check{{result: checks[0].result, met: true}, {result: checks[1].result, met: true}, checks[2]}
		} else if i == targeted-1 {
			checks = append(checks, check{fmt.Sprintf("mean gain of these five %+.4f", mean), "≥ 0.03", mean >= 0.03})
		}
		b.printRow("`auto`: "+c.file, auto.timing, fmt.Sprintf("default: %.3f, %.1f%%", baseline.byGO, 100*baseline.shared), checks...)
	}
}

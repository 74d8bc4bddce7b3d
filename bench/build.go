//go:build unix

package main

import (
	"fmt"
	"log"
	"path/filepath"
	"strings"

	"github.com/corank/corank/internal/kernel"
)

func init() {
	suites["build-headline-avx2"] = func(b *bench) { b.measureHeadline("avx2", 2.5) }
	suites["build-headline-avx512"] = func(b *bench) { b.measureHeadline("avx512", 3.2) }
	suites["build-memory"] = measureSmallMemory
	suites["build-microarray"] = measureMicroarray
	suites["build-missing"] = measureMissingValues
	suites["build-mr"] = measureMutualRank
	suites["build-real"] = measureRealMatrices
	suites["build-real-rank30"] = measureShallowBuild
	suites["build-scaling"] = measureBuildScaling
	suites["build-threads"] = measureManyThreads
	suites["build-top"] = measureTopCut
}

const headlineJob = "`build`, 33,604 × 1,676"

func (b *bench) build(matrix, network string, flags ...string) command {
	return corank(append([]string{"build", matrix, "-o", b.path(network), "--normalize", "none"}, flags...)...)
}

func (b *bench) ensureHeadlineMatrix() string { return b.synthetic(33604, 1676) }

// buildHeadline returns the command that builds the headline matrix to HRR 1500.
func (b *bench) buildHeadline(network string, flags ...string) command {
	return b.build(b.ensureHeadlineMatrix(), network, append([]string{"--max-rank", "1500"}, flags...)...)
}

// measureHeadlineVariant times the headline build with flags, as other.net, in alternation with
// the plain one. A shared baseline would hide a small difference in the machine's drift.
func (b *bench) measureHeadlineVariant(flags ...string) (actual, baseline timing) {
	t := b.measure(b.buildHeadline("other.net", flags...), b.buildHeadline("hrr.net"))
	return t[0], t[1]
}

// buildTop returns the command that stores the headline matrix's best 10M edges as top.net.
func (b *bench) buildTop() command {
	return b.build(b.ensureHeadlineMatrix(), "top.net", "--top", "10M")
}

// measureTopBaseline returns the timing of buildTop, for suites that also read its network.
func (b *bench) measureTopBaseline() timing { return b.measureOnce(b.buildTop()) }

// numpyNetwork is the name of the file that the NumPy peer writes.
const numpyNetwork = "numpy.parquet"

func (b *bench) numpy(matrix, maxRank string) command {
	return python("numpy_hrr.py", matrix, b.path(numpyNetwork), "--max-hrr", maxRank)
}

func (b *bench) checkAgainstFloat64(matrix, network, maxRank string) check {
	reference := b.ensureInput("float64-hrr"+maxRank+"-"+filepath.Base(matrix), func(path string) command {
		return python("numpy_hrr.py", matrix, path, "--max-hrr", maxRank, "--float64")
	})
	return checkAgreement(python("agreement.py", matrix, b.path(network), reference, maxRank))
}

// measureHeadline compares the kernel set called kernelName with NumPy. If the processor has a
// faster set, NumPy is restricted to OpenBLAS's AVX2 kernel.
func (b *bench) measureHeadline(kernelName string, minSpeedup float64) {
	if _, err := kernel.Lookup(kernelName); err != nil {
		log.Printf("%s is skipped: this processor lacks %s", b.suite, kernelName)
		return
	}
	matrix := b.ensureHeadlineMatrix()
	actual := b.buildHeadline("hrr.net")
	peer := b.numpy(matrix, "1500")
	if kernel.Available()[0].Name != kernelName {
		actual = append(actual, "--kernel", kernelName)
		peer = append(command{"env", "OPENBLAS_CORETYPE=Haswell"}, peer...)
	}
	t := b.measure(actual, peer)
	b.report(fmt.Sprintf("%s, HRR ≤ 1500, %s kernels", headlineJob, kernelName), t[0], formatTiming("NumPy", t[1]),
		checkSpeedup(t[0], t[1], minSpeedup), checkPeakMemory(t[0], 1200e6), b.checkAgainstFloat64(matrix, "hrr.net", "1500"))
}

// measureTopCut compares --top with the deepest --max-rank whose edges it stores completely.
func measureTopCut(b *bench) {
	b.buildTop().run()
	maxRank := fmt.Sprint(runMetrics(corank("info", b.path("top.net")))("complete_to"))
	t := b.measure(b.buildTop(), b.build(b.ensureHeadlineMatrix(), "other.net", "--max-rank", maxRank))
	b.report(headlineJob+", `--top 10M`", t[0], formatTiming("`--max-rank "+maxRank+"`", t[1]), checkTimeRatio(t[0], t[1], 1.1))
}

func measureMutualRank(b *bench) {
	t := b.measure(b.build(b.ensureHeadlineMatrix(), "other.net", "--rank", "mr", "--top", "10M"), b.buildTop())
	b.report(headlineJob+", `--rank mr --top 10M`", t[0], formatTiming("HRR, `--top 10M`", t[1]), checkTimeRatio(t[0], t[1], 2))
}

func measureSmallMemory(b *bench) {
	actual, baseline := b.measureHeadlineVariant("--memory", "512MiB")
	b.report(headlineJob+", HRR ≤ 1500, `--memory 512MiB`", actual, formatTiming("in memory", baseline),
		checkTimeRatio(actual, baseline, 1.25), checkPeakMemory(actual, 512<<20), b.checkSameBytes("hrr.net", "other.net"))
}

// measureManyThreads compares processor time and memory, which do not require 64 cores.
func measureManyThreads(b *bench) {
	const maxMemoryRatio = 1.25
	actual, baseline := b.measureHeadlineVariant("--threads", "64")
	b.report(headlineJob+", HRR ≤ 1500, `--threads 64`", actual, formatTiming("default threads", baseline),
		checkRatio("the processor time", actual.cpuSeconds/baseline.cpuSeconds, 1.1),
		checkRatio("the memory", float64(actual.peakBytes)/float64(baseline.peakBytes), maxMemoryRatio),
		b.checkSameBytes("hrr.net", "other.net"))
}

func (b *bench) compareWithNumPy(name, matrix, maxRank string, minSpeedup float64) {
	t := b.measure(b.build(matrix, "other.net", "--max-rank", maxRank), b.numpy(matrix, maxRank))
	b.report(fmt.Sprintf("`build`, %s, HRR ≤ %s", name, maxRank), t[0], formatTiming("NumPy", t[1]),
		checkSpeedup(t[0], t[1], minSpeedup), b.checkAgainstFloat64(matrix, "other.net", maxRank))
}

func measureMicroarray(b *bench) {
	b.compareWithNumPy("22,746 × 9,953", b.synthetic(22746, 9953), "1700", 2.3)
}

// ensureStudy returns, as Parquet, the non-constant genes of the reference matrix data/studies/NAME.tsv.gz.
func (b *bench) ensureStudy(name string) string {
	return b.ensureInput(strings.ReplaceAll(name, "/", "-")+".parquet", func(path string) command {
		return python("varying.py", referencePath("data/studies/"+name+".tsv.gz"), path)
	})
}

func (b *bench) arabidopsis() string { return b.ensureStudy("arabidopsis/rnaseq_pooled_counts") }

func measureRealMatrices(b *bench) {
	for _, study := range []struct{ label, name string }{
		{"Arabidopsis counts 26,610 × 143", "arabidopsis/rnaseq_pooled_counts"},
		{"Arabidopsis arrays 14,710 × 64", "arabidopsis/microarray_pooled_centred"},
		{"B. subtilis arrays 4,218 × 266", "bsubtilis/microarray"},
	} {
		b.compareWithNumPy(study.label, b.ensureStudy(study.name), "1000", 3.5)
	}
}

func measureShallowBuild(b *bench) {
	b.compareWithNumPy("Arabidopsis counts 26,610 × 143", b.arabidopsis(), "30", 3)
}

func measureMissingValues(b *bench) {
	gasch := b.asTSV(referencePath("data/studies/yeast/microarray_gasch2000.tsv.gz"))
	t := b.measure(b.build(gasch, "other.net"), rPeer("missing", gasch))
	b.report("`build`, yeast arrays 6,152 × 173 with missing values", t[0], formatTiming("WGCNA", t[1]), checkSpeedup(t[0], t[1], 3))
}

func measureBuildScaling(b *bench) {
	const largeGenes, typicalGenes = 200_000, 33_604
	t := b.measure(
		b.build(b.synthetic(largeGenes, 500), "other.net", "--top", "10M", "--memory", "2GiB"),
		b.build(b.synthetic(typicalGenes, 500), "other.net", "--top", "10M", "--memory", "2GiB"),
	)
	const productRatio = 1.0 * largeGenes * largeGenes / (typicalGenes * typicalGenes)
	b.report("`build`, 200,000 × 500, `--top 10M --memory 2GiB`", t[0], formatTiming("33,604 × 500", t[1]),
		checkRatio("the time per multiply-add", t[0].seconds/t[1].seconds/productRatio, 1), checkPeakMemory(t[0], 2<<30))

	long := b.ensureInput("simulated-5000x100000.arrow", func(path string) command {
		return corank("simulate", "--genes", "5000", "--samples", "100000", "-o", path)
	})
	_, once := b.build(long, "other.net", "--memory", "512MiB").run()
	b.report("`build`, 5,000 × 100,000 from Arrow, `--memory 512MiB`", once, "", checkPeakMemory(once, 512<<20))
}

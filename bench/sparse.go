//go:build unix

package main

import (
	"fmt"
	"os"
	"strconv"
)

func init() {
	suites["build-sparse"] = measureSparseBuild
	suites["build-sparse-scaling"] = measureSparseScaling
	suites["import-sparse"] = measureSparseImport
}

const (
	umiCellCount = 50_000
	sparseJob    = "`build`, 20,000 × 50,000 UMI counts from MatrixMarket, HRR ≤ 100"
)

// ensureUMICounts returns a MatrixMarket directory of 20,000 genes, in which about 4.5% of the values are not 0.
// It holds copyCount copies of each of umiCellCount cells.
func (b *bench) ensureUMICounts(copyCount int) string {
	return b.ensureInput(fmt.Sprint("umi-", copyCount*umiCellCount), func(path string) command {
		if copyCount > 1 {
			return python("repeat_cells.py", b.ensureUMICounts(1), strconv.Itoa(copyCount), path)
		}
		return python("synthetic_umi.py", "20000", strconv.Itoa(umiCellCount), path)
	})
}

func (b *bench) buildSparse() command {
	return b.build(b.ensureUMICounts(1), "sparse.net", "--max-rank", "100")
}

func measureSparseBuild(b *bench) {
	counts := b.ensureUMICounts(1)
	t := b.measure(
		b.buildSparse(),
		python("scipy_sparse_hrr.py", counts, b.path("scipy.parquet"), "--max-hrr", "100"),
		corank("build", counts, "-o", b.path("other.net"), "--max-rank", "100"),
	)
	b.report(sparseJob, t[0], formatTiming("SciPy", t[1]), checkSpeedup(t[0], t[1], 3), checkPeakMemory(t[0], 1<<30))
	b.report(sparseJob+", with the default correction", t[2], formatTiming("as given", t[0]), checkTimeRatio(t[2], t[0], 1.3))
}

// measureSparseScaling repeats each cell ten times. The build then does the work of ten times
// as many independent cells, which would take minutes to simulate.
func measureSparseScaling(b *bench) {
	large := b.ensureUMICounts(10)
	defer os.RemoveAll(large) // It takes 6 GB.
	baseline := b.measureOnce(b.buildSparse())
	_, actual := b.build(large, "other.net", "--max-rank", "100", "--memory", "2GiB").run()
	b.report("`build`, 20,000 × 500,000 UMI counts, `--memory 2GiB`", actual, formatTiming("50,000 cells", baseline),
		checkTimeRatio(actual, baseline, 11), checkPeakMemory(actual, 2<<30))
}

func measureSparseImport(b *bench) {
	const maxBytesPerValue = 12
	counts := b.ensureUMICounts(1)
	actual := b.measure(corank("import", counts, "-o", b.path("sparse.arrow")))[0]
	printed, _ := command{"awk", "!/^%/ { print $3; exit }", counts + "/matrix.mtx"}.run()
	bytesPerValue := float64(exitOnError(os.Stat(b.path("sparse.arrow"))).Size()) / exitOnError(strconv.ParseFloat(printed, 64))
	b.report("`import`, 20,000 × 50,000 UMI counts from MatrixMarket", actual, "", check{
		formatNumber(bytesPerValue) + " bytes per non-zero value", fmt.Sprint("≤ ", maxBytesPerValue), bytesPerValue <= maxBytesPerValue,
	})
}

//go:build unix

package main

import (
	"fmt"
	"log"
	"strconv"
)

func init() { suites["import"] = importText }

// importText compares corank's entire process, including the sync of its output, with the call
// of fread alone.
func importText(b *bench) {
	source := b.synthetic(33604, 1676)
	text := b.ensureInput("synthetic-33604x1676.tsv", func(path string) command { return python("to_tsv.py", source, path) })
	actual := b.measure(corank("import", text, "-o", b.path("imported.arrow")))[0]

	fread := command{
		"Rscript",
		"-e",
		fmt.Sprintf(
			`data.table::setDTthreads(0); invisible(data.table::fread(%[1]q, nrows = 1)); cat(system.time(data.table::fread(%[1]q))[["elapsed"]])`,
			text,
		),
	}
	var peer timing
	for run := range b.runCount {
		printed, t := fread.run()
		seconds, err := strconv.ParseFloat(printed, 64)
		if err != nil {
			log.Fatal(err)
		}
		if run == 0 || seconds < peer.seconds {
			peer = timing{seconds: seconds, peakBytes: t.peakBytes}
		}
	}
	b.report(
		"`import`, 33,604 × 1,676 from TSV",
		actual,
		formatTiming("fread", peer),
		checkTimeRatio(actual, peer, 1),
		checkPeakMemory(actual, 256e6),
		checkAgreement(python("same_values.py", text, b.path("imported.arrow"))),
	)
}

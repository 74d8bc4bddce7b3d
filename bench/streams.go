//go:build unix

package main

import "strconv"

func init() { suites["streams"] = measureStreams }

func measureStreams(b *bench) {
	// The stream is stored, so that the row does not include the work of its producer.
	encodeHeadlineMatrix := func(path string) command { return corank("import", b.ensureHeadlineMatrix(), "-o", path) }
	stored := b.ensureInput("synthetic-33604x1676.arrow", encodeHeadlineMatrix)
	stream := b.ensureInput("synthetic-33604x1676.arrows", encodeHeadlineMatrix)
	piped := append(command{"sh", "-c", `cat "$0" | "$@"`, stream}, b.build("-", "piped.net", "--max-rank", "1500")...)
	t := b.measure(piped, b.build(stored, "stored.net", "--max-rank", "1500"))
	b.report("33,604 × 1,676, HRR ≤ 1500, from a piped Arrow stream", t[0], formatTiming("from a stored matrix", t[1]),
		checkTimeRatio(t[0], t[1], 1.15), b.checkSameBytes("piped.net/edges", "stored.net/edges"))

	network := b.ensureNetwork("query-pearson.net", "--top", "10M")
	t = b.measureEdgeReads(network, "stream", "parquet")
	b.report("10M edges streamed to pyarrow", t[0], formatTiming("pyarrow reading the Parquet", t[1]),
		checkSpeedup(t[0], t[1], 1), checkAgreement(python("read_edges.py", "compare", network)))
}

// measureEdgeReads alternates methods, and returns the median time that read_edges.py reports for each, which
// excludes Python's start-up. The peak memory is Python's, and so includes the table.
func (b *bench) measureEdgeReads(network string, methods ...string) []timing {
	results := make([]timing, len(methods))
	seconds := make([][]float64, len(methods))
	for range b.runCount {
		for i, method := range methods {
			printed, t := python("read_edges.py", method, network).run()
			seconds[i] = append(seconds[i], exitOnError(strconv.ParseFloat(printed, 64)))
			t.seconds = computeMedian(seconds[i])
			results[i] = t
		}
	}
	return results
}

//go:build unix

package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
)

func init() { suites["lake"] = measureLake }

// measureLake times one DuckDB process that reads views.sql and then queries one network of a
// million edges. It allows a factor of 1.5, which is the variation of so short a process.
func measureLake(b *bench) {
	const networkCount = 100
	network := b.ensureInput("lake-source.net", func(path string) command {
		return corank("build", b.synthetic(10000, 50), "-o", path, "--normalize", "none", "--top", "1M")
	})
	small := b.path("lake-1")
	large := b.path("lake-100")
	corank("export", network, small, "--name", "n0").run()
	corank("export", network, large, "--name", "n0").run()
	// The other networks have as many files, but a tenth of the edges.
	for i := 1; i < networkCount; i++ {
		corank("export", network, large, "--name", fmt.Sprint("n", i), "--top", "10%").run()
	}
	query := func(lake string) command {
		return command{
			"duckdb", "-csv", "-c", "SET VARIABLE lake = " + quoteSQL(lake), "-f", filepath.Join(lake, "views.sql"),
			"-c", "FROM neighbors('n0', 'G0001234') LIMIT 50",
		}
	}
	t := b.measure(query(large), query(small))
	actual, _ := query(large).run()
	expected, _ := query(small).run()
	b.report("one network's query in DuckDB, in a lake of 100 networks", t[0], formatTiming("in a lake of one", t[1]),
		checkTimeRatio(t[0], t[1], 1.5), check{result: "the same rows", met: actual != "" && actual == expected})
	if err := os.RemoveAll(large); err != nil {
		log.Fatal(err)
	}
}

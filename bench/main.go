//go:build unix

// Bench times corank and its peers, checks the ratios against their targets, and regenerates
// the table of docs/performance.md.
//
// It runs in the module's root directory, and requires corank and the peers on PATH, which
// make bench arranges. The exit status is 1 if a target is missed.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"regexp"
	"runtime"
	"slices"
	"time"
)

// suites holds groups of measurements that share inputs, by name. Each file registers its
// suites in init. A suite that reports no row keeps its stored rows.
var suites = map[string]func(*bench){}

func main() {
	log.SetFlags(0)
	only := flag.String("only", "", "run the suites whose names match this `regexp`")
	list := flag.Bool("list", false, "print the matching suites and their stored rows, and run nothing")
	runCount := flag.Int("runs", 3, "time each command this many times")
	workDir := flag.String("work", "bench/work", "cache inputs, and write outputs, in this `directory`")
	processor := flag.String("processor", readProcessorName(), "record this processor `name` on each row")
	save := flag.Bool("save", true, "replace the rows of each suite in "+resultsPath+" and "+pagePath)
	flag.Parse()
	if *runCount < 1 {
		log.Fatalf("-runs must be at least 1, got %d", *runCount)
	}
	pattern := exitOnError(regexp.Compile(*only))
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(suites)), func(name string) bool { return !pattern.MatchString(name) })
	if len(names) == 0 {
		log.Fatalf("-only %q matches no suite; -list prints their names", *only)
	}
	stored := exitOnError(readResults(resultsPath))
	if *list {
		printSuites(names, stored)
		return
	}
	exitOnError(0, os.MkdirAll(*workDir, 0o777))
	b := &bench{
		workDir:   *workDir,
		runCount:  *runCount,
		processor: fmt.Sprintf("%s, %d cores", *processor, runtime.GOMAXPROCS(0)),
		timings:   map[string]timing{},
	}
	fmt.Print(tableHeader)
	for _, name := range names {
		start := time.Now()
		b.suite = name
		b.rows = nil
		suites[name](b)
		log.Printf("%s took %v", name, time.Since(start).Round(time.Second))
		if *save && len(b.rows) > 0 {
			stored = replaceSuiteRows(stored, b.rows)
			exitOnError(0, saveResults(stored, resultsPath, pagePath))
		}
	}
	if b.missedCount > 0 {
		log.Fatalf("%d of %d rows missed their targets", b.missedCount, b.rowCount)
	}
}

// printSuites prints each name, followed by the time and job of that suite's rows in stored.
func printSuites(names []string, stored []row) {
	for _, name := range names {
		fmt.Println(name)
		for _, r := range stored {
			if r.Suite == name {
				fmt.Printf("%10s s  %s\n", formatNumber(r.Seconds), r.Job)
			}
		}
	}
}

// readProcessorName returns the model name that Linux reports, or else the architecture.
func readProcessorName() string {
	cpuInfo, _ := os.ReadFile("/proc/cpuinfo")
	if match := regexp.MustCompile(`(?m)^model name\s*: (.+)$`).FindSubmatch(cpuInfo); match != nil {
		return string(match[1])
	}
	return runtime.GOARCH
}

func exitOnError[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

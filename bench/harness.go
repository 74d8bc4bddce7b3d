//go:build unix

package main

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/corank/corank/internal/resource"
)

// bench holds the settings and results of a run.
type bench struct {
	workDir, processor    string
	runCount              int
	rowCount, missedCount int
	// suite is the name of the running suite, and rows holds the timings that it has reported.
	suite string
	rows  []row
	// timings holds the latest result of measure for each command line.
	timings map[string]timing
}

// command is a program and its arguments.
type command []string

func corank(args ...string) command { return append(command{"corank", "--quiet", "--force"}, args...) }

func python(script string, args ...string) command {
	return append(command{"python3", filepath.Join("bench", "peers", script)}, args...)
}

// rPeer returns the command for one task of r_peers.R. Its time is the number that it prints,
// which excludes R's start-up and reading file.
func rPeer(task, file string) command { return command{"Rscript", rPeers, task, file} }

var rPeers = filepath.Join("bench", "peers", "r_peers.R")

// timing is the wall time and peak resident memory of a process.
type timing struct {
	seconds   float64
	peakBytes int64
	// cpuSeconds is the user and system time of one run, in seconds.
	cpuSeconds float64
}

// tryRun runs c, and returns its standard output and timing.
func (c command) tryRun() (stdout string, t timing, err error) {
	process := exec.Command(c[0], c[1:]...)
	// These pin OpenBLAS to an older, slower kernel.
	process.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "OPENBLAS_CORETYPE=") || strings.HasPrefix(v, "OPENBLAS_L2_SIZE=")
	})
	var out, errs bytes.Buffer
	process.Stdout = &out
	process.Stderr = &errs
	start := time.Now()
	if err := process.Run(); err != nil {
		return strings.TrimSpace(out.String()), t, fmt.Errorf("%s: %w\n%s", strings.Join(c, " "), err, &errs)
	}
	t = timingOf(process.ProcessState, start)
	stdout = strings.TrimSpace(out.String())
	if slices.Contains(c, rPeers) {
		t.seconds, err = strconv.ParseFloat(strings.TrimSpace(stdout[strings.LastIndexByte(stdout, '\n')+1:]), 64)
	}
	return stdout, t, err
}

func timingOf(state *os.ProcessState, start time.Time) timing {
	t := timing{time.Since(start).Seconds(), state.SysUsage().(*syscall.Rusage).Maxrss, (state.UserTime() + state.SystemTime()).Seconds()}
	if runtime.GOOS != "darwin" {
		t.peakBytes *= 1024
	}
	return t
}

// run is tryRun that exits on an error.
func (c command) run() (stdout string, t timing) {
	stdout, t, err := c.tryRun()
	if err != nil {
		log.Fatal(err)
	}
	return stdout, t
}

// removeNetwork deletes the network that an earlier run of c built, if c is a build or its NumPy peer.
// Replacing it would add the file system's time for freeing the blocks.
func (c command) removeNetwork() {
	for i, argument := range c {
		if filepath.Base(argument) == numpyNetwork || i > 0 && c[i-1] == "-o" && slices.Contains(c, "build") {
			exitOnError(0, os.RemoveAll(argument))
		}
	}
}

// maxWarmUpTime separates commands that a cold start affects from those too slow to repeat.
const maxWarmUpTime = time.Second

// measure runs commands in alternation, b.runCount times each, and returns the median times and
// maximum peak memory of each. A first run shorter than maxWarmUpTime is discarded as a warm-up.
func (b *bench) measure(commands ...command) []timing {
	runs := make([][]timing, len(commands))
	for round := range b.runCount {
		for i, c := range commands {
			c.removeNetwork()
			start := time.Now()
			_, t := c.run()
			if round == 0 && time.Since(start) < maxWarmUpTime {
				c.removeNetwork()
				_, t = c.run()
			}
			runs[i] = append(runs[i], t)
		}
	}
	result := make([]timing, len(commands))
	for i, c := range commands {
		var seconds, cpuSeconds []float64
		for _, t := range runs[i] {
			seconds = append(seconds, t.seconds)
			cpuSeconds = append(cpuSeconds, t.cpuSeconds)
			result[i].peakBytes = max(result[i].peakBytes, t.peakBytes)
		}
		result[i].seconds = computeMedian(seconds)
		result[i].cpuSeconds = computeMedian(cpuSeconds)
		b.timings[strings.Join(c, "\x00")] = result[i]
	}
	return result
}

func computeMedian(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// measureOnce returns the timing of a baseline that several suites share, and measures c only if
// this process has not yet done so.
func (b *bench) measureOnce(c command) timing {
	if t, found := b.timings[strings.Join(c, "\x00")]; found {
		return t
	}
	return b.measure(c)[0]
}

func (b *bench) path(name string) string { return filepath.Join(b.workDir, name) }

// ensureInput returns the path of the input file called name. If the file does not exist, the
// command that create returns generates it. A regular file is read into the page cache, so that
// the first command to be timed has no disadvantage.
func (b *bench) ensureInput(name string, create func(path string) command) string {
	path := b.path(name)
	if _, err := os.Stat(path); err != nil {
		partial := b.path("partial-" + name)
		create(partial).run()
		if err := os.Rename(partial, path); err != nil {
			log.Fatal(err)
		}
	}
	file := exitOnError(os.Open(path))
	defer func() { _ = file.Close() }()
	if exitOnError(file.Stat()).Mode().IsRegular() {
		exitOnError(io.Copy(io.Discard, file))
	}
	return path
}

func (b *bench) synthetic(genes, samples int) string {
	return b.ensureInput(fmt.Sprintf("synthetic-%dx%d.parquet", genes, samples), func(path string) command {
		return python("synthetic.py", fmt.Sprint(genes), fmt.Sprint(samples), path)
	})
}

// asTSV returns the path of a matrix as plain TSV.
func (b *bench) asTSV(matrix string) string {
	name, _, _ := strings.Cut(filepath.Base(matrix), ".")
	return b.ensureInput(name+".tsv", func(path string) command { return corank("import", matrix, "-o", path) })
}

// referencePath returns the path of a file of the reference data.
func referencePath(name string) string {
	dir := os.Getenv("CORANK_REFERENCE_DATA")
	if dir == "" {
		log.Fatalf("%s is needed: set CORANK_REFERENCE_DATA, or leave this suite out with -only", name)
	}
	return filepath.Join(dir, name)
}

// check is one measured result and its target. An agreement check has no target.
type check struct {
	result, target string
	met            bool
}

// checkSpeedup checks that actual is at least minRatio times as fast as peer.
func checkSpeedup(actual, peer timing, minRatio float64) check {
	ratio := peer.seconds / actual.seconds
	return check{formatNumber(ratio) + "× as fast", fmt.Sprintf("≥ %v×", minRatio), ratio >= minRatio}
}

// checkTimeRatio checks that actual takes at most maxRatio times as long as baseline.
func checkTimeRatio(actual, baseline timing, maxRatio float64) check {
	return checkRatio("the time", actual.seconds/baseline.seconds, maxRatio)
}

// checkRatio checks that ratio, of the quantity that it names, is at most maxRatio.
func checkRatio(quantity string, ratio, maxRatio float64) check {
	return check{formatNumber(ratio) + "× " + quantity, fmt.Sprintf("≤ %v×", maxRatio), ratio <= maxRatio}
}

// checkPeakMemory checks that the peak memory of actual is at most bytes.
func checkPeakMemory(actual timing, bytes int64) check {
	return check{"", "≤ " + resource.FormatBytes(bytes), actual.peakBytes <= bytes}
}

// checkAgreement runs c, which prints the agreement of two results and fails if they disagree.
func checkAgreement(c command) check {
	summary, _, err := c.tryRun()
	if err != nil {
		log.Print(err)
	}
	return check{result: summary, met: err == nil}
}

func formatTiming(name string, t timing) string {
	return fmt.Sprintf("%s: %s s, %s", name, formatNumber(t.seconds), formatBytes(t.peakBytes))
}

// report prints one row, and adds it to the stored results. job must be unique among all suites,
// and complete without the row above. baseline describes the run that actual is compared with.
func (b *bench) report(job string, actual timing, baseline string, checks ...check) {
	b.rows = append(b.rows, b.printRow(job, actual, baseline, checks...))
}

// printRow is report without storing the row, for results that measure quality and not speed.
func (b *bench) printRow(job string, actual timing, baseline string, checks ...check) row {
	var results, targets, agreement []string
	missed := false
	for _, c := range checks {
		mark := ""
		if !c.met {
			mark = " **missed**"
			missed = true
		}
		if c.target == "" {
			agreement = append(agreement, c.result+mark)
			continue
		}
		targets = append(targets, c.target+mark)
		if c.result != "" {
			results = append(results, c.result)
		}
	}
	b.rowCount++
	if missed {
		b.missedCount++
	}
	r := row{
		Suite:     b.suite,
		Job:       job,
		Seconds:   math.Round(actual.seconds*1e5) / 1e5,
		PeakBytes: actual.peakBytes,
		Baseline:  baseline,
		Result:    strings.Join(results, ", "),
		Target:    strings.Join(targets, ", "),
		Agreement: strings.Join(agreement, "; "),
		Processor: b.processor,
	}
	fmt.Print(r)
	return r
}

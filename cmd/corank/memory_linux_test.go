//go:build !race

package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/corank/corank/internal/testutil"
)

func measurePeakMiB(t *testing.T, command *exec.Cmd) int {
	t.Helper()
	// Linux starts a child's peak from that of its parent, which earlier tests have raised.
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		t.Log("the peak may be this test's own:", err)
	}
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	return int(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10)
}

// The limit that a MemoryError states must be accepted, and must bound the peak.
func TestBuildPeakMemoryWithinLimit(t *testing.T) {
	for _, test := range []struct{ genes, samples, suffix, rank, top, steps string }{
		{"9000", "1200", "parquet", "hrr", "3M", "none"},
		{"12000", "30", "tsv", "mr", "1M", "none"},
		{"400", "40000", "arrow", "none", "5%", "none"},
		{"300", "1500", "arrow", "hrr", "5%", "auto"},
	} {
		directory := t.TempDir()
		input := filepath.Join(directory, "study."+test.suffix)
		simulate := exec.Command("corank", "simulate", "--genes", test.genes, "--samples", test.samples, "-o", input)
		if out, err := simulate.CombinedOutput(); err != nil {
			t.Fatal(err, string(out))
		}
		build := func(mebibytes int) *exec.Cmd {
			return exec.Command("corank", "build", input, "-o", filepath.Join(directory, "net"), "--force", "--threads", "8",
				"--rank", test.rank, "--top", test.top, "--normalize", test.steps, "--memory", fmt.Sprint(mebibytes, "MiB"))
		}
		rejection, _ := build(10).CombinedOutput()
		match := regexp.MustCompile(`needs --memory (\d+)MiB`).FindSubmatch(rejection)
		if match == nil {
			t.Fatalf("%v: 10 MiB gave %q", test, rejection)
		}
		requiredMiB, _ := strconv.Atoi(string(match[1]))
		for _, limitMiB := range []int{requiredMiB, 2 * requiredMiB} {
			peak := measurePeakMiB(t, build(limitMiB))
			t.Logf("%v: %d of %d MiB", test, peak, limitMiB)
			if peak >= limitMiB {
				t.Errorf("%v: a peak of %d MiB under a budget of %d", test, peak, limitMiB)
			}
		}
	}
}

// writeNumberedRows writes header and then rowCount rows, formatted by rowFormat from the row's number.
func writeNumberedRows(path, header, rowFormat string, rowCount int) {
	file := testutil.Must(os.Create(path))
	out := bufio.NewWriter(file)
	testutil.Must(fmt.Fprintln(out, header))
	for row := range rowCount {
		testutil.Must(fmt.Fprintf(out, rowFormat+"\n", row+1))
	}
	testutil.Must(0, errors.Join(out.Flush(), file.Close()))
}

func TestQueryPeakMemoryWithinLimit(t *testing.T) {
	testutil.SkipIfShort(t)
	const limitMiB = 256
	directory := t.TempDir()
	mustRun(t, directory, "corank simulate --genes 1500 --samples 12 -o study.tsv", "corank build study.tsv -o net --top 1M")
	writeNumberedRows(filepath.Join(directory, "labels.tsv"), "gene\tdescription", "G%05[1]d\tprotein of family %[1]d", 1_000_000)
	writeNumberedRows(filepath.Join(directory, "ids.tsv"), "probe\tgene", "G%05[1]d\tLOC%[1]d", 2_000_000)
	for _, arguments := range []string{
		"edges net -o edges.xlsx",
		"edges net --top 100 --labels labels.tsv",
		"overlap net net --top 100 --id-map ids.tsv",
	} {
		command := exec.Command("corank", append(strings.Fields(arguments), "--memory", fmt.Sprint(limitMiB, "MiB"))...)
		command.Dir = directory
		peakMiB := measurePeakMiB(t, command)
		t.Logf("%s: %d MiB", arguments, peakMiB)
		if peakMiB >= limitMiB {
			t.Errorf("%s: the peak is %d MiB, expected less than %d", arguments, peakMiB, limitMiB)
		}
	}
}

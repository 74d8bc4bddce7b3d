//go:build unix

package main

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/internal/testutil"
)

var update = flag.Bool("update", false, "regenerate the table of "+pagePath+" from "+resultsPath)

func TestFormatNumberHasTwoSignificantDigits(t *testing.T) {
	for value, expected := range map[float64]string{
		0.00144: "0.0014", 0.0996: "0.10", 1: "1.0", 6.73: "6.7", 9.97: "10", 17.6: "18", 682: "680", 12345: "12000",
	} {
		if actual := formatNumber(value); actual != expected {
			t.Errorf("formatNumber(%v) = %s, expected %s", value, actual, expected)
		}
	}
}

func TestReplaceSuiteRowsKeepsOtherSuites(t *testing.T) {
	stored := []row{{Suite: "import", Job: "old"}, {Suite: "removed"}, {Suite: "serve", Job: "b"}, {Suite: "serve", Job: "a"}}
	measured := []row{{Suite: "import", Job: "new"}, {Suite: "import", Job: "added"}}
	expected := slices.Concat(measured, stored[2:])
	if actual := replaceSuiteRows(stored, measured); !slices.Equal(actual, expected) {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}

func TestPageMatchesResults(t *testing.T) {
	t.Chdir("..")
	rows := testutil.Must(readResults(resultsPath))
	if *update {
		if err := saveResults(rows, resultsPath, pagePath); err != nil {
			t.Fatal(err)
		}
	}
	page := string(testutil.Must(os.ReadFile(pagePath)))
	if testutil.Must(renderPage(page, rows)) != page {
		t.Errorf("the table of %s differs from %s; run go test ./bench -update", pagePath, resultsPath)
	}
	isListed := map[string]bool{}
	for _, r := range rows {
		if isListed[r.Job] || suites[r.Suite] == nil {
			t.Errorf("job %q is repeated, or its suite %q does not exist", r.Job, r.Suite)
		}
		isListed[r.Job] = true
	}
}

func TestMeasureOnceReusesTiming(t *testing.T) {
	logPath := filepath.Join(t.TempDir(), "runs.log")
	appendLine := command{"sh", "-c", `echo run >> "$0"`, logPath}
	b := &bench{runCount: 3, timings: map[string]timing{}}
	measured := b.measure(appendLine)[0]
	if reused := b.measureOnce(appendLine); reused != measured {
		t.Errorf("measureOnce returned %v, expected %v", reused, measured)
	}
	// A loaded machine may exceed maxWarmUpTime, so that the first run counts.
	runCount := strings.Count(string(testutil.Must(os.ReadFile(logPath))), "run")
	if runCount != 3 && runCount != 4 {
		t.Errorf("the command ran %d times, expected 3 and at most one warm-up", runCount)
	}
}

//go:build !race

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
)

func TestNormalizeAndImportKeepToTheBudgetsThatTheyAskFor(t *testing.T) {
	dir := t.TempDir()
	input := filepath.Join(dir, "counts.arrow")
	const genes, samples = 5000, 2600
	simulate := exec.Command("corank", "simulate", "--counts", "--genes", fmt.Sprint(genes), "--samples", fmt.Sprint(samples), "-o", input)
	if out, err := simulate.CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	for _, args := range [][]string{{"normalize", "--steps", "tmm,quantile"}, {"import"}} {
		within := func(memory string) *exec.Cmd {
			return exec.Command(
				"corank",
				append(args, input, "-o", filepath.Join(dir, args[0]+".arrow"), "--threads", "8", "--memory", memory)...)
		}
		rejection, _ := within("10MiB").CombinedOutput()
		requested := regexp.MustCompile(`needs --memory (\d+)MiB`).FindSubmatch(rejection)
		if requested == nil {
			t.Fatalf("10 MiB gave %q", rejection)
		}
		budget, _ := strconv.Atoi(string(requested[1]))
		if budget<<20 >= 8*genes*samples {
			t.Fatalf("%d MiB would hold the whole matrix", budget)
		}
		if peak := measurePeakMiB(t, within(fmt.Sprint(budget, "MiB"))); peak >= budget {
			t.Errorf("%s: a peak of %d MiB under a budget of %d", args[0], peak, budget)
		}
	}
}

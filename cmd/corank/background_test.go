package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestEnrichBackgroundOmitsExcludedGenes tests a random list against terms that
// cover only the first half of the genes, in networks that exclude the second half.
func TestEnrichBackgroundOmitsExcludedGenes(t *testing.T) {
	const includedCount, sampleCount = 400, 12
	random := rand.New(rand.NewPCG(1, 0))
	files := map[string]string{"terms.tsv": "gene\tterm\n", "half.tsv": "gene"}
	for sample := range sampleCount {
		files["half.tsv"] += fmt.Sprint("\ts", sample)
	}
	files["half.tsv"] += "\n"
	drawRow := func(gene, minCount, maxCount int) string {
		row := fmt.Sprint("g", gene)
		for range sampleCount {
			row += fmt.Sprint("\t", minCount+random.IntN(maxCount-minCount+1))
		}
		return row + "\n"
	}
	var lowRows, highRows, zeroRows string
	for gene := range includedCount {
		files["half.tsv"] += drawRow(gene, 500, 3000)
		files["terms.tsv"] += fmt.Sprintf("g%d\tterm%d\n", gene, gene%4)
		lowRows += drawRow(includedCount+gene, 0, 1)
		highRows += drawRow(includedCount+gene, 500, 3000)
		zeroRows += drawRow(includedCount+gene, 0, 0)
	}
	files["low.tsv"] = files["half.tsv"] + lowRows
	files["all.tsv"] = files["half.tsv"] + highRows
	files["zero.tsv"] = files["half.tsv"] + zeroRows
	for _, gene := range append(random.Perm(includedCount)[:200], includedCount) {
		files["genes.txt"] += fmt.Sprint("g", gene, "\n")
	}
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	mustRun(t, dir,
		"corank build low.tsv --normalize low-count -o filtered.net",
		"corank build all.tsv -o all.net", "corank build half.tsv -o half.net", "corank overlap all.net half.net -o overlap.net")

	for _, source := range []string{"filtered.net", "overlap.net", "zero.tsv"} {
		stdout, stderr, status := run(dir, "corank enrich "+source+" --genes genes.txt --annotation terms.tsv --fdr 0.001")
		if status != 0 || strings.Contains(stdout, "term0") || !strings.Contains(stderr, "background of 400 genes: 0") {
			t.Errorf("%s: expected no hit against 400 genes; status %d\n%s%s", source, status, stdout, stderr)
		}
		if !strings.Contains(stderr, "dropped 1 of the 201 listed genes") {
			t.Errorf("%s: the excluded gene of the list is not reported:\n%s", source, stderr)
		}
	}
}

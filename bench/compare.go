//go:build unix

package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/corank/corank/internal/format/comparisondir"
)

func init() {
	suites["compare-quick"] = func(b *bench) {
		b.compare("the quick grid, Arabidopsis counts", "arabidopsis", []string{"rnaseq_pooled_counts"})
		b.compare(
			"the quick grid, Arabidopsis arrays and counts",
			"arabidopsis",
			[]string{"microarray_pooled_centred", "rnaseq_pooled_counts"},
		)
		b.compare("the quick grid, E. coli arrays and counts", "ecoli", []string{"microarray_ma3", "rnaseq_gse96706_counts"})
	}
	suites["compare-paper"] = func(b *bench) {
		b.compare("the paper's grid, E. coli arrays and counts", "ecoli", []string{"microarray_ma3", "rnaseq_gse96706_counts"},
			"--preset", "paper", "--lengths", referencePath("data/studies/ecoli/gene_lengths.tsv"))
	}
}

// compare times a comparison with GO and every guide set, against the build commands that it lists.
func (b *bench) compare(job, organism string, matrices []string, flags ...string) {
	study := referencePath("data/studies/" + organism)
	outputDirectory := b.path("comparison")
	comparison := append(command{"sh", "-c", `rm -rf "$0" && exec "$@"`, outputDirectory}, corank(
		"compare",
		"-o",
		outputDirectory,
		"--annotation",
		filepath.Join(study, "go_annotation.tsv.gz"),
		"--ontology",
		referencePath("data/studies/go/go-basic.from-GO.db.obo.gz"),
	)...)
	for _, name := range matrices {
		comparison = append(comparison, filepath.Join(study, name+".tsv.gz"))
	}
	guides, _ := filepath.Glob(filepath.Join(study, "guides", "*.tsv"))
	for _, path := range guides {
		comparison = append(comparison, "--guides", path)
	}
	comparison = append(comparison, flags...)
	comparison.run()
	networks, err := comparisondir.Read(context.Background(), outputDirectory, comparisondir.Networks)
	if err != nil {
		log.Fatal(err)
	}
	script := []string{"set -e"}
	for _, row := range networks {
		script = append(script, row["build"]+` --quiet --force -o "$0"`)
	}
	t := b.measure(comparison, command{"sh", "-c", strings.Join(script, "\n"), b.path("compared.net")})
	b.report("`compare`: "+job, t[0], formatTiming(fmt.Sprintf("its %d builds", len(networks)), t[1]), checkTimeRatio(t[0], t[1], 1.25))
	if err := os.RemoveAll(outputDirectory); err != nil {
		log.Fatal(err)
	}
}

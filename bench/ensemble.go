//go:build unix

package main

import (
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

func init() {
	suites["ensemble"] = ensembleOfArabidopsis
	suites["ensemble-folds"] = ensembleFolds
}

func (b *bench) ensemble() command {
	return corank("ensemble", referencePath("data/studies/arabidopsis/rnaseq_pooled_counts.tsv.gz"),
		"--lengths", referencePath("data/studies/arabidopsis/gene_lengths.tsv"), "--memory", "4GiB", "-o", b.path("ensemble.net"))
}

func (b *bench) initialNetworks(measure string) []string {
	paths, _ := filepath.Glob(b.path("ensemble.net.initial/" + measure + "_*.net"))
	return paths
}

func ensembleOfArabidopsis(b *bench) {
	if err := os.RemoveAll(b.path("ensemble.net.initial")); err != nil {
		log.Fatal(err)
	}
	for _, job := range []string{"from the counts", "again, with its initial networks"} {
		_, t := b.ensemble().run()
		b.report("`ensemble` of Arabidopsis, "+job, t, "", checkPeakMemory(t, 4<<30))
	}
}

// ensembleFolds compares the ensemble with the vote of each single measure. Both come from
// vote, so they have the same genes and the same fraction of known pairs.
func ensembleFolds(b *bench) {
	if len(b.initialNetworks("*")) < 18 {
		b.ensemble().run()
	}
	vote := func(name, measure string) (path string, t timing) {
		path = b.path("vote-" + name + ".net")
		_, t = append(
			corank("vote", "--method", "two-step", "--allow-empty", "--memory", "4GiB", "-o", path),
			b.initialNetworks(measure)...).run()
		return path, t
	}
	annotation := []string{"--annotation", referencePath("data/studies/arabidopsis/tair.gaf.gz"), "--annotation-id", "synonym"}
	all, _ := vote("all", "*")
	combined := b.computeFoldCurve(all, annotation)
	for _, measure := range []string{"tom", "partial", "bc3net"} {
		single, t := vote(measure, measure)
		own := b.computeFoldCurve(single, annotation)
		edges := fmt.Sprint(min(combined.edges, own.edges))
		b.printRow(
			fmt.Sprintf("`vote` of %s: %d edges, compared with the ensemble's %d", measure, own.edges, combined.edges),
			t,
			"",
			combined.compareWith(own, "whole networks"),
			b.computeFoldCurve(all, annotation, "--top", edges).
				compareWith(b.computeFoldCurve(single, annotation, "--top", edges), "best "+edges),
		)
	}
}

// foldCurve is a network's fold enrichments at each 5% of its edges.
type foldCurve struct {
	edges              int64
	positive, negative []float64
}

func (b *bench) computeFoldCurve(network string, annotationFlags []string, cut ...string) (curve foldCurve) {
	ontology := referencePath("data/studies/go/go-basic.from-GO.db.obo.gz")
	slices.Concat(corank("known-links", network, "-o", b.path("folds"), "--ontology", ontology), annotationFlags, cut).run()
	text, err := os.ReadFile(b.path("folds/fold_enrichment.tsv"))
	if err != nil {
		log.Fatal(err)
	}
	for _, line := range strings.Split(strings.TrimSpace(string(text)), "\n")[1:] {
		number := func(column int) float64 {
			value, err := strconv.ParseFloat(strings.Split(line, "\t")[column], 64)
			if err != nil {
				log.Fatal(err)
			}
			return value
		}
		curve = foldCurve{int64(number(1)), append(curve.positive, number(3)), append(curve.negative, number(5))}
	}
	return curve
}

// compareWith reports the paired t-tests of c against other. It has no target.
func (c foldCurve) compareWith(other foldCurve, label string) check {
	test := func(actual, reference []float64) string {
		n := float64(len(actual))
		mean, sd := stat.MeanStdDev(floats.SubTo(make([]float64, len(actual)), actual, reference), nil)
		t := mean / stat.StdErr(sd, n)
		p := 2 * distuv.StudentsT{Sigma: 1, Nu: n - 1}.CDF(-math.Abs(t))
		return fmt.Sprintf(
			"%.3g for the ensemble and %.3g alone (t = %.1f, p = %.1g)",
			stat.Mean(actual, nil),
			stat.Mean(reference, nil),
			t,
			p,
		)
	}
	return check{
		result: fmt.Sprintf(
			"%s: positive fold %s, negative fold %s",
			label,
			test(c.positive, other.positive),
			test(c.negative, other.negative),
		),
		met: true,
	}
}

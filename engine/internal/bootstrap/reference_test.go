package bootstrap

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
	"gonum.org/v1/gonum/stat"
)

func gaussianInformation(r float64) float64 { return -math.Log(1-r*r) / 2 }

// toRanks breaks ties by the order of the samples, as c3net does.
func toRanks(row []float64) {
	order := make([]int, len(row))
	for s := range order {
		order[s] = s
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(row[a], row[b]) })
	for rank, s := range order {
		row[s] = float64(rank)
	}
}

// The core step is not a measure of its own, so its test cannot be with the others in bench/conformance.
func TestCoreStepMatchesC3NET(t *testing.T) {
	const dir, n = "reference/inference/", 150
	from := testutil.Must(matrix.Open(t.Context(), fixture.Path(t, dir+"in_array.tsv"), resource.Limits{}))
	defer from.Close()
	window := make([]float64, n*from.Stride())
	genes := testutil.Must(from.Read(t.Context(), window))
	for file, ranked := range map[string]bool{"c3_step.tsv": false, "c3net_default.tsv": true} {
		var rows [][]float64
		minimum := 0.0 // c3net drops what is below the mean of all pairs.
		for gene := range n {
			rows = append(rows, slices.Clone(window[gene*from.Stride():][:len(from.Samples)]))
			if ranked {
				toRanks(rows[gene])
				for _, other := range rows[:gene] {
					minimum += gaussianInformation(stat.Correlation(rows[gene], other, nil)) / (n * (n - 1) / 2)
				}
			}
		}
		best := make([]BestNeighbor, n)
		actual := map[[2]string]float64{}
		if err := newTestJob(t, rows).FindBestNeighbors(t.Context(), slices.Repeat([]int{1}, len(from.Samples)), best); err != nil {
			t.Fatal(err)
		}
		for gene, candidate := range best {
			if value := gaussianInformation(float64(candidate.magnitude()) * magnitudeStep); value >= minimum {
				actual[[2]string{genes[min(gene, candidate.neighbor())], genes[max(gene, candidate.neighbor())]}] = value
			}
		}
		expected := fixture.Rows(t, dir+file)
		if len(actual) != len(expected) {
			t.Errorf("%s: %d edges, expected %d", file, len(actual), len(expected))
		}
		for _, row := range expected {
			if value := actual[[2]string{row["gene_a"], row["gene_b"]}]; !fixture.Near(value, fixture.Number(t, row["value"]), 1e-6) {
				t.Errorf("%s: got %v, expected %v", file, value, row)
			}
		}
	}
}

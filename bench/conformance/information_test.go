package conformance

import (
	"testing"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/network"
	"gonum.org/v1/gonum/stat"
)

func TestMutualInformationMatchesReference(t *testing.T) {
	const dir, genes = "reference/inference/", 150
	input := readValues(t, dir+"norm_sample_scaled.tsv.gz").head(genes)
	for file, rank := range map[string]engine.Rank{"mi_knn.tsv.gz": engine.Unranked, "clr_mi.tsv.gz": engine.CLR} {
		expected := map[[2]string]float64{} // A pair that a table leaves out has 0.
		for _, row := range fixture.Rows(t, dir+file) {
			a := row["gene_a"]
			b := row["gene_b"]
			value := fixture.Number(t, row["value"])
			expected[[2]string{a, b}] = value
			expected[[2]string{b, a}] = value
		}
		for seed := range uint64(3) {
			edges := byPair(t, input.build(t, engine.Options{Measure: engine.MI, Rank: rank, Seed: seed, Cut: network.Cut{Top: "100%"}}))
			if len(edges) != genes*(genes-1) {
				t.Fatalf("%s: only %d edges", file, len(edges)/2)
			}
			for pair, edge := range edges {
				if !fixture.Near(float64(edge.Score), expected[pair], 1e-6) {
					t.Fatalf("%s, seed %d: %v has %v, expected %v", file, seed, pair, edge.Score, expected[pair])
				}
			}
		}
	}
}

func TestBC3NETWithinSeedVariationOfReference(t *testing.T) {
	const dir = "reference/inference/"
	input := readValues(t, dir+"in_array.tsv").head(150)
	for seed := uint64(1); seed <= 5; seed++ {
		edges := byPair(t, input.build(t, engine.Options{Measure: engine.BC3NET, LenientTest: true, Seed: seed}))
		count := len(edges) / 2
		for _, file := range []string{"bc3net_seed1.tsv", "bc3net_seed2.tsv"} {
			var actual, reference []float64
			rows := fixture.Rows(t, dir+file)
			for _, row := range rows {
				if edge, shared := edges[[2]string{row["gene_a"], row["gene_b"]}]; shared {
					actual = append(actual, float64(edge.Value))
					reference = append(reference, fixture.Number(t, row["value"]))
				}
			}
			jaccard := float64(len(actual)) / float64(count+len(rows)-len(actual))
			r := stat.Correlation(actual, reference, nil)
			t.Logf("seed %d, %s: %d edges, Jaccard %.3f, r %.3f", seed, file, count, jaccard, r)
			if count < 400 || count > 470 || jaccard < 0.7 || !(r >= 0.93) {
				t.Error("expected 400 to 470 edges, Jaccard ≥ 0.7 and r ≥ 0.93")
			}
		}
	}
}

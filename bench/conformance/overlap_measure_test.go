package conformance

import (
	"testing"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/testutil"
)

func TestTopologicalOverlapMatchesWGCNA(t *testing.T) {
	const dir = "reference/inference/"
	array := readValues(t, dir+"in_array.tsv")
	for kind, signed := range map[string]bool{"unsigned": false, "signed": true} {
		options := engine.Options{
			Measure: engine.TOM,
			Signed:  signed,
			Power:   map[bool]int{false: 6, true: 12}[signed],
			Rank:    engine.Unranked,
			Cut:     network.Cut{Top: "100%"},
		}
		edges := byPair(t, array.head(150).build(t, options))
		for _, row := range fixture.Rows(t, dir+"wgcna_tom_"+kind+".tsv.gz") {
			actual := edges[[2]string{row["gene_a"], row["gene_b"]}].Value
			if !fixture.Near(float64(actual), fixture.Number(t, row["value"]), 1e-6) {
				t.Fatalf("%s: actual %v, expected %v", kind, actual, row)
			}
		}

		rows := testutil.Must(engine.OpenRows(t.Context(), testutil.Must(matrix.FromRows(array.genes, array.samples, array.rows)), options))
		table := testutil.Must(rows.ComputeSoftThresholds(t.Context()))
		rows.Close()
		for i, expected := range fixture.Rows(t, dir+"wgcna_soft_threshold_"+kind+".tsv") {
			actual := table[i]
			for column, value := range map[string]float64{
				"power": float64(actual.Power), "r2": actual.R2, "slope": actual.Slope, "truncated_adj_r2": actual.TruncatedR2,
				"mean_k": actual.Mean, "median_k": actual.Median, "max_k": actual.Max,
			} {
				if !fixture.Near(value, fixture.Number(t, expected[column]), 1e-8) {
					t.Errorf("%s, power %d: %s is %v, expected %v", kind, actual.Power, column, value, expected[column])
				}
			}
		}
	}
}

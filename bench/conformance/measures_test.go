package conformance

import (
	"testing"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
)

func TestOtherCorrelationsMatchReference(t *testing.T) {
	const dir = "reference/inference/"
	scalars := map[string]string{}
	for _, row := range fixture.Rows(t, dir+"scalars.tsv") {
		scalars[row["name"]] = row["value"]
	}
	for _, c := range []struct {
		input, file string
		genes       int
		options     engine.Options
		lambda      string
	}{
		{"in_array.tsv", "cor_bicor_array.tsv.gz", 150, engine.Options{Measure: engine.Bicor}, ""},
		{"in_counts.tsv", "cor_bicor_counts.tsv.gz", 150, engine.Options{Measure: engine.Bicor}, ""},
		{"norm_experiment_centred.tsv.gz", "cor_weighted_pcc.tsv.gz", 150, engine.Options{Measure: engine.Weighted}, ""},
		{"in_array.tsv", "pcor_shrink_array.tsv.gz", 150, engine.Options{Measure: engine.Partial}, "pcor_shrink_array_lambda"},
		{"in_array.tsv", "pcor_shrink_30genes.tsv", 30, engine.Options{Measure: engine.Partial}, "pcor_shrink_30genes_lambda"},
		{"norm_vst.tsv.gz", "pcor_genenet_vst.tsv.gz", 150, engine.Options{Measure: engine.Partial}, ""},
		{"in_array.tsv", "wgcna_tom_keepsign.tsv.gz", 150, engine.Options{Measure: engine.TOM, Power: 6, KeepSign: true}, ""},
		{"in_array.tsv", "clr_pearson.tsv.gz", 150, engine.Options{Rank: engine.CLR}, ""},
	} {
		c.options.Cut = (network.Cut{Top: "100%"})
		if c.options.Rank == "" {
			c.options.Rank = engine.Unranked
		}
		view := readValues(t, dir+c.input).head(c.genes).build(t, c.options)
		edges := byPair(t, view)
		rows := fixture.Rows(t, dir+c.file)
		if 2*len(rows) != len(edges) {
			t.Fatalf("%s: %d edges, expected %d", c.file, len(edges)/2, len(rows))
		}
		for _, row := range rows {
			actual := edges[[2]string{row["gene_a"], row["gene_b"]}].Score
			if !fixture.Near(float64(actual), fixture.Number(t, row["value"]), 1e-6) {
				t.Fatalf("%s: actual %v, expected %v", c.file, actual, row)
			}
		}
		if actual, _ := view.Parameters["shrinkage"].(float64); c.lambda != "" &&
			!fixture.Near(actual, fixture.Number(t, scalars[c.lambda]), 1e-10) {
			t.Errorf("%s is %v, expected %s", c.lambda, actual, scalars[c.lambda])
		}
	}
}

func TestRedundancyWeightsMatchReference(t *testing.T) {
	v := readValues(t, "reference/inference/norm_experiment_centred.tsv.gz").head(150)
	m := testutil.Must(workmatrix.Load(t.Context(), testutil.Must(matrix.FromRows(v.genes, v.samples, v.rows)), 1<<30, ""))
	defer m.Close()
	weights := testutil.Must(preprocess.RedundancyWeights(t.Context(), m,
		preprocess.Options{Limits: resource.Limits{}.WithDefaults("")}))
	for s, row := range fixture.Rows(t, "reference/inference/sample_weights.tsv") {
		if !fixture.Near(weights[s], fixture.Number(t, row["weight"]), 1e-10) {
			t.Errorf("actual the weight %v, expected %v", weights[s], row)
		}
	}
}

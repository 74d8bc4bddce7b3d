package preprocess

import (
	"slices"
	"testing"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
)

const referenceDirectory = "reference/inference/"

func loadReferenceMatrix(t *testing.T, name string) *workmatrix.Matrix {
	t.Helper()
	reader := testutil.Must(matrix.Open(t.Context(), fixture.Path(t, referenceDirectory+name), resource.Limits{}))
	defer reader.Close()
	m := testutil.Must(workmatrix.Load(t.Context(), reader, 1<<30, t.TempDir()))
	t.Cleanup(m.Close)
	return m
}

func TestDispersionsMatchDESeq2(t *testing.T) {
	counts := loadReferenceMatrix(t, "in_counts.tsv")
	j := newJob(t.Context(), counts, Recipe{}, Options{})
	defer j.arena.Free()
	model := testutil.Must(j.estimateDispersions())
	trend, _ := fitParametricTrend(model.means, model.dispersions)
	for _, row := range fixture.Rows(t, referenceDirectory+"norm_vst_dispersions.tsv") {
		gene := slices.Index(counts.Genes, row["gene"])
		expectedMean := fixture.Number(t, row["base_mean"])
		fitted := trend.evaluate(1 / model.means[gene])
		isNear := fixture.Near(model.dispersions[gene]/fixture.Number(t, row["dispersion"]), 1, 0.01) &&
			fixture.Near(fitted/fixture.Number(t, row["trend"]), 1, 0.01)
		if !fixture.Near(model.means[gene], expectedMean, 1e-10) || expectedMean > 0 && !isNear {
			t.Errorf("mean %v, dispersion %v and trend %v, expected %v", model.means[gene], model.dispersions[gene], fitted, row)
		}
	}

	scalars := map[string]string{}
	for _, row := range fixture.Rows(t, referenceDirectory+"scalars.tsv") {
		scalars[row["name"]] = row["value"]
	}
	reference := parametricTrend{
		asymptote:    fixture.Number(t, scalars["vst_a0_asymptotic_dispersion"]),
		extraPoisson: fixture.Number(t, scalars["vst_a1_extra_poisson"]),
	}
	if !fixture.Near(trend.asymptote/reference.asymptote, 1, 1e-3) || !fixture.Near(trend.extraPoisson/reference.extraPoisson, 1, 1e-3) {
		t.Errorf("trend = %v, expected %v", trend, reference)
	}

	stabilized := loadReferenceMatrix(t, "norm_vst.tsv.gz")
	for gene, id := range counts.Genes {
		countRow := testutil.Must(counts.Row(gene, nil))
		expectedRow := testutil.Must(stabilized.Row(gene, nil))
		for sample, factor := range model.sizeFactors {
			if actual := reference.stabilize(countRow[sample] / factor); !fixture.Near(actual, expectedRow[sample], 1e-10) {
				t.Fatalf("with DESeq2's trend, %s in %s is %v, expected %v", id, counts.Samples[sample], actual, expectedRow[sample])
			}
		}
	}
}

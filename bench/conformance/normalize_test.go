package conformance

import (
	"math"
	"slices"
	"testing"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/testutil"
)

const inferenceDir = "reference/inference/"

func (v values) normalized(t *testing.T, recipe normalize.Recipe) *workmatrix.Matrix {
	t.Helper()
	result := testutil.Must(
		preprocess.Run(t.Context(), testutil.Must(matrix.FromRows(v.genes, v.samples, v.rows)),
			preprocess.Recipe(recipe), "", preprocess.Options{}),
	)
	t.Cleanup(result.Close)
	return result.Matrix
}

func TestNormalizationMatchesReferenceTools(t *testing.T) {
	lengths := testutil.Must(annotation.ReadSheet(t.Context(), fixture.Path(t, inferenceDir+"in_gene_lengths.tsv")))
	samples := testutil.Must(annotation.ReadSheet(t.Context(), fixture.Path(t, inferenceDir+"in_array_samples.tsv")))
	steps := func(names ...string) normalize.Recipe { return normalize.Recipe{Steps: names} }
	for _, testCase := range []struct {
		input, referenceName string
		recipe               normalize.Recipe
		tolerance            float64
	}{
		{"counts", "cpm", steps("cpm"), 1e-10},
		{"counts", "fpkm", normalize.Recipe{Steps: []string{"fpkm"}, Lengths: lengths}, 1e-10},
		{"counts", "tpm", normalize.Recipe{Steps: []string{"tpm"}, Lengths: lengths}, 1e-10},
		{"counts", "ctf_asinh", steps("ctf", "asinh"), 1e-10},
		{"counts", "vst", steps("vst"), 1e-3},
		{"counts", "quantile_counts", steps("quantile"), 1e-10},
		{"array_missing", "quantile_missing", steps("quantile"), 1e-10},
		{"array", "sample_scaled", steps("scale-samples"), 1e-10},
		{"array", "experiment_centred", normalize.Recipe{Steps: []string{"center-batches"}, Samples: samples, Batch: "experiment"}, 1e-10},
		{"array", "combat", normalize.Recipe{Steps: []string{"combat"}, Samples: samples, Batch: "experiment"}, 1e-4},
	} {
		t.Run(testCase.referenceName, func(t *testing.T) {
			actual := readValues(t, inferenceDir+"in_"+testCase.input+".tsv").normalized(t, testCase.recipe)
			expected := readValues(t, inferenceDir+"norm_"+testCase.referenceName+".tsv.gz")
			if !slices.Equal(actual.Samples, expected.samples) ||
				!slices.Equal(actual.Genes, slices.Sorted(slices.Values(expected.genes))) {
				t.Fatal("the genes or samples differ")
			}
			var maxDifference float64
			for i, id := range expected.genes {
				row := testutil.Must(actual.Row(slices.Index(actual.Genes, id), nil))
				for sample, value := range expected.rows[i] {
					difference := math.Abs(row[sample] - value)
					// The tolerance of vst is absolute.
					if !fixture.Near(row[sample], value, testCase.tolerance) || testCase.referenceName == "vst" &&
						difference > testCase.tolerance {
						t.Fatalf("%s in %s is %v, expected %v", id, expected.samples[sample], row[sample], value)
					}
					if difference > maxDifference {
						maxDifference = difference
					}
				}
			}
			t.Logf("largest difference: %.2g", maxDifference)
		})
	}
}

func TestFactorsMatchEdgeRAndDESeq2(t *testing.T) {
	counts := readValues(t, inferenceDir+"in_counts.tsv")
	expected := fixture.Rows(t, inferenceDir+"norm_factors.tsv")
	gene := slices.Index(counts.genes, "b0114")
	for column, step := range map[string]string{"uq75": "uq", "uq90": "uq=90", "tmm": "tmm", "rle": "rle", "deseq2_size_factor": "size-factors"} {
		m := counts.normalized(t, normalize.Recipe{Steps: []string{step}})
		scaled := testutil.Must(m.Row(slices.Index(m.Genes, "b0114"), nil))
		for sample, row := range expected {
			factor := counts.rows[gene][sample] / scaled[sample]
			if step != "size-factors" {
				factor *= 1e6 / fixture.Number(t, row["lib_size"])
			}
			if !fixture.Near(factor, fixture.Number(t, row[column]), 1e-10) {
				t.Errorf("%s of %s: factor = %v, expected %s", step, row["sample"], factor, row[column])
			}
		}
	}
}

func TestFiltersMatchNetMiner(t *testing.T) {
	counts := readValues(t, inferenceDir+"in_counts.tsv")
	shallow := readValues(t, inferenceDir+"in_counts_shallow.tsv")
	counts.samples = append(counts.samples, shallow.samples...)
	for gene := range counts.rows {
		counts.rows[gene] = append(counts.rows[gene], shallow.rows[gene]...)
	}
	m := counts.normalized(t, normalize.Recipe{Steps: []string{"shallow-samples", "low-count", "low-variation"}})
	for _, row := range fixture.Rows(t, inferenceDir+"filter_samples.tsv") {
		if isRetained := slices.Contains(m.Samples, row["sample"]); isRetained != (row["keep_paper"] == "1") {
			t.Errorf("kept is %v for %v", isRetained, row)
		}
	}
	for _, row := range fixture.Rows(t, inferenceDir+"filter_genes.tsv") {
		expected := ""
		if fixture.Number(t, row["frac_below_10"]) > 0.8 {
			expected = "low-count: below 10 in more than 80% of samples"
		} else if row["keep_paper"] == "0" {
			expected = "low-variation: sd / mean is below 0.5"
		}
		if actual := m.ExclusionReasons[slices.Index(m.Genes, row["gene"])]; actual != expected {
			t.Errorf("%v is left out as %q", row, actual)
		}
	}
}

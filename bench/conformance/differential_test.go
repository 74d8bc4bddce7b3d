package conformance

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
)

// buildDifferential returns r_a, r_b, z and fdr for the top pairs between a and b, under both orders of their genes.
func buildDifferential(t *testing.T, a, b values, top network.Amount) map[[2]string][4]float32 {
	path := filepath.Join(t.TempDir(), "net")
	var readers []*matrix.Reader
	for _, v := range []values{a, b} {
		readers = append(readers, testutil.Must(matrix.FromRows(v.genes, v.samples, v.rows)))
	}
	testutil.Must(engine.BuildDifferential(t.Context(), readers, path, engine.DifferentialOptions{Cut: network.Cut{Top: top}, Seed: 1}))
	view := testutil.Must(query.Open(t.Context(), path, network.Cut{}, 0))
	defer view.Close()
	pairs := map[[2]string][4]float32{}
	for block, err := range view.Blocks(t.Context()) {
		for row := range testutil.Must(block, err).Len() {
			columns := [4]float32{block.Extra[0][row], block.Extra[1][row], block.Extra[2][row], block.Extra[3][row]}
			pairs[[2]string{view.Genes[block.A[row]], view.Genes[block.B[row]]}] = columns
			pairs[[2]string{view.Genes[block.B[row]], view.Genes[block.A[row]]}] = columns
		}
	}
	return pairs
}

func TestDifferentialMatchesReference(t *testing.T) {
	normal := readValues(t, "data/studies/thyroid/normal_gtex.tsv.gz")
	pairs := buildDifferential(t, normal, readValues(t, "data/studies/thyroid/tumour_tcga.tsv.gz"), "2000")
	for _, row := range fixture.Rows(t, "reference/comparison/differential_top.tsv") {
		actual := pairs[[2]string{row["gene_a"], row["gene_b"]}]
		for i, column := range []string{"r_normal", "r_tumour", "z"} {
			if math.Abs(float64(actual[i])-fixture.Number(t, row[column])) > 1e-6 {
				t.Fatalf("got %v, expected %v", actual, row)
			}
		}
	}
}

func TestDifferentialRandomSplitFindsNothing(t *testing.T) {
	const seedCount = 40
	for _, name := range []string{"normal_gtex", "tumour_tcga"} {
		input := readValues(t, "data/studies/thyroid/"+name+".tsv.gz")
		discoveryCount := 0
		for seed := range uint64(seedCount) {
			halves := [2]values{}
			for i := range halves {
				halves[i] = values{genes: input.genes, rows: make([][]float64, len(input.genes))}
			}
			for i, sample := range rand.New(rand.NewPCG(seed, 0)).Perm(len(input.samples)) {
				half := &halves[i%2]
				half.samples = append(half.samples, input.samples[sample])
				for gene, row := range input.rows {
					half.rows[gene] = append(half.rows[gene], row[sample])
				}
			}
			for _, columns := range buildDifferential(t, halves[0], halves[1], "10000") {
				if columns[3] < 0.05 {
					discoveryCount++
					break
				}
			}
		}
		t.Logf("%s: %d of %d random splits have a pair at FDR < 0.05", name, discoveryCount, seedCount)
		if discoveryCount > seedCount/10 {
			t.Errorf("%s: expected at most %d such splits", name, seedCount/10)
		}
	}
}

package conformance

import (
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/testutil"
)

func loadReferenceMatrix(t *testing.T, name string, options matrix.Options) *workmatrix.Matrix {
	from := testutil.Must(matrix.OpenFiles(t.Context(), []string{fixture.Path(t, "data/"+name)}, options))
	defer from.Close()
	m := testutil.Must(workmatrix.LoadSparse(t.Context(), from, 1<<30, t.TempDir()))
	t.Cleanup(m.Close)
	return m
}

// checkMultiple fails unless actual is factor times expected, with the same names.
func checkMultiple(t *testing.T, actual, expected *workmatrix.Matrix, factor float64) {
	if !slices.Equal(actual.Genes, expected.Genes) || !slices.Equal(actual.Samples, expected.Samples) {
		t.Fatalf("%s and %s have different names", actual.Name, expected.Name)
	}
	for gene, geneID := range expected.Genes {
		isMultiple := func(a, b float64) bool { return a == factor*b }
		if !slices.EqualFunc(testutil.Must(actual.Row(gene, nil)), testutil.Must(expected.Row(gene, nil)), isMultiple) {
			t.Fatalf("%s: gene %s is not %v times that of %s", actual.Name, geneID, factor, expected.Name)
		}
	}
}

func TestAnnDataFilesEqualReference(t *testing.T) {
	expected := loadReferenceMatrix(t, "hdf5/expected_counts.tsv.gz", matrix.Options{})
	var cellTypes []string
	for _, row := range fixture.Rows(t, "data/hdf5/expected_cells.tsv") {
		cellTypes = append(cellTypes, row["celltype"])
	}
	names := "defaults csr_plain csr_gzip csr_lzf csc_plain csc_gzip csc_lzf dense_plain dense_gzip dense_lzf"
	for name := range strings.FieldsSeq(names) {
		for layer, factor := range map[string]float64{"": 1, "doubled": 2, "raw": 3} {
			m := loadReferenceMatrix(t, "hdf5/"+name+".h5ad", matrix.Options{Layer: layer})
			checkMultiple(t, m, expected, factor)
			if !slices.Equal(testutil.Must(m.SampleSheet().GetValues("celltype", m.Samples)), cellTypes) {
				t.Errorf("%s has other cell types", name)
			}
		}
	}
}

func TestCellRangerFileEqualsItsMatrixMarketForm(t *testing.T) {
	actual := loadReferenceMatrix(t, "hdf5/tenx_3.0.0_filtered_feature_bc_matrix.h5", matrix.Options{})
	checkMultiple(t, actual, loadReferenceMatrix(t, "wild/tenx", matrix.Options{}), 1)
}

func TestCellRangerGenomeTotals(t *testing.T) {
	for _, test := range []struct {
		name, genome string
		total        float64
	}{
		{"filtered_gene_bc_matrices", "", 12}, {"multiple_genomes", "hg19_chr21", 12}, {"multiple_genomes", "another_genome", 13},
	} {
		summary := testutil.Must(summarizeWildMatrix(t, "../hdf5/tenx_1.2.0_"+test.name+".h5", matrix.Options{Genome: test.genome}))
		if summary.geneCount != 343 || summary.sampleCount != 12 || summary.total != test.total {
			t.Errorf("%s gave %+v, expected the total %v", test.name, summary, test.total)
		}
	}
}

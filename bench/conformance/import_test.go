package conformance

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/format/matrix"
)

// matrixSummary is what the reference data records of a matrix.
type matrixSummary struct {
	firstGeneID                          string
	geneCount, sampleCount, missingCount float64
	firstValue, total                    float64
}

func summarizeWildMatrix(t *testing.T, name string, options matrix.Options) (summary matrixSummary, err error) {
	from, err := matrix.OpenFiles(t.Context(), []string{fixture.Path(t, "data/wild/"+name)}, options)
	if err != nil {
		return summary, err
	}
	defer from.Close()
	summary.sampleCount = float64(len(from.Samples))
	err = from.Scan(t.Context(), make([]float64, 100*from.Stride()), func(geneID string, row []float64) error {
		if summary.geneCount == 0 {
			summary.firstGeneID = geneID
			summary.firstValue = row[0]
		}
		summary.geneCount++
		for _, value := range row {
			if math.IsNaN(value) {
				summary.missingCount++
			} else {
				summary.total += value
			}
		}
		return nil
	})
	return summary, err
}

// totalTolerance reflects the ten digits of the reference totals.
const totalTolerance = 1e-9

func TestImportRepositoryFiles(t *testing.T) {
	for _, reference := range fixture.Rows(t, "data/wild/expected.tsv") {
		if slices.Contains([]string{"gaf2.1", "gmt", "mapman", "topgo", "gene2go", "fasta"}, reference["kind"]) {
			continue
		}
		t.Run(reference["path"], func(t *testing.T) {
			actual, err := summarizeWildMatrix(t, reference["path"], matrix.Options{})
			if reference["kind"] == "xlsx" {
				if err == nil || !strings.Contains(err.Error(), "choose one with Sheet") {
					t.Errorf("without Sheet, the error is %v", err)
				}
				actual, err = summarizeWildMatrix(t, reference["path"], matrix.Options{Sheet: "wt_log2_expression"})
			}
			if reference["genes"] == "0" {
				if err == nil || !strings.Contains(err.Error(), "supplementary files") {
					t.Errorf("the error is %v; expected a rejection", err)
				}
				return
			}
			expected := matrixSummary{
				firstGeneID:  reference["first_gene"],
				geneCount:    fixture.Number(t, reference["genes"]),
				sampleCount:  fixture.Number(t, reference["samples_or_terms"]),
				missingCount: fixture.Number(t, reference["missing_cells"]),
				firstValue:   fixture.Number(t, reference["first_value"]),
				total:        actual.total,
			}
			if err != nil || actual != expected || !fixture.Near(actual.total, fixture.Number(t, reference["total"]), totalTolerance) {
				t.Errorf("actual %+v, %v; expected %v", actual, err, reference)
			}
		})
	}
}

func TestImportProgramOutput(t *testing.T) {
	otherKinds := []string{"eggnog_go", "eggnog_kegg_pathway", "edge_list", "sif", "wgcna_nodes", "orthofinder"}
	for _, reference := range fixture.Rows(t, "data/wild/expected_tools.tsv") {
		if slices.Contains(otherKinds, reference["kind"]) {
			continue
		}
		actual, err := summarizeWildMatrix(t, reference["path"], matrix.Options{})
		if err != nil || actual.geneCount != fixture.Number(t, reference["genes_or_vertices"]) ||
			actual.sampleCount != fixture.Number(t, reference["samples_terms_or_edges"]) ||
			!fixture.Near(actual.total, fixture.Number(t, reference["total"]), totalTolerance) {
			t.Errorf("actual %+v, %v; expected %v", actual, err, reference)
		}
	}
}

func TestImportSelectedColumn(t *testing.T) {
	const starFile, gdcFile = "ERR458837_subsamp_1ReadsPerGene.out.tab", "test_set_1.final.tsv.gz"
	for _, test := range []struct {
		name, column  string
		expectedTotal float64
	}{{starFile, "forward", 56513}, {starFile, "reverse", 2819}, {gdcFile, "forward", 2146}, {gdcFile, "reverse", 2736}} {
		actual, err := summarizeWildMatrix(t, test.name, matrix.Options{Column: test.column})
		if err != nil || actual.total != test.expectedTotal {
			t.Errorf("%v gave %+v, %v", test, actual, err)
		}
	}
	if actual, err := summarizeWildMatrix(t, "salmon", matrix.Options{Column: "tpm"}); err != nil || actual.firstValue != 0.626442 {
		t.Errorf("TPM gave %+v, %v", actual, err)
	}
}

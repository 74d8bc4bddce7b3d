package conformance

import (
	"math"
	"testing"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/internal/testutil"
	"gonum.org/v1/gonum/stat"
)

// openLiver opens the mouse liver matrix of sex.
func openLiver(t *testing.T, sex string) *matrix.Reader {
	path := fixture.Path(t, "data/studies/mouse_liver/"+sex+".tsv.gz")
	return testutil.Must(matrix.OpenFiles(t.Context(), []string{path}, matrix.Options{}))
}

// computeLiverPreservation returns the preservation of the 18 female modules in the matrix of testSex.
func computeLiverPreservation(t *testing.T, testSex string, permutationCount int) []table.Record {
	batch := testutil.Must(clustering.ComputePreservation(t.Context(), openLiver(t, "female"), openLiver(t, testSex),
		fixture.Path(t, "data/studies/mouse_liver/genes.tsv"),
		clustering.PreservationOptions{Permutations: permutationCount, Seed: 1}))
	rows := testutil.Must(table.RecordsOf(table.Of(batch...)))
	if len(rows) != 18 {
		t.Fatalf("%d modules, expected 18", len(rows))
	}
	return rows
}

// readPreservationReference returns a column of a reference file, for the module of each of rows.
func readPreservationReference(t *testing.T, file, column string, rows []table.Record) (values []float64) {
	valueByModule := map[string]string{}
	for _, row := range fixture.Rows(t, "reference/comparison/"+file) {
		valueByModule[row["module"]] = row[column]
	}
	for _, row := range rows {
		values = append(values, fixture.Number(t, valueByModule[row["cluster"]]))
	}
	return values
}

func TestPreservationMatchesWGCNA(t *testing.T) {
	const exact = 1e-8
	// The reference's tolerances for eigengenes of mean-filled genes. WGCNA fills from the nearest genes.
	const meanFilled, meanFilledDarkRed = 0.01, 0.12
	rows := computeLiverPreservation(t, "male", 100)
	expectedRanks := make([][]float64, len(rows))
	var ranker stats.Ranker
	for _, testCase := range []struct {
		column, referenceColumn string
		tolerance               float64
	}{
		{"prop_var_explained", "propVarExplained.pres", meanFilled},
		{"mean_sign_aware_kme", "meanSignAwareKME.pres", meanFilled},
		{"mean_sign_aware_cor", "meanSignAwareCorDat.pres", exact},
		{"mean_adj", "meanAdj.pres", exact},
		{"cor_kim", "cor.kIM", exact},
		{"cor_kme", "cor.kME", meanFilled},
		{"cor_cor", "cor.cor", exact},
	} {
		expected := readPreservationReference(t, "preservation_observed.tsv", testCase.referenceColumn, rows)
		for i, row := range rows {
			tolerance := testCase.tolerance
			if tolerance == meanFilled && row["cluster"] == "darkred" {
				tolerance = meanFilledDarkRed
			}
			if actual := row.Number(testCase.column); !fixture.Near(actual, expected[i], tolerance) {
				t.Errorf("%s of %s is %v, expected %v", testCase.column, row["cluster"], actual, expected[i])
			}
		}
		// WGCNA also ranks its grey and gold modules, so the 18 are ranked again.
		ranker.Rank(expected)
		for i, rank := range expected {
			expectedRanks[i] = append(expectedRanks[i], float64(len(rows)+1)-rank)
		}
	}

	expectedSizes := readPreservationReference(t, "preservation_z.tsv", "moduleSize", rows)
	expectedZ := readPreservationReference(t, "preservation_z.tsv", "Zsummary.pres", rows)
	actualZ := make([]float64, len(rows))
	for i, row := range rows {
		actualZ[i] = row.Number("z_summary")
		expectedRank := stats.Median(expectedRanks[i], make([]float64, 2*len(expectedRanks[i])))
		if row.Number("genes") != expectedSizes[i] || !(math.Abs(row.Number("median_rank")-expectedRank) <= 1) ||
			!(math.Abs(actualZ[i]-expectedZ[i]) <= 1+0.3*math.Abs(expectedZ[i])) {
			t.Errorf("%v: expected %v genes, the median rank %v and Zsummary %v",
				row, expectedSizes[i], expectedRank, expectedZ[i])
		}
	}
	ranker.Rank(actualZ)
	ranker.Rank(expectedZ)
	if spearman := stat.Correlation(actualZ, expectedZ, nil); !(spearman >= 0.95) {
		t.Errorf("Spearman's correlation of Zsummary is %v", spearman)
	}
	for i, row := range rows {
		if (actualZ[i] <= 2) != (row["cluster"] == "darkgreen" || row["cluster"] == "darkred") {
			t.Errorf("%s has the ascending rank %v; darkgreen and darkred must be the least preserved",
				row["cluster"], actualZ[i])
		}
	}
}

// The female matrix has no missing values, so its statistics against itself are exactly WGCNA's quality statistics.
func TestPreservationEigengenesMatchWGCNA(t *testing.T) {
	rows := computeLiverPreservation(t, "female", 10)
	for column, referenceColumn := range map[string]string{
		"prop_var_explained": "propVarExplained.qual", "mean_sign_aware_kme": "meanSignAwareKME.qual",
	} {
		for i, expected := range readPreservationReference(t, "preservation_observed.tsv", referenceColumn, rows) {
			if actual := rows[i].Number(column); !fixture.Near(actual, expected, 1e-8) {
				t.Errorf("%s of %s is %v, expected %v", column, rows[i]["cluster"], actual, expected)
			}
		}
	}
}

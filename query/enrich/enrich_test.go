package enrich

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/query/studytest"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query/geneset"
)

func TestRunMatchesBruteForce(t *testing.T) {
	study := studytest.New(t, 10, 1)
	sets := study.DrawNullSets(60, 3, 60)
	list := slices.Concat(sets.Terms[0].Members, sets.Terms[1].Members, study.DrawGenes(5))
	isIncluded := func(gene int32) bool { return slices.Contains(study.Included, gene) }
	countIncluded := func(keep func(gene int32) bool) int64 {
		return int64(len(slices.DeleteFunc(slices.Clone(study.Included), func(gene int32) bool { return !keep(gene) })))
	}
	isListed := func(gene int32) bool { return slices.Contains(list, gene) }
	var hitCounts []int64
	var pValues []float64
	for _, term := range sets.Terms {
		isMember := func(gene int32) bool { return slices.Contains(term.Members, gene) }
		hitCount := countIncluded(func(gene int32) bool { return isMember(gene) && isListed(gene) })
		hitCounts = append(hitCounts, hitCount)
		pValues = append(
			pValues,
			stats.HypergeometricTail(hitCount, countIncluded(isIncluded), countIncluded(isMember), countIncluded(isListed)),
		)
	}
	for _, fdr := range []float64{0.05, 0.7, 1} {
		var log testutil.Log
		result := testutil.Must(
			Run(t.Context(), study.View, sets, [][]int32{list, list}, Options{FDR: fdr, Threads: 1, Logger: log.Logger()}),
		)
		hits := result.Hits[1]
		if len(hits) == 0 || !strings.Contains(log.String(), "excluded from the background") {
			t.Fatalf("FDR %v: %d hits, and the log %q", fdr, len(hits), &log)
		}
		for term, q := range stats.BenjaminiHochberg(pValues) {
			i := slices.IndexFunc(hits, func(hit geneset.Hit) bool { return int(hit.Term) == term })
			isExpected := q < fdr || fdr == 1 && hitCounts[term] > 0
			if isExpected != (i >= 0) ||
				isExpected && (math.Abs(hits[i].LogQ-math.Log(q)) > 1e-9 || int64(hits[i].GeneCount) != hitCounts[term]) {
				t.Errorf("FDR %v: term %d has %d genes and q = %v, but its index in %v is %d", fdr, term, hitCounts[term], q, hits, i)
			}
		}
	}
	if _, err := Run(t.Context(), study.View, sets, [][]int32{{1, 4}}, Options{}); err == nil {
		t.Error("a list of only excluded genes gives no error")
	}
}

func TestRunNullCalibration(t *testing.T) {
	study := studytest.New(t, 40, 2)
	sets := study.DrawNullSets(50, 5, 400)
	null := studytest.NullPValues{}
	for round := range 400 {
		options := Options{FDR: 1, AnnotatedOnly: round%2 == 1}
		result := testutil.Must(Run(t.Context(), study.View, sets, [][]int32{study.DrawGenes(20 + round/2)}, options))
		rows := studytest.ReadRows(result.Table())
		null.AddFamily("enrich", rows, "p")
		for range len(sets.Terms) - len(rows) {
			null.Add("enrich p", 1) // A term without a listed gene has no row.
		}
	}
	null.Check(t, 2)
}

func TestScanMatrixExcludesUndetectedAndConstantGenes(t *testing.T) {
	nan := math.NaN()
	rows := [][]float64{{0, 0, 0}, {1, 2, nan}, {nan, nan, nan}, {5, nan, 5}, {nan, 3, nan}}
	reader := testutil.Must(matrix.FromRows([]string{"e", "d", "c", "b", "a"}, []string{"x", "y", "z"}, rows))
	geneIDs, background, err := ScanMatrix(t.Context(), reader, resource.Limits{})
	reasons := testutil.Must(testutil.Must(background, err).ExclusionReasons())
	if !slices.IsSorted(geneIDs) || !slices.Equal(reasons, []string{"", "constant", "never detected", "", "never detected"}) {
		t.Errorf("genes %q have the exclusion reasons %q", geneIDs, reasons)
	}
}

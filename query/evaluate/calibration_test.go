package evaluate

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/query/graphtest"
	"github.com/corank/corank/internal/testutil"
)

// checkCalibration fails if the fraction of null pValues at or below any of three
// levels exceeds that level by more than three binomial standard deviations.
func checkCalibration(t *testing.T, pValues []float64) {
	t.Helper()
	for _, level := range []float64{0.05, 0.01, 0.001} {
		count := 0
		for _, p := range pValues {
			count += numeric.BoolToInt(p <= level)
		}
		if expected := level * float64(len(pValues)); float64(count) > expected+3*math.Sqrt(expected) {
			t.Errorf("%d of %d null p-values are at most %v", count, len(pValues), level)
		}
	}
}

func TestEnrichmentNullCalibration(t *testing.T) {
	testutil.SkipIfShort(t)
	const geneCount = 1000
	for name, probability := range map[string]func(a, b int32) float64{
		"uniform":       func(_, _ int32) float64 { return 0.02 },
		"hubs":          func(a, b int32) float64 { return 3 / math.Sqrt(float64(a+3)*float64(b+3)) },
		"small cliques": func(a, b int32) float64 { return float64(numeric.BoolToInt(a/15 == b/15)) },
		"large clique":  func(a, b int32) float64 { return max(0.003, float64(numeric.BoolToInt(max(a, b) < 100))) },
		"loose modules": func(a, b int32) float64 { return max(0.002, 0.4*float64(numeric.BoolToInt(a/60 == b/60))) },
	} {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			g := graphtest.NewGraph(t, geneCount, graphtest.GenerateEdges(random, geneCount, probability))
			scores := testutil.Must(scoreAllEdges(t, g, generateSets(random, g.Genes, 5000, 100), Options{}))
			var pValues []float64
			for _, term := range scores.Terms {
				pValues = append(pValues, term.CalibratedP)
			}
			checkCalibration(t, pValues)
			if scores.CalibratedEnriched > 0 {
				t.Errorf("%d random terms are enriched", scores.CalibratedEnriched)
			}
		})
	}
}

func TestDecayNullCalibration(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, relatedCount := range []int{1, 3, 20, 150} {
		curve := decayCurve{points: make([]decayPoint, 300), relatedCount: relatedCount}
		pValues := make([]float64, 2000)
		for trial := range pValues {
			for i, shuffled := range random.Perm(len(curve.points)) {
				curve.points[i] = decayPoint{rank: int32(i + 1), isRelated: shuffled < relatedCount}
			}
			curve.runKSTest()
			pValues[trial] = curve.pValue
		}
		checkCalibration(t, pValues)
	}
}

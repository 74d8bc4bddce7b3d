package compare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query/geneset"
)

func TestAnovaNullCalibration(t *testing.T) {
	const trialCount = 300
	random := rand.New(rand.NewPCG(1, 2))
	r := &runner{terms: &geneset.Sets{}}
	for i := range 17 { // An unbalanced design: the last of 3 × 2 × 3 networks is missing.
		n := &Network{data: &dataSet{name: fmt.Sprint(i % 3)}, cuts: make([]cutScores, 1)}
		n.Measure = engine.Measure(fmt.Sprint(i / 3 % 2))
		n.Rank = engine.Rank(fmt.Sprint(i / 6))
		r.Networks = append(r.Networks, n)
	}
	testCount := 0
	significantCount := 0
	for range trialCount {
		for _, n := range r.Networks {
			n.functionScore.value = random.NormFloat64()
			n.cuts[0].metrics = nil
			for _, name := range []string{"global_auroc", "enriched_terms", "tpr"} {
				n.cuts[0].metrics.Add(name, random.NormFloat64())
			}
		}
		for _, row := range testutil.Must(table.RecordsOf(r.buildAnovaTable())) {
			testCount += numeric.BoolToInt(row["p"] != "")
			significantCount += numeric.BoolToInt(row.Number("p") <= 0.05)
		}
	}
	if rate := float64(significantCount) / float64(testCount); testCount != 12*trialCount || math.Abs(rate-0.05) > 0.015 {
		t.Errorf("%d of %d null effects have p ≤ 0.05", significantCount, testCount)
	}
}

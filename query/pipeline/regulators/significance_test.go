package regulators

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/query/studytest"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
)

// newFactorStudy has 20 targets and 40 regulators that load on one factor. In the condition y, every
// gene has another mean and variance, and the first rewiredCount regulators lose their loading.
func newFactorStudy(t *testing.T, seed uint64, samplesPerCondition, rewiredCount int) testStudy {
	random := rand.New(rand.NewPCG(seed, 2))
	s := testStudy{options: Options{
		Condition: "group", Contrast: [2]string{"x", "y"}, Targets: &query.Guides{}, Regulators: &query.Guides{},
		StopAfter: rifStage, Permutations: 60, Seed: seed, Threads: 1,
	}}
	s.options.Normalize.Steps = []string{"none"}
	sheet := "sample\tgroup\n"
	var factor []float64
	for sample := range 2 * samplesPerCondition {
		s.samples = append(s.samples, fmt.Sprint("s", sample))
		sheet += fmt.Sprintf("s%d\t%s\n", sample, s.options.Contrast[sample%2])
		factor = append(factor, random.NormFloat64())
	}
	s.options.Samples = testutil.Must(annotation.ReadSheet(t.Context(), testutil.WriteFile(t, "sheet.tsv", sheet)))
	for gene := range 60 {
		list := s.options.Regulators
		if gene >= 40 {
			list = s.options.Targets
		}
		s.genes = append(s.genes, fmt.Sprintf("g%02d", gene))
		list.List = append(list.List, query.Guide{ID: s.genes[gene]})
		var row []float64
		for sample, level := range factor {
			if sample%2 == 1 && gene < rewiredCount {
				level = 0
			}
			value := 2*level + random.NormFloat64()
			row = append(row, []float64{5 + value, 8 + 3*value}[sample%2])
		}
		s.rows = append(s.rows, row)
	}
	return s
}

func TestRegulatorFDRNullCalibration(t *testing.T) {
	testutil.SkipIfShort(t)
	nullPValues := studytest.NullPValues{}
	for _, sampleCount := range []int{4, 25} {
		for seed := range uint64(40) {
			genes := newFactorStudy(t, seed, sampleCount, 0).analyze(t, "").genes[:40]
			minFDR := 1.0
			for _, gene := range genes {
				minFDR = min(minFDR, gene.FDR)
			}
			// The regulators of a study are dependent, so each study contributes one p-value.
			nullPValues.Add(fmt.Sprint("p ", sampleCount), genes[0].PValue)
			nullPValues.Add(fmt.Sprint("fdr ", sampleCount), minFDR)
		}
	}
	nullPValues.Check(t, 4)
}

func TestRegulatorFDRFindsRewiring(t *testing.T) {
	for rewiredCount, expected := range map[int]string{0: "no regulator exceeds chance", 3: "3 of the 40 regulators exceed chance"} {
		var log testutil.Log
		study := newFactorStudy(t, 1, 60, rewiredCount)
		study.options.Logger = log.Logger()
		for i, gene := range study.analyze(t, "").genes {
			if isSignificant(&gene) != (i < rewiredCount) {
				t.Errorf("%s has FDR %v with %d rewired regulators", gene.ID, gene.FDR, rewiredCount)
			}
		}
		if !strings.Contains(log.String(), expected) {
			t.Errorf("log = %q, expected %q", log.String(), expected)
		}
	}
}

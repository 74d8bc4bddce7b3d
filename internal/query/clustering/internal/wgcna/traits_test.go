package wgcna

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/corank/corank/internal/testutil"
	"gonum.org/v1/gonum/floats"
)

func testProfile(t *testing.T, trait, profile []float64) traitTest {
	getProfile := func(int) []float64 { return profile }
	return testutil.Must(Trait{Values: trait}.testProfiles(t.Context(), 1, getProfile, 1))[0]
}

// One outlying sample gives r near 1, which a twelfth of all permutations reach.
func TestTraitPValueOfSharedOutlier(t *testing.T) {
	trait := []float64{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}
	profile := []float64{1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 100}
	if actual := testProfile(t, trait, profile); math.Abs(actual.pValue-1.0/12) > 0.01 {
		t.Errorf("result = %+v", actual)
	}
}

func TestTraitCorrelationSkipsMissingSamples(t *testing.T) {
	// With two degrees of freedom, p is 1 − |r|.
	missing := math.Copysign(0, -1)
	actual := testProfile(t, []float64{1, 2, math.NaN(), 3, 4, 50}, []float64{1, 3, 100, 2, 4, missing})
	if actual.sampleCount != 4 ||
		!floats.EqualApprox([]float64{actual.correlation, actual.pValue}, []float64{0.8, 0.2}, 1e-12) {
		t.Errorf("result = %+v", actual)
	}
}

func TestTraitPValueNullCalibration(t *testing.T) {
	testutil.SkipIfShort(t)
	const sampleCount, trialCount = 24, 2000
	random := rand.New(rand.NewPCG(1, 2))
	normal := func(int) float64 { return random.NormFloat64() }
	logNormal := func(int) float64 { return math.Exp(2 * random.NormFloat64()) }
	rareCategory := func(sample int) float64 { return float64(min(1, sample/(sampleCount-1))) }
	for name, generators := range map[string][2]func(sample int) float64{
		"normal":                          {normal, normal},
		"skewed":                          {logNormal, logNormal},
		"rare category, skewed eigengene": {rareCategory, logNormal},
	} {
		random = rand.New(rand.NewPCG(1, 2))
		counts := map[float64]float64{0.05: 0, 0.01: 0, 0.001: 0}
		for range trialCount {
			trait := make([]float64, sampleCount)
			eigengene := make([]float64, sampleCount)
			for sample := range sampleCount {
				trait[sample] = generators[0](sample)
				eigengene[sample] = generators[1](sample)
			}
			pValue := testProfile(t, trait, eigengene).pValue
			for alpha := range counts {
				if pValue < alpha {
					counts[alpha]++
				}
			}
		}
		for alpha, count := range counts {
			expected := alpha * trialCount
			margin := 3.5 * math.Sqrt(expected)
			if count > expected+margin || name == "normal" && count < expected-margin {
				t.Errorf("%s: %v of %d null p-values are below %v", name, count, trialCount, alpha)
			}
		}
	}
}

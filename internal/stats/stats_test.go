package stats

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAUCMatchesPairCounting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	draw := func() (scores []float64) {
		for range 1 + random.IntN(20) {
			scores = append(scores, float64(random.IntN(9)-3))
		}
		return scores
	}
	var sparse AUC
	for range 500 {
		listed := draw()
		negatives := draw()
		zeroCount := random.IntN(4)
		positives := append(make([]float64, zeroCount), listed...)
		wins := 0.0
		for _, p := range positives {
			for _, n := range negatives {
				if p > n {
					wins++
				} else if p == n {
					wins += 0.5
				}
			}
		}
		expected := wins / float64(len(positives)*len(negatives))
		sparse.Reset(listed, int64(zeroCount))
		fork := sparse.Fork()
		for _, score := range negatives {
			sparse.AddNegatives(score, 1)
			fork.AddNegatives(score, 2)
		}
		sparse.Join(&fork)
		if actual := ComputeAUC(positives, negatives); actual != expected || sparse.Value() != expected {
			t.Fatalf("%v against %v: actual %v and %v, expected %v", positives, negatives, actual, sparse.Value(), expected)
		}
	}
	if !math.IsNaN(ComputeAUC(nil, []float64{1})) || !math.IsNaN(ComputeAUC([]float64{1}, nil)) {
		t.Error("an empty class has an area")
	}
}

func computeExactLogTail(hits, population, marked, drawn int64) float64 {
	choose := func(n, k int64) *big.Int { return new(big.Int).Binomial(n, k) }
	ways := new(big.Int)
	for i := hits; i <= drawn; i++ {
		ways.Add(ways, new(big.Int).Mul(choose(marked, i), choose(population-marked, drawn-i)))
	}
	var mantissa big.Float
	exponent := new(big.Float).SetRat(new(big.Rat).SetFrac(ways, choose(population, drawn))).MantExp(&mantissa)
	fraction, _ := mantissa.Float64()
	return math.Log(fraction) + float64(exponent)*math.Ln2
}

func TestTailMatchesExactArithmetic(t *testing.T) {
	cases := [][4]int64{{200, 2e10, 1e7, 300}, {1, 2e10, 1e7, 300}, {140, 2e10, 1e10, 300}, {3, 30000, 20000, 100}}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		population := 1 + random.Int64N(80)
		drawn := random.Int64N(population + 1)
		cases = append(cases, [4]int64{random.Int64N(drawn + 2), population, random.Int64N(population + 1), drawn})
	}
	for _, c := range cases {
		actual := LogHypergeometricTail(c[0], c[1], c[2], c[3])
		expected := computeExactLogTail(c[0], c[1], c[2], c[3])
		if actual != expected && !(math.Abs(actual-expected) < 5e-12) {
			t.Errorf("LogTail%v = %v, expected %v", c, actual, expected)
		}
	}
}

func TestBenjaminiHochberg(t *testing.T) {
	actual := BenjaminiHochberg([]float64{0.04, math.NaN(), 0.01, 0.9, 0.03, 0})
	expected := []float64{0.05, math.NaN(), 0.025, 0.9, 0.05, 0}
	if !slices.EqualFunc(actual, expected, func(a, b float64) bool { return math.Abs(a-b) < 1e-15 || math.IsNaN(a) && math.IsNaN(b) }) {
		t.Errorf("actual %v, expected %v", actual, expected)
	}
	if IsSignificant(actual[0], DefaultFDR) || !IsSignificant(actual[2], DefaultFDR) {
		t.Error("only a q below the rate is significant")
	}
}

func TestCompareRankSumsWithHeavyTies(t *testing.T) {
	// Of 100 values, 4 are 1 and the rest 0. One of the three in x is 1, which has the probability 1 - C(96,3)/C(100,3).
	const expected = 1 - 96.0*95*94/(100*99*98)
	x := []float64{1, 0, 0}
	y := append(make([]float64, 94), 1, 1, 1)
	if actual := CompareRankSums(x, y, 1); math.Abs(actual.PGreater-expected) > 0.01 || actual.U != 94+1.5+94 {
		t.Errorf("actual %+v, expected PGreater = %v", actual, expected)
	}
	if actual := CompareRankSums(y, x, 1); math.Abs(actual.PTwoSided-expected) > 0.01 || actual.PGreater < 0.98 {
		t.Errorf("with the samples exchanged: actual %+v, expected PTwoSided = %v", actual, expected)
	}
}

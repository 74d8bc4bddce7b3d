package preprocess

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"

	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/internal/testutil"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Squaring a number doubles its logarithm, and so yields one bit of it at a time.
func TestLog2Accuracy(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 0))
	for range 3000 {
		x := math.Exp(random.NormFloat64() * math.Pow(10, float64(1-random.IntN(5))))
		rest := new(big.Float).SetPrec(200).SetFloat64(x)
		expected := new(big.Float).SetPrec(200)
		for bit := range 110 {
			exponent := rest.MantExp(rest)
			expected.Add(expected, big.NewFloat(math.Ldexp(float64(exponent), -bit)))
			rest.Mul(rest, rest)
		}
		actual := log2(x)
		residual, _ := expected.Sub(expected, big.NewFloat(actual)).Float64()
		if unit := math.Nextafter(math.Abs(actual), math.Inf(1)) - math.Abs(actual); math.Abs(residual) > 0.55*unit {
			t.Fatalf("log2(%v) is off by %v units", x, residual/unit)
		}
	}
}

func TestTrimBoundsMatchAverageRanks(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 0))
	for range 2000 {
		values := make([]float64, 1+random.IntN(90))
		levels := 1 + random.IntN(9)
		for i := range values {
			values[i] = float64(random.IntN(levels) - 3)
		}
		ranks := slices.Clone(values)
		n := float64(len(values))
		new(stats.Ranker).Rank(ranks)
		low, high := computeTrimBounds(values, 0.3, make([]float64, 2*len(values)))
		for i, value := range values {
			if first := math.Floor(0.3*n) + 1; (low <= value && value <= high) != (first <= ranks[i] && ranks[i] <= n+1-first) {
				t.Fatalf("%v is trimmed to %v..%v", values, low, high)
			}
		}
	}
}

func TestSelectReferenceSampleSparse(t *testing.T) {
	rows := testMatrix{{100, 36, 0}, {0, 25, 0}, {0, 0, 1}, {0, 0, 1}}
	for range 8 {
		rows = append(rows, []float64{0, 0, 1e-3})
	}
	m, options := rows.load(t, defaultConfig)
	if actual := testutil.Must(newJob(t.Context(), m, Recipe{}, options).selectReferenceSample([]float64{100, 61, 2.008})); actual != 1 {
		t.Errorf("the reference is sample %d", actual)
	}
}

func TestDispersionMatchesGridSearch(t *testing.T) {
	for _, counts := range simulateTiedCounts(7, 60, 12) {
		g := negativeBinomial{counts, slices.Repeat([]float64{max(stat.Mean(counts, nil), 0.5)}, len(counts))}
		actual := g.computeLogLikelihood(g.estimateDispersion(0.2))
		for _, other := range floats.LogSpan(make([]float64, 300), 1e-5, 11.9) {
			if better := g.computeLogLikelihood(other); better-actual > 1e-4*math.Abs(actual) {
				t.Fatalf("%v: %v is likelier than %v", counts, other, g.estimateDispersion(0.2))
			}
		}
	}
}

func TestParametricAndConstantTrends(t *testing.T) {
	means := floats.LogSpan(make([]float64, 50), 1, 1e4)
	decreasing := make([]float64, len(means))
	increasing := make([]float64, len(means))
	for i, mean := range means {
		decreasing[i] = 0.05 + 3/mean
		increasing[i] = 1 - 0.5/mean
	}
	if actual, ok := fitParametricTrend(means, decreasing); !ok || actual.computeDistance(parametricTrend{0.05, 3}) > 1e-18 {
		t.Errorf("actual %v, %v", actual, ok)
	}
	if actual, ok := fitParametricTrend(means, increasing); ok {
		t.Errorf("a rising trend gave %v", actual)
	}
	if actual, ok := fitConstantTrend(
		append(slices.Repeat([]float64{0.5}, 1000), 1e-8, 0, 1e-3, 900),
	); !ok ||
		actual != (parametricTrend{asymptote: 0.5}) {
		t.Errorf("actual %v, %v", actual, ok)
	}
}

func TestLocalTrendRecoversQuadratic(t *testing.T) {
	expected := func(mean float64) float64 { return math.Exp(0.03*math.Log(mean)*math.Log(mean) - 0.5*math.Log(mean)) }
	means := floats.LogSpan(make([]float64, 200), 1, 1e4)
	dispersions := make([]float64, len(means))
	for gene, mean := range means {
		dispersions[gene] = expected(mean)
	}
	trend, ok := fitLocalTrend(means, dispersions)
	if !ok {
		t.Fatal("no trend was fitted")
	}
	for _, mean := range []float64{0.1, 1, 37, 9000, 1e6} {
		if actual := trend.evaluate(mean); !(math.Abs(actual/expected(mean)-1) < 1e-7) {
			t.Errorf("evaluate(%v) = %v, expected %v", mean, actual, expected(mean))
		}
	}
}

func TestIntegrateTrendMatchesClosedForm(t *testing.T) {
	trend := parametricTrend{asymptote: 0.1, extraPoisson: 2}
	model := dispersionModel{sizeFactors: []float64{1, 1}, maxCount: 1e6}
	dispersion := func(mean float64) float64 { return trend.evaluate(1 / mean) }
	transform, ok := integrateTrend(dispersion, model, floats.LogSpan(make([]float64, 500), 1, 5e5))
	for _, count := range []float64{1, 10, 1000, 1e6} {
		if actual := transform(count); !ok || !(math.Abs(actual-trend.stabilize(count)) < 0.02) {
			t.Errorf("transform(%v) = %v, expected %v", count, actual, trend.stabilize(count))
		}
	}
}

func TestCombatSingletonBatch(t *testing.T) {
	rows := append(simulateTiedCounts(8, 50, 5), []float64{2, 1, 5, 2, 3}) // The last is constant in batch 0.
	actual := readRetainedRows(t, rows.mustRunSteps(t, "combat"))
	for g, row := range rows {
		if math.Abs((actual[g][0]-actual[g][3])-(row[0]-row[3])) > 1e-9 {
			t.Errorf("%v became %v", row, actual[g])
		}
	}
	if actual[:50].hasSameBits(rows[:50]) || !actual[50:].hasSameBits(rows[50:]) {
		t.Errorf("actual %v", actual)
	}
}

func simulateNormalValues(genes, samples int, value func(noise float64, sample int) float64) testMatrix {
	random := rand.New(rand.NewPCG(9, 0))
	rows := make(testMatrix, genes)
	for g := range rows {
		for sample := range samples {
			rows[g] = append(rows[g], value(random.NormFloat64(), sample))
		}
	}
	return rows
}

func TestPooledDistanceMatchesKolmogorovSmirnov(t *testing.T) {
	for genes, tolerance := range map[int]float64{300: 1e-12, 9000: 1e-4} {
		rows := simulateNormalValues(genes, 30, func(noise float64, sample int) float64 { return max(-1, noise+float64(sample)/20) })
		m, options := rows.load(t, defaultConfig)
		pool := testutil.Must(newJob(t.Context(), m, Recipe{}, options).newPooledDistribution(m.RetainedGenes()))
		all := slices.Concat(rows...)
		columns := make(testMatrix, 30)
		sort.Float64s(all)
		for sample := range columns {
			columns[sample] = slices.Sorted(slices.Values(rows.getColumn(sample)))
			pool.addSample(columns[sample])
		}
		pool.accumulateCounts()
		for _, column := range columns {
			actual := pool.computeDistance(column)
			expected := stat.KolmogorovSmirnov(column, nil, all, nil)
			if math.Abs(actual-expected) > tolerance {
				t.Errorf("%d genes: actual %v, expected %v", genes, actual, expected)
			}
		}
	}
}

func TestOutlierArraysRequiresBothCriteria(t *testing.T) {
	rows := simulateNormalValues(2000, 30, func(noise float64, sample int) float64 {
		switch {
		case sample == 3 || sample == 4:
			return noise + 2*float64(2*sample-7)
		case sample == 5 && noise < 0: // Its distribution is odd, but its upper quartile is not.
			return noise - 5
		}
		return noise + float64(sample)/200
	})
	rows[0][7] = math.NaN()
	if actual := rows.mustRunSteps(t, "outlier-arrays").Dropped; len(actual) != 2 || actual[0].Name != "s3" || actual[1].Name != "s4" {
		t.Errorf("dropped %v", actual)
	}
	if low, high := computeFences([]float64{6, 1, 2, 3, 4, 50}); low != -4 || high != 12 {
		t.Errorf("the fences are %v and %v", low, high)
	}
}

func TestRedundantSamplesMatchBruteForce(t *testing.T) {
	const samples = 150
	rows := simulateNormalValues(301, samples, func(noise float64, _ int) float64 { return noise })
	shared := simulateTiedCounts(10, 301, 11)
	for g, row := range rows {
		for sample := range row {
			row[sample] = row[sample]*(0.15+float64(sample%7)/40) + math.Sin(shared[g][sample%11]*7+float64(g*(sample%11)))*math.Sqrt2
		}
	}
	similar := map[[2]int]bool{}
	var left []int
	for a := range samples {
		left = append(left, a)
		for b := range a {
			r := stat.Correlation(rows.getColumn(a), rows.getColumn(b), nil)
			similar[[2]int{a, b}] = r >= 0.95
			similar[[2]int{b, a}] = r >= 0.95
		}
	}
	for {
		maxDegreeSample := -1
		maximum := 4
		for i, a := range left {
			if n := len(slices.DeleteFunc(slices.Clone(left), func(b int) bool { return !similar[[2]int{a, b}] })); n >= maximum {
				maxDegreeSample = i
				maximum = n
			}
		}
		if maxDegreeSample < 0 {
			break
		}
		left = slices.Delete(left, maxDegreeSample, maxDegreeSample+1)
	}
	if len(left) > samples-10 {
		t.Fatalf("the study leaves %d samples", len(left))
	}
	for _, config := range []executionConfig{defaultConfig, {threads: 2, memory: 450 << 10, isOnDisk: true}} {
		actual := testutil.Must(rows.runSteps(t, config, "redundant-samples")).Samples
		if !slices.EqualFunc(actual, left, func(name string, sample int) bool { return name == fmt.Sprint("s", sample) }) {
			t.Errorf("kept %v, expected %v", actual, left)
		}
	}
}

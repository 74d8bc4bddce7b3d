package engine_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/testutil"
	"gonum.org/v1/gonum/stat/distuv"
)

// testedPair is an edge of a network that was built with Options.PValues.
type testedPair struct {
	geneA, geneB int32
	r, p, fdr    float64
}

// buildTestedPairs returns the edges of rows with their p-values. Without options.Cut, that is every pair.
func buildTestedPairs(t *testing.T, rows testMatrix, options engine.Options) (pairs []testedPair) {
	t.Helper()
	options.PValues = true
	if options.Cut.IsZero() {
		options.Rank = engine.Unranked
		options.Cut.Top = "100%"
	}
	view, _ := readEdges(t, rows.build(t, nil, options))
	for block, err := range view.Blocks(t.Context()) {
		for i := range testutil.Must(block, err).Len() {
			pairs = append(
				pairs,
				testedPair{block.A[i], block.B[i], float64(block.Value[i]), float64(block.Extra[0][i]), float64(block.Extra[1][i])},
			)
		}
	}
	return pairs
}

// generateStudy returns a matrix whose values come from draw.
func generateStudy(geneCount, sampleCount int, draw func(gene, sample int) float64) testMatrix {
	rows := make(testMatrix, geneCount)
	for gene := range rows {
		for sample := range sampleCount {
			rows[gene] = append(rows[gene], draw(gene, sample))
		}
	}
	return rows
}

// generateUMICounts returns independent Poisson counts, most of them 0, in cells whose depths span depthRatio.
func generateUMICounts(random *rand.Rand, geneCount, sampleCount int, depthRatio float64) testMatrix {
	var rate float64
	return generateStudy(geneCount, sampleCount, func(_, sample int) float64 {
		if sample == 0 {
			rate = min(20, math.Exp(-4+2.2*random.NormFloat64()))
		}
		depth := 1.34 * math.Pow(depthRatio, float64(sample)/float64(sampleCount-1)-0.5)
		return distuv.Poisson{Lambda: rate * depth, Src: random}.Rand()
	})
}

// newCenteringRecipe returns a recipe that centres consecutive batches of batchSize samples.
func newCenteringRecipe(t *testing.T, sampleCount, batchSize int) normalize.Recipe {
	var text strings.Builder
	text.WriteString("sample\tbatch\n")
	for sample := range sampleCount {
		fmt.Fprintf(&text, "s%d\tb%d\n", sample, sample/batchSize)
	}
	return normalize.Recipe{Steps: []string{"center-batches", normalize.None}, Batch: "batch", Samples: newSheet(t, text.String())}
}

// computeRejectionRate returns the fraction of pairs with p < alpha whose r has the given sign, or either sign if that is 0.
func computeRejectionRate(pairs []testedPair, alpha, sign float64) float64 {
	count := 0
	for _, pair := range pairs {
		if pair.p < alpha && pair.r*sign >= 0 {
			count++
		}
	}
	return float64(count) / float64(len(pairs))
}

func countDiscoveries(pairs []testedPair) (count int) {
	for _, pair := range pairs {
		if pair.fdr < 0.05 {
			count++
		}
	}
	return count
}

func TestPValuesCalibratedUnderNull(t *testing.T) {
	testutil.SkipIfEmulated(t)
	const geneCount = 300
	random := rand.New(rand.NewPCG(1, 31))
	normal := func(_, _ int) float64 { return 8 + random.NormFloat64() }
	lognormal := func(_, _ int) float64 { return math.Exp(random.NormFloat64()) }
	sparse := func(gene, _ int) float64 {
		return distuv.Poisson{Lambda: 0.02 * math.Pow(100, float64(gene)/geneCount), Src: random}.Rand()
	}
	mirrored := func(gene, sample int) float64 { return sparse(gene, sample) * float64(1-2*(gene%2)) }
	heavyTailed := func(_, _ int) float64 { return distuv.StudentsT{Sigma: 1, Nu: 3, Src: random}.Rand() }
	unequalVariance := func(_, sample int) float64 { return random.NormFloat64() * float64(1+3*(sample%4/3)) }
	for _, c := range []struct {
		name                   string
		draw                   func(gene, sample int) float64
		sampleCount, batchSize int
		missingFraction        float64
		// minRate is the lower bound of the fraction with p < 0.05.
		minRate float64
	}{
		{"normal, 5 samples", normal, 5, 0, 0, 0.01},
		{"normal, 12 samples", normal, 12, 0, 0, 0.03},
		{"normal", normal, 60, 0, 0, 0.04},
		{"normal with missing values", normal, 60, 0, 0.2, 0.04},
		{"normal in pairs", normal, 24, 2, 0, 0.03},
		{"normal in pairs with missing values", normal, 60, 2, 0.1, 0.03},
		{"normal in batches", normal, 40, 5, 0, 0.035},
		{"unequal variances", unequalVariance, 40, 0, 0, 0.02},
		{"lognormal, 8 samples", lognormal, 8, 0, 0, 0.005},
		{"lognormal", lognormal, 40, 0, 0, 0.015},
		{"lognormal in batches", lognormal, 60, 6, 0, 0.015},
		{"heavy tails", heavyTailed, 40, 0, 0, 0.02},
		{"sparse", sparse, 100, 0, 0, 0.01},
		{"sparse, both tails", mirrored, 100, 0, 0, 0.01},
		{"sparse with missing values", sparse, 100, 0, 0.2, 0.01},
		{"sparse in pairs", sparse, 100, 2, 0, 0.01},
		{"sparse in batches", sparse, 100, 10, 0, 0.005},
	} {
		rows := generateStudy(geneCount, c.sampleCount, func(gene, sample int) float64 {
			if random.Float64() < c.missingFraction {
				return math.NaN()
			}
			return c.draw(gene, sample)
		})
		for _, measure := range []engine.Measure{engine.Pearson, engine.Spearman, engine.Bicor} {
			if measure == engine.Bicor && c.missingFraction > 0 || testing.Short() && (measure != engine.Pearson || c.batchSize != 2) {
				continue
			}
			t.Run(fmt.Sprint(c.name, "/", measure), func(t *testing.T) {
				options := engine.Options{Measure: measure}
				if c.batchSize > 0 {
					options.Normalize = newCenteringRecipe(t, c.sampleCount, c.batchSize)
				}
				pairs := buildTestedPairs(t, rows, options)
				for _, alpha := range []float64{0.5, 0.05, 0.01, 0.001, 0.0001} {
					rate := computeRejectionRate(pairs, alpha, 0)
					// The margin is 15% and four standard errors.
					if limit := 1.15*alpha + 4*math.Sqrt(alpha/float64(len(pairs))); rate > limit {
						t.Errorf("p < %v in %.5f of the pairs, expected at most %.5f", alpha, rate, limit)
					}
				}
				if rate := computeRejectionRate(pairs, 0.05, 0); rate < c.minRate {
					t.Errorf("p < 0.05 in %.4f of the pairs, expected at least %v", rate, c.minRate)
				}
				if count := countDiscoveries(pairs); count > 5 {
					t.Errorf("%d pairs have FDR < 0.05, expected at most 5", count)
				}
			})
		}
	}
}

func TestPValuesAfterCenteringPairs(t *testing.T) {
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 32))
		rows := generateStudy(300, 24, func(_, _ int) float64 { return 8 + random.NormFloat64() })
		pairs := buildTestedPairs(t, rows, engine.Options{Normalize: newCenteringRecipe(t, 24, 2)})
		for _, sign := range []float64{-1, 1} {
			if rate := computeRejectionRate(pairs, 0.05, sign); rate < 0.02 || rate > 0.03 {
				t.Errorf("seed %d: p < 0.05 in %.4f of the pairs in the tail of sign %v, expected 0.025", seed, rate, sign)
			}
		}
	}
}

func TestPValuesOfUMICounts(t *testing.T) {
	testutil.SkipIfShort(t)
	for seed, steps := range [][]string{{}, {}, {"cpm"}} {
		rows := generateUMICounts(rand.New(rand.NewPCG(uint64(seed), 33)), 2000, 400, 20)
		options := engine.Options{Normalize: normalize.Recipe{Steps: steps}, Rank: engine.Unranked, Cut: network.Cut{Top: "5%"}}
		pairs := buildTestedPairs(t, rows, options)
		if count := countDiscoveries(pairs); count > 5 {
			t.Errorf("steps %v: %d pairs have FDR < 0.05, expected at most 5", steps, count)
		}
	}
}

func TestPValuesDetectSparseModule(t *testing.T) {
	const moduleSize, sampleCount = 10, 400
	random := rand.New(rand.NewPCG(1, 34))
	// The module's genes are expressed in one cell of 20, and the others independently in as many.
	rows := generateStudy(200, sampleCount, func(gene, sample int) float64 {
		if gene < moduleSize && sample%20 == 0 || gene >= moduleSize && random.IntN(20) == 0 {
			return distuv.Poisson{Lambda: 3, Src: random}.Rand()
		}
		return 0
	})
	for _, pair := range buildTestedPairs(t, rows, engine.Options{}) {
		if pair.geneB < moduleSize && pair.fdr > 0.01 {
			t.Errorf("pair %+v of the module is not significant", pair)
		}
	}
}

func TestPValuesOfNormalDataFollowStudentsT(t *testing.T) {
	const sampleCount = 300
	random := rand.New(rand.NewPCG(1, 35))
	rows := generateStudy(200, sampleCount, func(_, _ int) float64 { return random.NormFloat64() })
	distribution := distuv.StudentsT{Sigma: 1, Nu: sampleCount - 2}
	for _, pair := range buildTestedPairs(t, rows, engine.Options{}) {
		expected := 2 * distribution.CDF(-math.Abs(pair.r)*math.Sqrt(distribution.Nu/(1-pair.r*pair.r)))
		if pair.p < expected*(1-1e-5) || pair.p > expected*1.15 {
			t.Fatalf("%+v: expected p from %v to 15%% more", pair, expected)
		}
	}
}

func TestFDREqualsBenjaminiHochbergAmongAllPairs(t *testing.T) {
	for seed, sampleCount := range []int{3, 12, 40, 3000} {
		if testing.Short() && seed != 2 {
			continue
		}
		random := rand.New(rand.NewPCG(uint64(seed), 15))
		rows := generateModular(random, 60, sampleCount)
		if seed == 2 {
			insertMissingValues(random, rows)
		}
		var allPValues []float64
		for _, pair := range buildTestedPairs(t, rows, engine.Options{}) {
			allPValues = append(allPValues, pair.p)
		}
		slices.Sort(allPValues)
		options := engine.Options{Rank: []engine.Rank{engine.HRR, engine.CLR}[seed%2], Cut: network.Cut{Top: "70%"}}
		for _, pair := range buildTestedPairs(t, rows, options) {
			expected := 1.0
			for i, p := range allPValues {
				expected = min(expected, max(pair.p, p)*float64(len(allPValues))/float64(i+1))
			}
			// Below 1e-38, a float32 p-value has too few digits to serve as the reference.
			if math.Abs(pair.fdr-expected) > min(2e-6, 1e-4*expected+1e-38) {
				t.Fatalf("%d samples: %+v, expected FDR %v", sampleCount, pair, expected)
			}
		}
	}
}

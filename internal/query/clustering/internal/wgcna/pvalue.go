package wgcna

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/clustering/internal/expression"
	"github.com/corank/corank/internal/stats"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	permutationCount = 20_000
	// maxStudentP is the p-value above which Student's distribution is used without a check.
	maxStudentP = 0.1
	// permutationBlockBytes is the size of the permutations that are multiplied together.
	permutationBlockBytes = 2 << 20
	// TraitTestBytes is the memory of the trait tables, in addition to what is proportional to the genes or the samples.
	TraitTestBytes = 4 * permutationBlockBytes
)

// traitTest is the correlation of one profile with one trait.
type traitTest struct {
	trait               string
	sampleCount         int32
	correlation, pValue float64
}

// testProfiles returns Pearson's r of t with each of profileCount profiles, over the samples that both have, and its
// two-sided p-value. getProfile is called concurrently, and encodes missing values as expression.Profiles does.
//
// The p-value is Student's, as in WGCNA, unless that is demonstrably too low. Student's distribution
// assumes that one variable is normal, and fails if both are skewed, as a rare category and a
// profile with an outlier sample are. So a small p is checked against permutations of t.
func (t Trait) testProfiles(
	ctx context.Context, profileCount int, getProfile func(i int) []float64, workerCount int,
) ([]traitTest, error) {
	const profilesPerTask = 64
	tests := make([]traitTest, profileCount)
	err := parallel.Ranges(ctx, workerCount, profileCount, profilesPerTask, func(_, start, end int) error {
		for i := start; i < end; i++ {
			tests[i] = t.runStudentTest(getProfile(i))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var checked []*traitTest
	var profiles [][]float64
	for i := range tests {
		if tests[i].pValue <= maxStudentP {
			checked = append(checked, &tests[i])
			profiles = append(profiles, getProfile(i))
		}
	}
	extremeCounts, err := t.countExtremePermutations(ctx, profiles, workerCount)
	if err != nil {
		return nil, err
	}
	for i, test := range checked {
		if count := int(extremeCounts[i].Load()); isExcessive(count, test.pValue*permutationCount) {
			test.pValue = stats.MonteCarloP(count, permutationCount)
		}
	}
	return tests, nil
}

// isExcessive reports whether count is more than three standard errors above the Poisson mean
// expectedCount, or else has a tail probability below 0.001, as a count of 1 has under a tiny mean.
func isExcessive(count int, expectedCount float64) bool {
	return float64(count)-expectedCount > 3*math.Sqrt(max(1, expectedCount)) ||
		count > 0 && mathext.GammaIncReg(float64(count), expectedCount) < 0.001
}

// runStudentTest returns the correlation of t with profile, and Student's p-value. Both are NaN if either is constant.
func (t Trait) runStudentTest(profile []float64) traitTest {
	x := make([]float64, 0, len(profile))
	y := make([]float64, 0, len(profile))
	for sample, value := range t.Values {
		if !math.IsNaN(value) && !expression.IsMissing(profile[sample]) {
			x = append(x, value)
			y = append(y, profile[sample])
		}
	}
	result := traitTest{trait: t.Name, sampleCount: int32(len(x)), correlation: math.NaN(), pValue: math.NaN()}
	if len(x) < 3 || floats.Min(x) == floats.Max(x) || floats.Min(y) == floats.Max(y) {
		return result
	}
	r := max(-1, min(1, stat.Correlation(x, y, nil)))
	if !math.IsNaN(r) {
		degreesOfFreedom := float64(len(x) - 2)
		statistic := math.Abs(r) * math.Sqrt(degreesOfFreedom/(1-r*r))
		result.correlation = r
		result.pValue = 2 * distuv.StudentsT{Sigma: 1, Nu: degreesOfFreedom}.Survival(statistic)
	}
	return result
}

// countExtremePermutations returns, for each of profiles, how many of permutationCount
// seeded permutations of t have at least the absolute covariance with it that t has.
func (t Trait) countExtremePermutations(
	ctx context.Context, profiles [][]float64, workerCount int,
) ([]atomic.Int32, error) {
	const tolerance = 1e-9 // Equal covariances may differ by rounding.
	width := len(t.Values)
	centered := slices.DeleteFunc(slices.Clone(t.Values), math.IsNaN)
	floats.AddConst(-stat.Mean(centered, nil), centered)
	// scatterTrait writes the current order of centered to the samples that have the trait.
	scatterTrait := func(row []float64) {
		remaining := centered
		for sample, value := range t.Values {
			if !math.IsNaN(value) {
				row[sample] = remaining[0]
				remaining = remaining[1:]
			}
		}
	}
	observed := make([]float64, width)
	scatterTrait(observed)
	thresholds := make([]float64, len(profiles))
	for i, profile := range profiles {
		thresholds[i] = math.Abs(floats.Dot(observed, profile)) * (1 - tolerance)
	}

	extremeCounts := make([]atomic.Int32, len(profiles))
	rows := linalg.Rows[float64]{Len: len(profiles), Width: width}
	rows.Get = func(i int, _ []float64) ([]float64, error) { return profiles[i], nil }
	config := linalg.Config{Workers: workerCount}
	config.Memory = max(2*permutationBlockBytes, linalg.MinBytes(8*int64(width), workerCount))
	random := rand.New(rand.NewPCG(1, 1))
	blockLength := min(permutationCount, 1+permutationBlockBytes/8/width)
	var block []float64
	for first := 0; first < permutationCount && len(profiles) > 0; first += blockLength {
		valueCount := min(blockLength, permutationCount-first) * width
		block = slices.Grow(block[:0], valueCount)[:valueCount]
		for row := range slices.Chunk(block, width) {
			random.Shuffle(len(centered), func(i, j int) { centered[i], centered[j] = centered[j], centered[i] })
			scatterTrait(row)
		}
		err := linalg.Products(ctx, config, rows, linalg.RowsOf(block, width), func(_ int, tile *linalg.Tile) error {
			for row := range tile.Rows {
				threshold := thresholds[tile.Row+row]
				count := 0
				for _, covariance := range tile.RowValues(row) {
					count += numeric.BoolToInt(math.Abs(covariance) >= threshold)
				}
				extremeCounts[tile.Row+row].Add(int32(count))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return extremeCounts, nil
}

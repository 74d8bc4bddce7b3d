package stats

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/corank/corank/internal/numeric"
	"gonum.org/v1/gonum/floats"
)

const (
	// maxNormalSkewness is the largest skewness of the rank sum for which the
	// normal approximation is used. There, a nominal p of 0.01 is about 0.012.
	maxNormalSkewness = 0.1
	rankSumDrawCount  = 9999
)

// RankSum is the result of the Wilcoxon rank-sum test of a sample x against a sample y.
type RankSum struct {
	// U is the number of pairs in which x is greater than y, with a tie counted as 1/2.
	U float64
	// PGreater is the p-value for the alternative that x is greater.
	PGreater, PTwoSided float64
}

// CompareRankSums tests the non-empty samples x and y, which must not contain NaN.
//
// It uses the normal approximation with corrections for ties and continuity.
// If ties skew the null distribution, as when most values are 0 and a sample
// is small, it uses 9,999 permutations drawn from seed instead.
func CompareRankSums(x, y []float64, seed uint64) RankSum {
	centeredRanks := slices.Concat(x, y)
	new(Ranker).Rank(centeredRanks)
	xSize := float64(len(x))
	ySize := float64(len(y))
	totalSize := float64(len(centeredRanks))
	var sumSquares, sumCubes float64
	for i := range centeredRanks {
		centeredRanks[i] -= (totalSize + 1) / 2
		square := float64(centeredRanks[i] * centeredRanks[i])
		sumSquares += square
		sumCubes += float64(square * centeredRanks[i])
	}
	deviation := floats.Sum(centeredRanks[:len(x)])
	result := RankSum{U: deviation + xSize*ySize/2, PGreater: 1, PTwoSided: 1}
	if sumSquares == 0 {
		return result
	}

	// The moments of a sum of xSize centered ranks that are drawn without replacement.
	variance := xSize * ySize / (totalSize * (totalSize - 1)) * sumSquares
	thirdMoment := xSize * ySize * (ySize - xSize) / (totalSize * (totalSize - 1) * max(1, totalSize-2)) * sumCubes
	if math.Abs(thirdMoment) > maxNormalSkewness*math.Pow(variance, 1.5) {
		result.PGreater, result.PTwoSided = permuteRankSum(centeredRanks, len(x), seed)
		return result
	}
	scale := math.Sqrt(2 * variance)
	result.PGreater = math.Erfc((deviation-0.5)/scale) / 2
	result.PTwoSided = min(1, math.Erfc((math.Abs(deviation)-0.5)/scale))
	return result
}

// permuteRankSum returns Monte Carlo p-values for the sum of the first xSize of
// centeredRanks. The ranks are multiples of 1/2, so their sums are exact.
func permuteRankSum(centeredRanks []float64, xSize int, seed uint64) (pGreater, pTwoSided float64) {
	observed := floats.Sum(centeredRanks[:xSize])
	// All the ranks sum to 0, so the smaller sample determines the other's sum.
	sampleSize, sign := xSize, 1.0
	if 2*xSize > len(centeredRanks) {
		sampleSize = len(centeredRanks) - xSize
		sign = -1
	}
	sampler := NewSampler(centeredRanks)
	random := rand.New(rand.NewPCG(seed, 0))
	var greaterCount, extremeCount int
	for range rankSumDrawCount {
		permuted := sign * floats.Sum(sampler.Draw(random, sampleSize))
		greaterCount += numeric.BoolToInt(permuted >= observed)
		extremeCount += numeric.BoolToInt(math.Abs(permuted) >= math.Abs(observed))
	}
	return MonteCarloP(greaterCount, rankSumDrawCount), MonteCarloP(extremeCount, rankSumDrawCount)
}

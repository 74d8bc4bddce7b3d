package preservation

import (
	"math"

	"github.com/corank/corank/internal/stats"
	"gonum.org/v1/gonum/floats"
)

// The indexes of the statistics: four of density, then three of connectivity. Higher is better preserved.
const (
	propVarExplained = iota
	meanSignAwareKME
	meanSignAwareCor
	meanAdj
	corKIM
	corKME
	corCor
	statisticCount

	densityCount = corKIM
)

// statisticNames holds the column names, which follow WGCNA's.
var statisticNames = [statisticCount]string{
	"prop_var_explained", "mean_sign_aware_kme", "mean_sign_aware_cor", "mean_adj", "cor_kim", "cor_kme", "cor_cor",
}

// statistics holds one value for each statistic. NaN is undefined.
type statistics [statisticCount]float64

// compareNetworks returns the statistics of the prefixes of two networks, which have the same size.
func compareNetworks(reference, test *network) (result statistics) {
	geneCount := float64(reference.size)
	pairCount := int(stats.CountPairs(reference.size))
	pairProduct, pairSignedSum := sumProducts(reference.correlations[:pairCount], test.correlations)
	_, kmeSignedSum := sumProducts(reference.kme, test.kme)

	result[propVarExplained] = floats.Dot(test.kme, test.kme) / geneCount
	result[meanSignAwareKME] = math.Abs(kmeSignedSum) / geneCount
	result[meanSignAwareCor] = pairSignedSum / float64(pairCount)
	result[meanAdj] = floats.Sum(test.connectivity) / float64(2*pairCount)
	result[corKIM] = correlate(reference.connectivity, test.connectivity)
	result[corKME] = math.Abs(correlate(reference.kme, test.kme))
	result[corCor] = correlateSums(reference.correlationSums, test.correlationSums, pairProduct, pairCount)
	return result
}

// sumProducts returns Σ x·y and Σ sign(x)·y over the indexes of x.
func sumProducts(x, y []float64) (productSum, signedSum float64) {
	const signBit = 1 << 63
	for i, value := range y[:len(x)] {
		productSum += x[i] * value
		signedSum += math.Float64frombits(math.Float64bits(value) ^ math.Float64bits(x[i])&signBit)
	}
	return productSum, signedSum
}

// moments holds the sums of a list of values.
type moments struct{ sum, sumOfSquares float64 }

func computeMoments(values []float64) moments {
	return moments{sum: floats.Sum(values), sumOfSquares: floats.Dot(values, values)}
}

// computeCenteredNorm returns the norm of count values about their mean, or NaN if they differ only by rounding.
func (m moments) computeCenteredNorm(count int) float64 {
	const minRelativeVariance = 1e-12
	centered := m.sumOfSquares - m.sum*m.sum/float64(count)
	if !(centered > minRelativeVariance*m.sumOfSquares) {
		return math.NaN()
	}
	return math.Sqrt(centered)
}

// correlateSums returns Pearson's r of count pairs of values from their sums, or NaN if either side is constant.
func correlateSums(x, y moments, productSum float64, count int) float64 {
	r := (productSum - x.sum*y.sum/float64(count)) / (x.computeCenteredNorm(count) * y.computeCenteredNorm(count))
	return max(-1, min(1, r))
}

func correlate(x, y []float64) float64 {
	return correlateSums(computeMoments(x), computeMoments(y), floats.Dot(x, y), len(x))
}

// computeMedian returns the median of those of values that are not NaN, or NaN if there are none.
// values is a slice of a statistics array.
func computeMedian(values []float64) float64 {
	var buffer [3 * statisticCount]float64
	defined := buffer[:0]
	for _, value := range values {
		if !math.IsNaN(value) {
			defined = append(defined, value)
		}
	}
	if len(defined) == 0 {
		return math.NaN()
	}
	return stats.Median(defined, buffer[statisticCount:])
}

// computeDensity returns the median of the density statistics.
func (s *statistics) computeDensity() float64 { return computeMedian(s[:densityCount]) }

// computeConnectivity returns the median of the connectivity statistics.
func (s *statistics) computeConnectivity() float64 { return computeMedian(s[densityCount:]) }

// computeSummary returns Zsummary, if s holds Z scores.
func (s *statistics) computeSummary() float64 {
	return (s.computeDensity() + s.computeConnectivity()) / 2
}

package significance

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/mathext"
)

// computeZScore returns the z ≥ 0 whose two-sided normal tail is the p-value of the correlation r
// of geneA and geneB. For normal vectors in exchangeable samples, that is the tail of Student's t.
//
// Over the permutations of n samples, r has the skewness s_a·s_b·√(n−1)/(n−2), and an excess kurtosis
// proportional to k_a·k_b/n, where s and k are those of the genes. Both are large for sparse counts,
// whose r then has the tail of a gamma distribution. Its skewness g is that of r in the direction of
// r's sign, plus a term for the kurtosis that a gamma distribution lacks. With z from Student's t,
// the result is the gamma distribution's signed root deviance, whose normal tail bounds the gamma tail:
//
//	(2/g)·√(2·(y − ln(1 + y))), where y = g·z/2
//
// The vector kernels repeat these operations in the same order, and so give the same bits.
func (t *Tests) computeZScore(geneA, geneB int, r float64) float64 {
	table := t.getScoreTable(t.CountSharedSamples(geneA, geneB))
	if table.degrees < 1 {
		return 0 // r is ±1 whatever the genes.
	}
	r = t.computePartialCorrelation(geneA, geneB, r)
	a := t.newRowFactors(geneA, table)
	b := t.shapes.get(geneB)
	magnitude := max(0, math.Abs(r)-table.continuityCorrection)
	skewness := float64(a.skewness * b.skewness)
	if math.Signbit(r) {
		skewness = -skewness
	}
	// By the Cornish-Fisher expansion, a small kurtosis κ acts at z as the skewness κ·z/4.
	// That term is limited to √κ, the skewness of a Poisson variable of kurtosis κ.
	root := math.Sqrt(max(0, float64(a.kurtosis*b.excessKurtosis)-float64(1.5*skewness*skewness)))
	weight := float64(root * magnitude * table.rootDegrees)
	tailSkewness := max(0, skewness+root*weight/(4+weight))

	// Genes that vary most in the same samples have fewer effective samples, and the variance
	// between batches has only batchCount − 1 degrees of freedom.
	batchInflation := float64(a.withinBatches*(1-b.betweenBatches)) + float64(a.betweenBatches*b.betweenBatches)
	varianceInflation := (1 + float64(a.varianceLoading*b.varianceLoading)) * max(1, batchInflation)

	// Student's z is infinite at |r| = 1, which sparse genes reach by chance. Dividing r² by stretch and
	// multiplying z² by it retains the variance, and removes that singularity as the skewness grows.
	stretch := 1 + float64(tailSkewness*tailSkewness)
	rSquared := magnitude * magnitude
	z := math.Sqrt(rSquared / varianceInflation * table.studentRatios.evaluate(1-rSquared/stretch))
	// The short tail of a discrete distribution ends in an atom, which needs a continuity correction.
	z = max(0, z+float64(min(0, skewness)*(1.0/3)))
	return min(z*t.gammaRatios.evaluate(1+float64(tailSkewness*z*0.5)), table.maxZScore)
}

// rowFactors holds the factors by which one gene multiplies the shapes of its neighbors.
type rowFactors struct {
	skewness, kurtosis, varianceLoading, withinBatches, betweenBatches float64
}

func (t *Tests) newRowFactors(gene int, table *scoreTable) rowFactors {
	shape := t.shapes.get(gene)
	return rowFactors{
		skewness:        shape.skewness * table.skewnessFactor,
		kurtosis:        shape.excessKurtosis * table.kurtosisFactor,
		varianceLoading: shape.varianceLoading,
		withinBatches:   1 - shape.betweenBatches,
		betweenBatches:  shape.betweenBatches * table.batchFactor,
	}
}

// getGammaRatios returns the table of √(2·(y − ln(1 + y)))/y against 1 + y.
var getGammaRatios = sync.OnceValue(func() cubicTable {
	return newCubicTable(0, 32, func(x float64) float64 { return math.Sqrt(2*(x-1-math.Log(x))) / (x - 1) })
})

// A table of Student's t reaches 1 − r² = 2^−shortOctaves, where z exceeds 28. Up to
// maxLongDegrees degrees of freedom, it reaches the spacing of float64 instead.
const (
	shortOctaves   = 12
	longOctaves    = 54
	maxLongDegrees = 100
)

// scoreTable holds what depends only on the number of samples that a pair shares.
type scoreTable struct {
	// degrees is the number of degrees of freedom ν, and rootDegrees is √(ν + 1), the reciprocal of r's standard deviation.
	degrees, rootDegrees float64
	// These factors convert the products of two genes' moments to the moments of r.
	skewnessFactor, kurtosisFactor, batchFactor float64
	// continuityCorrection is the spacing of the attainable values of r, or 0 if they are continuous.
	continuityCorrection float64
	// maxZScore corresponds to the smallest attainable p-value.
	maxZScore float64
	// studentRatios tabulates z²/r² against 1 − r², where z is the normal score of Student's t.
	studentRatios cubicTable
}

func (t *Tests) getScoreTable(sharedCount int) *scoreTable {
	table := t.scoreTables[sharedCount].Load()
	if table == nil {
		// A pair with missing values loses degrees of freedom in proportion to its samples.
		lostDegrees := float64((t.batchCount-1+len(t.covariates))*sharedCount) / float64(t.SampleCount)
		table = newScoreTable(float64(sharedCount)-lostDegrees, t.batchCount, t.IsRanked)
		t.scoreTables[sharedCount].Store(table)
	}
	return table
}

// newScoreTable returns the table for an effective count of n samples.
func newScoreTable(n float64, batchCount int, isRanked bool) *scoreTable {
	table := &scoreTable{degrees: n - 2, rootDegrees: math.Sqrt(n - 1), maxZScore: maxZScore}
	if table.degrees < 1 {
		return table
	}
	table.skewnessFactor = math.Sqrt(n-1) / (n - 2)
	if n >= 4 {
		table.kurtosisFactor = (n + 1) * (n - 1) / (n * (n - 2) * (n - 3))
	}
	if batchCount > 1 {
		table.batchFactor = (n - 1) / float64(batchCount-1)
	}
	if isRanked {
		table.continuityCorrection = 12 / (n * (n*n - 1))
		// Two of the n! orders have |r| = 1.
		table.maxZScore = min(maxZScore, convertToZScore(max(1e-300, 2/math.Gamma(n+1))))
	}
	octaveCount := shortOctaves
	if table.degrees <= maxLongDegrees {
		octaveCount = longOctaves
	}
	table.studentRatios = newCubicTable(-octaveCount, 0, func(x float64) float64 {
		return computeSquaredStudentScore(table.degrees, x) / (1 - x)
	})
	return table
}

// convertToZScore is the inverse of convertToPValue.
func convertToZScore(p float64) float64 { return -mathext.NormalQuantile(p / 2) }

// computeSquaredStudentScore returns the z² whose normal tail is that of a correlation with 1 − r² = x.
func computeSquaredStudentScore(degrees, x float64) float64 {
	a := degrees / 2
	logPower := float64(a * math.Log(x))
	if logPower > -400 {
		z := convertToZScore(mathext.RegIncBeta(a, 0.5, x))
		return z * z
	}
	// The tail could underflow. Its logarithm follows from the hypergeometric series of the incomplete beta function.
	var series float64
	for k, term := 0.0, 1.0; term > 1e-16; k++ {
		series += term
		term = float64(term * (x * (a + 0.5 + k) / (a + 1 + k)))
	}
	logTail := logPower + math.Log(series*math.Sqrt(1-x)/a) - mathext.Lbeta(a, 0.5)
	// Fixed-point iteration inverts the asymptotic series of the normal tail.
	zSquared := -2 * logTail
	for range 4 {
		millsSeries := 1 - (1-(3-15/zSquared)/zSquared)/zSquared
		zSquared = math.Log(2/math.Pi*millsSeries*millsSeries/zSquared) - 2*logTail
	}
	return zSquared
}

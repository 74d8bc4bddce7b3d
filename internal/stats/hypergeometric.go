package stats

import "math"

// CountPairs returns n(n-1)/2, the number of unordered pairs among n items.
func CountPairs(n int) int64 { return int64(n) * int64(n-1) / 2 }

// HypergeometricTail returns the probability that a sample of sampleSize items, drawn without replacement
// from populationSize items of which markedCount are marked, has at least hitCount marked
// items. This is the one-sided p-value of Fisher's exact test.
func HypergeometricTail(hitCount, populationSize, markedCount, sampleSize int64) float64 {
	return math.Exp(LogHypergeometricTail(hitCount, populationSize, markedCount, sampleSize))
}

// LogHypergeometricTail returns the natural logarithm of the hypergeometric upper tail, without underflow.
func LogHypergeometricTail(hitCount, populationSize, markedCount, sampleSize int64) float64 {
	if hitCount <= max(0, markedCount+sampleSize-populationSize) {
		return 0
	}
	if hitCount > min(markedCount, sampleSize) {
		return math.Inf(-1)
	}
	// Sum the tail that does not contain the mode, so that its terms decrease.
	if float64(hitCount)*float64(populationSize+2) < float64(markedCount+1)*float64(sampleSize+1)-float64(populationSize+2) {
		return math.Log1p(-math.Exp(sumLogUpperTail(sampleSize-hitCount+1, populationSize, populationSize-markedCount, sampleSize)))
	}
	return min(0, sumLogUpperTail(hitCount, populationSize, markedCount, sampleSize))
}

// sumLogUpperTail returns the logarithm of the sum of the probabilities from hitCount up,
// which must be at or above the mode.
func sumLogUpperTail(hitCount, populationSize, markedCount, sampleSize int64) float64 {
	sum, term := 1.0, 1.0
	for i := hitCount; i < min(markedCount, sampleSize) && term > sum*1e-17; i++ {
		term *= float64(markedCount-i) * float64(sampleSize-i) / (float64(i+1) * float64(populationSize-markedCount-sampleSize+i+1))
		sum += term
	}
	return LogHypergeometricPMF(hitCount, populationSize, markedCount, sampleSize) + math.Log(sum)
}

// LogHypergeometricPMF returns the natural logarithm of the probability of exactly hitCount
// marked items in the sample. That count must be possible.
func LogHypergeometricPMF(hitCount, populationSize, markedCount, sampleSize int64) float64 {
	// The distribution is symmetric in the two counts, and the smaller sample loses fewer
	// digits to cancellation.
	markedCount, sampleSize = max(markedCount, sampleSize), min(markedCount, sampleSize)
	logFavorable := logChoose(markedCount, hitCount) + logChoose(populationSize-markedCount, sampleSize-hitCount)
	return logFavorable - logChoose(populationSize, sampleSize)
}

// logChoose returns ln C(n, k) by Stirling's series. A difference of log-gamma values would
// lose most digits where n counts the gene pairs of a genome.
func logChoose(n, k int64) float64 {
	k = min(k, n-k)
	if k == 0 {
		return 0
	}
	total := float64(n)
	smaller := float64(k)
	larger := float64(n - k)
	return smaller*math.Log(total/smaller) - (larger+0.5)*math.Log1p(-smaller/total) - 0.5*math.Log(2*math.Pi*smaller) +
		stirlingError(n) - stirlingError(k) - stirlingError(n-k)
}

var smallStirlingErrors = func() (errs [24]float64) {
	for i := 1; i < len(errs); i++ {
		n := float64(i)
		logFactorial, _ := math.Lgamma(n + 1)
		errs[i] = logFactorial - (n*math.Log(n) - n + 0.5*math.Log(2*math.Pi*n))
	}
	return errs
}()

// stirlingError returns ln n! less its approximation ln(√(2πn)·(n/e)ⁿ).
func stirlingError(n int64) float64 {
	if n < int64(len(smallStirlingErrors)) {
		return smallStirlingErrors[n]
	}
	x := 1 / float64(n)
	xx := x * x
	return x * (1.0/12 - xx*(1.0/360-xx*(1.0/1260-xx*(1.0/1680))))
}

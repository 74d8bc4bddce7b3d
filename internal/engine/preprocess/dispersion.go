package preprocess

import "math"

const minDispersion = 1e-8

// negativeBinomial is one gene's counts and their expected values. Its variance is μ + α·μ², for a dispersion α.
type negativeBinomial struct{ counts, expected []float64 }

// estimateDispersion maximises the Cox-Reid likelihood by Newton's method from start. Like DESeq2,
// it returns start if the likelihood is flat there.
func (g negativeBinomial) estimateDispersion(start float64) float64 {
	const (
		maxStep    = 2
		tolerance  = 1e-3 // A Newton step leaves an error of about its square.
		iterations = 60
	)
	maximum := max(10, float64(len(g.counts)))
	start = min(start, maximum)
	if !(start > 10*minDispersion) {
		return max(start, minDispersion)
	}
	// The search is on ln α. The maximum lies from low to high.
	logDispersion := math.Log(start)
	low := math.Log(minDispersion)
	high := math.Log(maximum)
	for range iterations {
		slope, curvature := g.computeDerivatives(math.Exp(logDispersion))
		step := math.Copysign(maxStep, slope)
		if math.Abs(slope) < -curvature*maxStep {
			step = -slope / curvature
		}
		if slope > 0 {
			low = logDispersion
		} else {
			high = logDispersion
		}
		if next := logDispersion + step; next < low || next > high {
			step = (low+high)/2 - logDispersion
		}
		logDispersion += step
		if math.Abs(step) < tolerance {
			break
		}
	}
	best := math.Exp(logDispersion)
	before := g.computeLogLikelihood(start)
	if g.computeLogLikelihood(best)-before < 1e-6*math.Abs(before) {
		return start
	}
	return best
}

// computeLogLikelihood returns the Cox-Reid log likelihood of dispersion. It omits the same
// constant as DESeq2, whose test of flatness depends on it.
func (g negativeBinomial) computeLogLikelihood(dispersion float64) float64 {
	size := 1 / dispersion
	logSize := math.Log(size)
	gammaSize, _ := math.Lgamma(size)
	var sum, information float64
	for sample, count := range g.counts {
		mu := g.expected[sample]
		if count > 0 {
			gamma, _ := math.Lgamma(count + size)
			sum += gamma - gammaSize - count*logSize
		}
		inflation := 1 + dispersion*mu
		sum -= (count + size) * math.Log(inflation)
		information += mu / inflation
	}
	return sum - math.Log(information)/2
}

// computeDerivatives returns the first two derivatives of the log likelihood with respect to ln
// dispersion.
func (g negativeBinomial) computeDerivatives(dispersion float64) (slope, curvature float64) {
	size := 1 / dispersion
	sizeShifted, sizeDigamma, sizeTrigamma := polygamma(size)
	// These are derivatives with respect to size. The Cox-Reid term is −½ ln w, and w1 and w2 are the derivatives of w.
	var first, second, w, w1, w2 float64
	for sample, count := range g.counts {
		shifted := sizeShifted
		digamma := sizeDigamma
		trigamma := sizeTrigamma
		if count > 0 {
			shifted, digamma, trigamma = polygamma(count + size)
		}
		mu := g.expected[sample]
		inverse := 1 / (mu + size)
		fraction := mu * inverse
		residual := (mu - count) * inverse
		first += math.Log(shifted*inverse*(size/sizeShifted)) + (digamma - sizeDigamma) + residual
		second += (trigamma - sizeTrigamma) + fraction*dispersion - residual*inverse
		w = w + fraction*size
		w1 = w1 + fraction*fraction
		w2 = w2 - 2*fraction*fraction*inverse
	}
	first -= w1 / w / 2
	second -= (w2/w - w1*w1/(w*w)) / 2
	return -size * first, size * (size*second + first)
}

// polygamma returns the digamma of x as ln(shifted) + rest, so that callers can
// merge logarithms, and its trigamma. It shifts x up to where the asymptotic series holds.
func polygamma(x float64) (shifted, rest, trigamma float64) {
	for ; x < 6; x++ {
		inverse := 1 / x
		rest = rest - inverse
		trigamma = trigamma + inverse*inverse
	}
	inverse := 1 / x
	z := inverse * inverse
	rest -= inverse/2 + z*(1./12-z*(1./120-z*(1./252-z*(1./240))))
	trigamma += inverse + z/2 + inverse*z*(1./6-z*(1./30-z*(1./42-z*(1./30))))
	return x, rest, trigamma
}

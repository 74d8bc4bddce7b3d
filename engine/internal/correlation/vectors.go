package correlation

import (
	"math"
	"slices"

	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/stats"
)

// Vectors specifies how a row becomes a vector, so that the value of a pair is a dot product.
// The zero value gives Pearson's r.
type Vectors struct {
	Spearman bool
	// Biweight centres on the median and down-weights outliers (Langfelder and Horvath 2012).
	Biweight bool
	// Weights holds the weight of each sample, in (0, 1].
	Weights []float64
	// Lengths holds the length of each gene's vector. If it is set, the rows are used as
	// directions without centring.
	Lengths []float64
	// Opposite negates every product.
	Opposite bool
}

// constant is the exclusion reason of a gene that does not vary.
const constantReason = "constant"

// transform transforms padded in place into a multiple of its vector. It reports false for a
// constant row.
func (p *packer) transform(padded []float64, v *Vectors) bool {
	row := padded[:p.sampleCount]
	switch {
	case v.Lengths != nil:
		return true
	case v.Spearman:
		p.ranker.Rank(row)
	case v.Biweight && p.applyBiweight(row):
		return true
	case v.Weights != nil:
		return p.applyWeights(row, v.Weights)
	}
	return center(row)
}

// normalize scales a padded row to length 1.
func (p *packer) normalize(padded []float64) {
	kernel.ApplyAffine(padded[:p.sampleCount], 1/math.Sqrt(p.kernels.Dot(&p.pairs, padded, padded)), 0)
}

// applyBiweight applies the biweight transform to row. If the median absolute deviation is 0 it
// reports false and leaves row unchanged; WGCNA then uses Pearson's vector.
func (p *packer) applyBiweight(row []float64) bool {
	p.buffer = slices.Grow(p.buffer[:0], 3*len(row))[:3*len(row)]
	deviations := p.buffer[:len(row)]
	buffer := p.buffer[len(row):]
	median := stats.Median(row, buffer)
	for s, value := range row {
		deviations[s] = math.Abs(value - median)
	}
	deviation := stats.Median(deviations, buffer)
	if !(deviation > 0) || math.IsInf(deviation, 1) {
		return false
	}
	for s, value := range row {
		u := max(-1, min(1, (value-median)/deviation/9))
		weight := 1 - float64(u*u)
		row[s] = u * weight * weight
	}
	return true
}

// applyWeights centres row on its weighted mean, and multiplies it by the square roots of weights. It
// reports false for a constant row.
func (p *packer) applyWeights(row, weights []float64) bool {
	for _, weight := range weights[len(p.sqrtWeights):] {
		p.sqrtWeights = append(p.sqrtWeights, math.Sqrt(weight))
	}
	if !center(row) {
		return false
	}
	var sum, total float64
	for s, weight := range weights {
		sum = sum + float64(weight*row[s])
		total = total + weight
	}
	mean := sum / total
	for s, root := range p.sqrtWeights {
		row[s] = (row[s] - mean) * root
	}
	return true
}

// center subtracts the mean of row, and scales it by a power of two. It reports false for a
// constant row.
func center(row []float64) bool {
	low, high := kernel.FindRange(row)
	if low == high {
		return false
	}
	scale := safeScale(max(-low, high))
	// Subtracting the first value preserves the digits of a small variance about a large mean.
	sum := kernel.ApplyAffine(row, scale, -row[0]*scale)
	kernel.ApplyAffine(row, 1, -sum/float64(len(row)))
	return true
}

// safeScale returns a power of two that scales values of magnitude up to peak so that their
// squares neither overflow nor underflow.
func safeScale(peak float64) float64 {
	_, exponent := math.Frexp(peak)
	return math.Ldexp(1, -max(exponent, -1000))
}

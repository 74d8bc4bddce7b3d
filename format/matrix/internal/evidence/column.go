package evidence

import (
	"math"
	"slices"

	"github.com/corank/corank/internal/radix"
	"github.com/corank/corank/internal/stats"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// profile summarises the distribution of the values of a column that are not missing.
type profile struct {
	min, max float64
	// scale is the median magnitude of the non-zero values, and logSpread is
	// ln(90th percentile / 10th percentile) of those magnitudes.
	scale, logSpread float64
	// These are fractions of all values.
	zeroFraction, negativeFraction, distinctFraction float64
	// nonIntegerFraction is a fraction of the non-zero values.
	nonIntegerFraction float64
}

// column is a numeric column under test.
type column struct {
	profile
	index     int
	name      string
	isTrusted bool
	values    []float64
	// count is the number of values that are not missing.
	count int
	// ranks is the centred mid-ranks of values with unit norm. A missing value has 0.
	ranks []float64
	// groupSize is the number of columns with the same type and scale, including this one.
	groupSize int
	// lowScale and highScale are the 10th and 90th percentiles of the non-zero magnitudes.
	lowScale, highScale float64
	finding             *Finding
}

// summarize sets the values of c from rows, and their ranks and profile.
func (c *column) summarize(rows [][]float64) {
	c.values = make([]float64, len(rows))
	c.ranks = make([]float64, len(rows))
	sorted := make([]float64, 0, len(rows))
	magnitudes := make([]float64, 0, len(rows))
	var negativeCount, nonIntegerCount int
	for i, row := range rows {
		value := row[c.index]
		c.values[i] = value
		if math.IsNaN(value) {
			continue
		}
		sorted = append(sorted, value)
		if value != 0 {
			magnitudes = append(magnitudes, math.Abs(value))
		}
		if value < 0 {
			negativeCount++
		}
		if value != math.Trunc(value) {
			nonIntegerCount++
		}
	}
	c.count = len(sorted)
	if len(magnitudes) == 0 {
		return
	}
	midRanks := slices.Clone(sorted)
	new(stats.Ranker).Rank(midRanks)
	for i, value := range c.values {
		if !math.IsNaN(value) {
			c.ranks[i] = 2*midRanks[0] - float64(c.count+1)
			midRanks = midRanks[1:]
		}
	}
	buffer := make([]float64, len(sorted))
	radix.SortFloat64s(sorted, buffer)
	if negativeCount == 0 {
		magnitudes = sorted[len(sorted)-len(magnitudes):]
	} else {
		radix.SortFloat64s(magnitudes, buffer)
	}
	if norm := floats.Norm(c.ranks, 2); norm > 0 {
		floats.Scale(1/norm, c.ranks)
	}
	c.min = sorted[0]
	c.max = sorted[c.count-1]
	c.scale = magnitudes[len(magnitudes)/2]
	c.lowScale = magnitudes[len(magnitudes)/10]
	c.highScale = magnitudes[len(magnitudes)*9/10]
	c.logSpread = math.Log(c.highScale) - math.Log(c.lowScale)
	c.zeroFraction = 1 - float64(len(magnitudes))/float64(c.count)
	c.negativeFraction = float64(negativeCount) / float64(c.count)
	c.nonIntegerFraction = float64(nonIntegerCount) / float64(len(magnitudes))
	c.distinctFraction = float64(len(slices.Compact(sorted))) / float64(c.count)
}

func (p profile) isInteger() bool    { return p.nonIntegerFraction == 0 }
func (p profile) isFractional() bool { return p.nonIntegerFraction >= 0.8 }
func (p profile) isSigned() bool     { return p.negativeFraction >= 0.15 }

// isProbability reports whether the values are fractions in [0, 1].
func (p profile) isProbability() bool { return p.min >= 0 && p.max <= 1 && !p.isInteger() }

// isRowNumber reports whether the values are a random selection from the numbers, from 0 or 1, of rowCount rows.
func (c *column) isRowNumber(rowCount int) bool {
	if !c.isInteger() || c.distinctFraction < 1 || c.count < len(c.values) || c.min < 0 || c.max > float64(rowCount) {
		return false
	}
	if c.count == rowCount {
		return c.max-c.min == float64(rowCount-1)
	}
	// The tolerance is five standard errors of the mean of a uniform distribution.
	const minRows = 100
	return c.count >= minRows && math.Abs(stat.Mean(c.values, nil)/float64(rowCount)-0.5) < 5/math.Sqrt(12*float64(c.count))
}

// isPoissonNoise reports whether the values could be the reads of a failed library, which have one mean for all genes.
func (c *column) isPoissonNoise() bool {
	mean, variance := stat.MeanVariance(c.values, nil)
	return c.isInteger() && variance > mean/2 && variance < 2*mean
}

// report records a finding, unless c is trusted or already has one that is as certain.
func (c *column) report(reason string, isCertain bool) {
	if !c.isTrusted && (c.finding == nil || isCertain && !c.finding.IsCertain) {
		c.finding = &Finding{Column: c.index, Reason: reason, IsCertain: isCertain}
	}
}

// computeMedian returns the upper median of values, which it reorders.
func computeMedian(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

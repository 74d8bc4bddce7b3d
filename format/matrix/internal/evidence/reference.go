package evidence

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// scaleGap is the ratio of two neighbouring scales that puts their columns in different groups.
	scaleGap = 30
	// A group of more than maxAnnotationGroup similar columns is a study on another scale, not annotation.
	maxAnnotationGroup = 12
)

// reference is the largest group of columns with one type and scale, which is taken to consist of samples.
type reference struct {
	// profile holds the median of each statistic over columns.
	profile
	// columns is in ascending order of scale.
	columns []*column
	// rankSum is the sum of the ranks of columns.
	rankSum []float64
	// peerCorrelation is the median of correlate over columns.
	peerCorrelation float64
	// coversTable is set if every column of the table is under test.
	coversTable bool
}

// selectReference returns the reference among the columns without a finding, or nil if none has a non-zero value.
func selectReference(columns []*column, coversTable bool) *reference {
	candidates := slices.DeleteFunc(slices.Clone(columns), func(c *column) bool { return c.finding != nil || c.scale == 0 })
	isHinted := func(c *column) bool { return MayNameAnnotation(c.name) && !c.isTrusted }
	if unhinted := slices.DeleteFunc(slices.Clone(candidates), isHinted); len(unhinted) > 0 {
		candidates = unhinted
	}
	if len(candidates) == 0 {
		return nil
	}
	r := &reference{columns: slices.MaxFunc(groupColumns(candidates), compareGroups), coversTable: coversTable}
	median := func(statistic func(*column) float64) float64 {
		values := make([]float64, len(r.columns))
		for i, c := range r.columns {
			values[i] = statistic(c)
		}
		return computeMedian(values)
	}
	r.profile = profile{
		min:                median(func(c *column) float64 { return c.min }),
		max:                median(func(c *column) float64 { return c.max }),
		scale:              median(func(c *column) float64 { return c.scale }),
		logSpread:          median(func(c *column) float64 { return c.logSpread }),
		zeroFraction:       median(func(c *column) float64 { return c.zeroFraction }),
		negativeFraction:   median(func(c *column) float64 { return c.negativeFraction }),
		distinctFraction:   median(func(c *column) float64 { return c.distinctFraction }),
		nonIntegerFraction: median(func(c *column) float64 { return c.nonIntegerFraction }),
	}
	r.rankSum = make([]float64, len(columns[0].values))
	for _, c := range r.columns {
		floats.Add(r.rankSum, c.ranks)
	}
	r.peerCorrelation = median(r.correlate)
	return r
}

// groupColumns partitions columns by type, and then by single linkage on scale. It sets groupSize.
func groupColumns(columns []*column) (groups [][]*column) {
	type columnType struct{ isInteger, isSigned, isProbability bool }
	latestGroup := map[columnType]int{}
	slices.SortStableFunc(columns, func(a, b *column) int { return cmp.Compare(a.scale, b.scale) })
	for _, c := range columns {
		key := columnType{c.isInteger(), c.isSigned(), c.isProbability()}
		index, exists := latestGroup[key]
		if !exists || c.scale > scaleGap*groups[index][len(groups[index])-1].scale {
			index = len(groups)
			latestGroup[key] = index
			groups = append(groups, nil)
		}
		groups[index] = append(groups[index], c)
	}
	for _, group := range groups {
		for _, c := range group {
			c.groupSize = len(group)
		}
	}
	return groups
}

// compareGroups orders groups by how likely they are to be the samples: by size,
// then counts before other types and probabilities last, then by position.
func compareGroups(a, b []*column) int {
	rankType := func(c *column) int {
		const maxCountScale = 1e5
		switch {
		case c.isProbability() || c.isInteger() && c.scale > maxCountScale:
			return -1
		case c.isInteger() && !c.isSigned() && c.groupSize > 1:
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(rankType(a[0]), rankType(b[0])), cmp.Compare(a[0].index, b[0].index))
}

// correlate returns the correlation of the ranks of c with the mean rank in the other columns of r.
func (r *reference) correlate(c *column) float64 {
	consensus := slices.Clone(r.rankSum)
	if slices.Contains(r.columns, c) {
		floats.Sub(consensus, c.ranks)
	}
	if norm := floats.Norm(consensus, 2); norm > 1e-9 {
		return floats.Dot(consensus, c.ranks) / norm
	}
	return 0
}

// comparison relates a column to the reference.
type comparison struct {
	// ratio is the column's scale over the nearest scale in the reference, or 1 if they overlap.
	ratio float64
	// hasDistribution is set if the column has enough values for tests of their distribution.
	hasDistribution bool
	// isRelated is set if the column ranks the genes as the reference does, and
	// isUnrelated if it does not although the columns of the reference agree.
	isRelated, isUnrelated bool
	// isShallow is set if the column could be a library with few reads.
	isShallow bool
}

func (r *reference) relate(c *column) comparison {
	correlation := r.correlate(c)
	result := comparison{
		ratio:           c.scale / min(max(c.scale, r.columns[0].scale), r.columns[len(r.columns)-1].scale),
		hasDistribution: c.count >= minDistributionRows,
		isRelated:       correlation >= max(r.peerCorrelation/2, min(0.8, 3/math.Sqrt(float64(c.count))), 0.3),
		isShallow:       c.min == 0 && r.min >= 0 && c.scale <= r.scale && c.zeroFraction >= r.zeroFraction,
	}
	if c.lowScale <= r.scale && r.scale <= c.highScale {
		result.ratio = 1 // The median of a wide distribution is too unstable to compare.
	}
	result.isUnrelated = result.hasDistribution && r.peerCorrelation >= 0.5 && correlation < r.peerCorrelation/2
	return result
}

// compare reports c if it differs from the reference in a way that neither depth nor biology explains.
// rowCount is the number of rows of the table.
func (r *reference) compare(c *column, rowCount int) {
	if c.scale == 0 {
		return
	}
	relation := r.relate(c)
	isHinted := MayNameAnnotation(c.name)
	hasOtherNumbers := !r.isInteger() || r.distinctFraction < 1
	if c.isRowNumber(rowCount) && (isHinted && c.count >= 2 || c.count >= minRangeRows && r.scale >= 10*c.scale && r.min > c.max ||
		relation.hasDistribution && (!relation.isRelated || hasOtherNumbers) && len(r.columns) > 1) {
		c.report("numbers the rows", true)
	}
	// Log ratios are centred on 0, so a column of counts or large numbers among them is no sample.
	if relation.hasDistribution && len(r.columns) > 2 && c.groupSize <= maxAnnotationGroup && r.isFractional() &&
		r.negativeFraction >= 0.25 &&
		c.min < c.max &&
		(c.isInteger() && c.max > 2*r.max || c.min >= 0 && relation.ratio >= scaleGap) {
		c.report(r.describeRange(c), true)
	}
	isSecondUnit := r.coversTable && c.groupSize == len(r.columns)
	if c.groupSize > maxAnnotationGroup && !isSecondUnit && !slices.Contains(r.columns, c) {
		return
	}
	if isHinted && !r.resembles(c, relation) || c.count >= minRangeRows && r.differs(c, relation) {
		c.report(r.describeRange(c), false)
	}
}

// resembles reports whether there is positive evidence that c is a sample.
func (r *reference) resembles(c *column, relation comparison) bool {
	const minRows, maxRatio = 3, 4
	if c.count < minRows || relation.isUnrelated {
		return false
	}
	hasDifferentType := c.isInteger() && r.isFractional() || c.isFractional() && r.isInteger()
	return relation.hasDistribution && relation.isRelated || !hasDifferentType && relation.ratio < maxRatio && relation.ratio > 1.0/maxRatio
}

// differs reports whether there is positive evidence that c is not a sample.
func (r *reference) differs(c *column, relation comparison) bool {
	isOtherUnit := c.isFractional() && r.isInteger()
	isOtherType := isOtherUnit || c.isInteger() && r.isFractional() || c.isSigned() != r.isSigned()
	if !relation.hasDistribution {
		// A few values can correlate by chance, so only their range counts.
		return relation.ratio >= scaleGap && (isOtherType || !relation.isRelated || relation.ratio >= scaleGap*scaleGap) ||
			isOtherUnit && (relation.ratio >= 4 || relation.ratio <= 0.25) ||
			c.isProbability() && c.isFractional() && c.min > 0 && relation.ratio <= 0.1
	}
	// Linear expression values have a long tail at any depth. Their logarithms, scores and group numbers do not.
	const minTailRatio, maxBoundedRatio = 30, 4
	isDense := c.zeroFraction < 0.5 && c.count >= 5*minDistributionRows && c.min < c.max
	hasNoTail := r.min >= 0 && r.max >= minTailRatio*r.scale && c.max <= maxBoundedRatio*c.scale && c.max > 4
	switch {
	case isOtherUnit, isDense && (relation.isRelated || !c.isPoissonNoise()) && (hasNoTail || c.isInteger() && r.isFractional()):
		return true
	case relation.isRelated:
		return false
	case c.min == c.max:
		// Fold changes have a baseline sample of ones.
		return c.max != 1 && (relation.isUnrelated || relation.ratio >= scaleGap)
	case c.isProbability() && r.max > 2, c.isSigned() && r.min >= 0, c.min >= 0 && r.negativeFraction >= 0.4:
		return true
	case relation.isShallow:
		// A library with this many non-zero counts would have some above 1.
		isFlag := c.max == 1 && c.isInteger() && c.zeroFraction < 0.8 && c.count >= 5*minDistributionRows
		return isFlag && relation.isUnrelated
	case relation.ratio >= scaleGap, relation.ratio <= 1.0/scaleGap && !c.isInteger(), c.isInteger() && r.isFractional():
		return true
	}
	const minExpectedZeros = 8
	hasNoZeros := c.zeroFraction == 0 && r.zeroFraction*float64(c.count) >= minExpectedZeros
	// Samples on a logarithmic scale have a narrow spread, and similar medians.
	isShifted := r.logSpread < 1 && (relation.ratio > 2 || relation.ratio < 0.5)
	return relation.isUnrelated &&
		(hasNoZeros || isShifted || c.logSpread < r.logSpread/2 || c.logSpread > 4*r.logSpread || c.scale > 10*r.scale)
}

func (r *reference) describeRange(c *column) string {
	describe := func(p profile) string {
		if p.isInteger() {
			return fmt.Sprintf("integers from %.0f to %.0f", p.min, p.max)
		}
		return fmt.Sprintf("values from %.3g to %.3g", p.min, p.max)
	}
	return fmt.Sprintf("has %s, unlike the samples' %s", describe(c.profile), describe(r.profile))
}

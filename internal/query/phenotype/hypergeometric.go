package phenotype

import (
	"math"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/stats"
)

// contingency is a 2 × 2 table of genes. Of populationSize genes, markedCount
// have a property. A sample of sampleSize genes has hitCount of them.
type contingency struct{ populationSize, markedCount, sampleSize, hitCount int }

func (c *contingency) addGene(isMarked, isSampled bool) {
	c.populationSize++
	c.markedCount += numeric.BoolToInt(isMarked)
	c.sampleSize += numeric.BoolToInt(isSampled)
	c.hitCount += numeric.BoolToInt(isMarked && isSampled)
}

// computePGreater returns the probability of at least hitCount hits in a random sample.
func (c contingency) computePGreater() float64 {
	return stats.HypergeometricTail(int64(c.hitCount), int64(c.populationSize), int64(c.markedCount), int64(c.sampleSize))
}

// computePTwoSided returns the total probability of the hit counts that are no
// more probable than hitCount, as in Fisher's two-sided exact test.
func (c contingency) computePTwoSided() float64 {
	computeLogProbability := func(hitCount int) float64 {
		return stats.LogHypergeometricPMF(int64(hitCount), int64(c.populationSize), int64(c.markedCount), int64(c.sampleSize))
	}
	const tieTolerance = 1e-7
	threshold := computeLogProbability(c.hitCount) + tieTolerance
	p := 0.0
	for hitCount := max(0, c.sampleSize+c.markedCount-c.populationSize); hitCount <= min(c.sampleSize, c.markedCount); hitCount++ {
		if logProbability := computeLogProbability(hitCount); logProbability <= threshold {
			p += math.Exp(logProbability)
		}
	}
	return min(p, 1)
}

// computeExpectedHits returns the mean hit count of a random sample.
func (c contingency) computeExpectedHits() float64 {
	return float64(c.sampleSize) * float64(c.markedCount) / float64(max(c.populationSize, 1))
}

// groupTest tests a cluster, or the neighbors of a gene, for listed genes.
type groupTest struct {
	// group is the cluster's label or the gene's index.
	group int32
	contingency
	// p is one-sided, and q is its Benjamini-Hochberg correction.
	p, q float64
}

// computeQValues sets p and q in each of tests, which are one family.
func computeQValues(tests []groupTest) {
	pValues := make([]float64, len(tests))
	for i, test := range tests {
		pValues[i] = test.computePGreater()
	}
	for i, q := range stats.BenjaminiHochberg(pValues) {
		tests[i].p = pValues[i]
		tests[i].q = q
	}
}

// buildGroupTable returns a row for each of tests. buildGroupColumn formats
// their groups as the first column, and sizeColumn names that of their sample sizes.
func buildGroupTable(tests []groupTest, buildGroupColumn func(groups []int32) table.Column, sizeColumn string) table.Batches {
	groups := make([]int32, len(tests))
	for i, test := range tests {
		groups[i] = test.group
	}
	return table.Of(append(table.Batch{buildGroupColumn(groups)}, tabulate.BatchOf(tests,
		tabulate.Count(sizeColumn, func(t groupTest) int { return t.sampleSize }),
		tabulate.Count("listed", func(t groupTest) int { return t.hitCount }),
		tabulate.Number("expected", groupTest.computeExpectedHits),
		tabulate.Number("p_greater", func(t groupTest) float64 { return t.p }),
		tabulate.Number("p_two_sided", groupTest.computePTwoSided),
		tabulate.Number("q", func(t groupTest) float64 { return t.q }),
	)...)...)
}

package preservation

import (
	"math"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/stats"
	"gonum.org/v1/gonum/stat"
)

// score is the result for one module.
type score struct {
	// geneCount is the size of the module before any subsampling.
	geneCount                         int
	observed, zScores, pValues, ranks statistics
	// summaryP is the p-value of Zsummary.
	summaryP float64
}

// newUndefinedScore returns the score of a module that cannot be tested.
func newUndefinedScore(geneCount int) score {
	var undefined statistics
	for statistic := range undefined {
		undefined[statistic] = math.NaN()
	}
	return score{
		geneCount: geneCount,
		observed:  undefined, zScores: undefined, pValues: undefined, ranks: undefined, summaryP: math.NaN(),
	}
}

// compareWithNull sets all but the ranks. draws[0] is observed, and the others are from permutations.
func (s *score) compareWithNull(draws []statistics) {
	s.observed = draws[0]
	s.zScores = fitStandardizer(draws[1:]).standardize(draws[0])
	values := make([]float64, len(draws))
	for statistic := range statisticCount {
		for i := range draws {
			values[i] = draws[i][statistic]
		}
		s.pValues[statistic] = computePValue(values)
	}
	// The draws are exchangeable under the null hypothesis only if the observed one is standardised like the others.
	pooled := fitStandardizer(draws)
	for i, draw := range draws {
		zScores := pooled.standardize(draw)
		values[i] = zScores.computeSummary()
	}
	if !math.IsNaN(s.zScores.computeSummary()) {
		s.summaryP = computePValue(values)
	}
}

// computePValue returns the upper-tail p-value of values[0] among the others. An undefined draw counts as extreme.
func computePValue(values []float64) float64 {
	const tolerance = 1e-9 // Equal statistics may differ by rounding.
	if math.IsNaN(values[0]) {
		return math.NaN()
	}
	extremeCount := 0
	for _, value := range values[1:] {
		if !(value < values[0]-tolerance*math.Abs(values[0])) {
			extremeCount++
		}
	}
	return stats.MonteCarloP(extremeCount, len(values)-1)
}

// standardizer holds the mean and the standard deviation of each statistic.
type standardizer struct{ means, deviations statistics }

// fitStandardizer skips undefined values. The deviation of a statistic that is constant but for rounding is NaN.
func fitStandardizer(draws []statistics) (s standardizer) {
	const minRelativeDeviation = 1e-7
	values := make([]float64, 0, len(draws))
	for statistic := range statisticCount {
		values = values[:0]
		for i := range draws {
			if value := draws[i][statistic]; !math.IsNaN(value) {
				values = append(values, value)
			}
		}
		mean, deviation := stat.MeanStdDev(values, nil)
		if deviation <= minRelativeDeviation*math.Abs(mean) {
			deviation = math.NaN()
		}
		s.means[statistic] = mean
		s.deviations[statistic] = deviation
	}
	return s
}

func (s standardizer) standardize(draw statistics) (zScores statistics) {
	for statistic, value := range draw {
		zScores[statistic] = (value - s.means[statistic]) / s.deviations[statistic]
	}
	return zScores
}

// rankScores ranks scores on each observed statistic. The highest has rank 1, and ties share their mean rank.
func rankScores(scores []score) {
	const resolution = 1e-12 // Values that are equal but for rounding are tied.
	var ranker stats.Ranker
	for statistic := range statisticCount {
		var defined []*score
		var values []float64
		for i := range scores {
			if value := scores[i].observed[statistic]; !math.IsNaN(value) {
				defined = append(defined, &scores[i])
				values = append(values, -math.Round(value/resolution))
			}
		}
		ranker.Rank(values)
		for i, rank := range values {
			defined[i].ranks[statistic] = rank
		}
	}
}

// buildColumns returns the columns of the result, with a row for each of scores.
func buildColumns(scores []score) table.Batch {
	summaryPValues := make(table.Numbers[float64], len(scores))
	for i := range scores {
		summaryPValues[i] = scores[i].summaryP
	}
	columns := tabulate.BatchOf(scores,
		tabulate.Count("genes", func(s score) int { return s.geneCount }),
		tabulate.Number("z_summary", func(s score) float64 { return s.zScores.computeSummary() }),
		tabulate.Number("median_rank", func(s score) float64 { return computeMedian(s.ranks[:]) }),
	)
	columns = append(columns,
		table.Column{Name: "p", Values: summaryPValues},
		table.Column{Name: "q", Values: table.Numbers[float64](stats.BenjaminiHochberg(summaryPValues))},
	)
	columns = append(columns, tabulate.BatchOf(scores,
		tabulate.Number("z_density", func(s score) float64 { return s.zScores.computeDensity() }),
		tabulate.Number("z_connectivity", func(s score) float64 { return s.zScores.computeConnectivity() }),
		tabulate.Number("median_rank_density", func(s score) float64 { return s.ranks.computeDensity() }),
		tabulate.Number("median_rank_connectivity", func(s score) float64 { return s.ranks.computeConnectivity() }),
	)...)
	for statistic, name := range statisticNames {
		columns = append(columns, tabulate.BatchOf(scores,
			tabulate.Number(name, func(s score) float64 { return s.observed[statistic] }),
			tabulate.Number("z_"+name, func(s score) float64 { return s.zScores[statistic] }),
			tabulate.Number("p_"+name, func(s score) float64 { return s.pValues[statistic] }),
		)...)
	}
	return columns
}

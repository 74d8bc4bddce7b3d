package regulators

import (
	"context"
	"math"
	"slices"

	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/stats"
)

// testRegulators sets the p-value and FDR of each of regulators, by permuting the condition labels.
//
// The targets and their means stay fixed, and each gene is standardised within its condition first,
// so only a change of correlation counts. The factors are not scaled among the regulators, which
// would make every permutation look as rewired as the data.
func (a *analysis) testRegulators(ctx context.Context, regulators, targets []*geneRecord) error {
	for _, gene := range regulators {
		gene.PValue = math.NaN()
		gene.FDR = math.NaN()
	}
	listedCount := len(regulators) + len(targets)
	isConstant := func(g *geneRecord) bool { return g.isConstant }
	regulators = slices.DeleteFunc(slices.Clone(regulators), isConstant)
	targets = slices.DeleteFunc(slices.Clone(targets), isConstant)
	if excludedCount := listedCount - len(regulators) - len(targets); excludedCount > 0 {
		a.Infof("the permutation test excludes %d regulators and targets that are constant in a condition", excludedCount)
	}
	if len(regulators) == 0 || len(targets) == 0 {
		return nil
	}
	// draws[factor][0] has the observed labels.
	var draws [2][][]float64
	for draw := range 1 + a.Permutations {
		groups := a.sampleIndexes
		if draw > 0 {
			groups = a.permuteConditions(draw)
		}
		factors, err := a.computeImpactFactors(ctx, regulators, targets, groups)
		if err != nil {
			return err
		}
		for factor := range draws {
			draws[factor] = append(draws[factor], factors[factor])
		}
		a.ReportProgress("permuting conditions", float64(draw)/float64(a.Permutations))
	}
	stats.StandardizeDraws(draws[0])
	stats.StandardizeDraws(draws[1])
	statistics := draws[0]
	for draw, values := range statistics {
		for i := range values {
			values[i] = max(math.Abs(values[i]), math.Abs(draws[1][draw][i]))
		}
	}
	pValues := stats.PooledPermutationP(statistics[0], statistics[1:])
	for i, fdr := range stats.BenjaminiHochberg(pValues) {
		regulators[i].PValue = pValues[i]
		regulators[i].FDR = fdr
	}
	a.logSignificance(len(regulators))
	return nil
}

// permuteConditions returns the samples of each condition in the permutation numbered draw.
// Swapping the contrast swaps the two groups.
func (a *analysis) permuteConditions(draw int) (groups [2][]int) {
	samples := slices.Concat(a.sampleIndexes[0], a.sampleIndexes[1])
	names := make([]string, len(samples))
	for i, sample := range samples {
		names[i] = a.matrix.Samples[sample]
	}
	first := numeric.BoolToInt(a.Contrast[1] < a.Contrast[0])
	for _, index := range stats.ShuffleByName(names, a.Seed, draw) {
		condition := first
		if len(groups[first]) == len(a.sampleIndexes[first]) {
			condition = 1 - first
		}
		groups[condition] = append(groups[condition], samples[index])
	}
	return groups
}

func isSignificant(g *geneRecord) bool {
	return g.Regulator && stats.IsSignificant(g.FDR, stats.DefaultFDR)
}

func (a *analysis) logSignificance(testedCount int) {
	if significantCount := len(a.filterGenes(isSignificant)); significantCount > 0 {
		a.Infof("%d of the %d regulators exceed chance, at FDR < %v in %d permutations of the conditions",
			significantCount, testedCount, stats.DefaultFDR, a.Permutations)
		return
	}
	a.Warnf("no regulator exceeds chance: none of %d has FDR < %v in %d permutations of the conditions; "+
		"the %d key regulators are only the most extreme, and random labels give such a list too",
		testedCount, stats.DefaultFDR, a.Permutations, len(a.filterGenes(isKey)))
}

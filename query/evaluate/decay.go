package evaluate

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/internal/query/functional"
	"github.com/corank/corank/query/geneset"
)

// decayCurve holds one gene's values by rank, and tests whether its related genes rank early.
// Genes are related if they share a term.
type decayCurve struct {
	geneID string
	// points has every gene that has a value with geneID, by ascending rank.
	points []decayPoint
	// relatedCount counts the points that are related.
	relatedCount int
	// statistic is the one-sided Kolmogorov-Smirnov D: the maximum over ranks of the
	// cumulative fraction of related genes minus that of unrelated genes. pValue is
	// asymptotic.
	statistic, pValue float64
	// peakRank and peakValue locate the first point at which D is attained.
	peakRank, peakValue float64
}

// decayPoint is one neighbor on a decay curve.
type decayPoint struct {
	neighborID string
	rank       int32
	value      float64
	isRelated  bool
}

// computeDecayCurves returns a curve for each distinct element of genes, in ascending order.
// sets must be over the genes of rows.
func computeDecayCurves(ctx context.Context, rows *engine.Rows, sets *geneset.Sets, genes []int32) ([]decayCurve, error) {
	genes = slices.Compact(slices.Sorted(slices.Values(genes)))
	curves := make([]decayCurve, len(genes))
	err := rows.ForEach(ctx, genes, func(_ int, row *engine.Row) error {
		index, _ := slices.BinarySearch(genes, row.Gene)
		curve := &curves[index]
		curve.geneID = rows.Genes[row.Gene]
		for neighbor, rank := range row.Ranks() {
			if rank > 0 {
				point := decayPoint{rows.Genes[neighbor], rank, row.Values[neighbor],
					functional.HaveCommonTerm(sets, row.Gene, int32(neighbor))}
				curve.points = append(curve.points, point)
				if point.isRelated {
					curve.relatedCount++
				}
			}
		}
		slices.SortStableFunc(curve.points, func(a, b decayPoint) int { return cmp.Compare(a.rank, b.rank) })
		curve.runKSTest()
		return nil
	})
	return curves, err
}

// runKSTest sets the statistic, its peak and p = exp(−2·D²·m·n/(m+n)) for m related and n
// unrelated genes.
func (curve *decayCurve) runKSTest() {
	curve.statistic = math.NaN()
	curve.pValue = math.NaN()
	curve.peakRank = math.NaN()
	curve.peakValue = math.NaN()
	relatedCount := curve.relatedCount
	unrelatedCount := len(curve.points) - curve.relatedCount
	if relatedCount == 0 || unrelatedCount == 0 {
		return
	}
	difference := 0
	maxDifference := 0 // in units of 1/(relatedCount × unrelatedCount)
	for i, point := range curve.points {
		if point.isRelated {
			difference += unrelatedCount
		} else {
			difference -= relatedCount
		}
		if endsTie := i+1 == len(curve.points) ||
			curve.points[i+1].rank != point.rank; endsTie && difference > maxDifference {
			maxDifference = difference
			curve.peakRank = float64(point.rank)
			curve.peakValue = point.value
		}
	}
	pairCount := float64(relatedCount) * float64(unrelatedCount)
	curve.statistic = float64(maxDifference) / pairCount
	curve.pValue = math.Exp(-2 * curve.statistic * curve.statistic * pairCount / float64(len(curve.points)))
}

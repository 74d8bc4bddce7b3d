package compare

import (
	"cmp"
	"math"
	"slices"

	"github.com/corank/corank/internal/query/pathway"
	"github.com/corank/corank/query/evaluate"
	"github.com/corank/corank/query/geneset"
	"gonum.org/v1/gonum/stat"
)

// jackknifeGroupCount is the number of groups into which terms or guides are partitioned.
const jackknifeGroupCount = 20

// estimate is a score and its grouped jackknife replicates, each of which omits one group. All
// networks use the same groups, so the variation that they have in common cancels in a
// difference.
type estimate struct {
	value      float64
	replicates [jackknifeGroupCount]float64
}

// addScaled returns e + factor·other.
func (e estimate) addScaled(factor float64, other estimate) estimate {
	e.value += float64(factor * other.value)
	for group, value := range other.replicates {
		e.replicates[group] += float64(factor * value)
	}
	return e
}

func (e estimate) computeStandardError() float64 {
	return math.Sqrt((jackknifeGroupCount - 1) * stat.PopVariance(e.replicates[:], nil))
}

// partitionTerms returns the jackknife group of each term. An ontology repeats a gene set
// under many names, which are not independent, so a term joins the group of the largest term
// that contains more than half of its genes.
func partitionTerms(sets *geneset.Sets) []int {
	order := make([]int, len(sets.Terms))
	for term := range order {
		order[term] = term
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Compare(len(sets.Terms[b].Members), len(sets.Terms[a].Members))
	})
	groupOf := slices.Repeat([]int{-1}, len(order))
	sharedCounts := make([]int, len(order))
	leaderCount := 0
	for _, leader := range order {
		if groupOf[leader] >= 0 {
			continue
		}
		clear(sharedCounts)
		for _, gene := range sets.Terms[leader].Members {
			for _, term := range sets.TermsOf(gene) {
				sharedCounts[term]++
				if groupOf[term] < 0 && 2*sharedCounts[term] > len(sets.Terms[term].Members) {
					groupOf[term] = leaderCount % jackknifeGroupCount
				}
			}
		}
		leaderCount++
	}
	return groupOf
}

// estimateMeanAUROC returns the mean AUROC of the terms that have one.
func estimateMeanAUROC(terms []evaluate.TermScores, groupOf []int) (mean estimate) {
	var sums, counts [jackknifeGroupCount]float64
	var sum, count float64
	for term, scores := range terms {
		if !math.IsNaN(scores.AUROC) {
			sums[groupOf[term]] = sums[groupOf[term]] + scores.AUROC
			counts[groupOf[term]] = counts[groupOf[term]] + 1
			sum = sum + scores.AUROC
			count = count + 1
		}
	}
	mean.value = sum / count
	for group := range jackknifeGroupCount {
		mean.replicates[group] = (sum - sums[group]) / (count - counts[group])
	}
	return mean
}

// estimatePathwayScore returns the normalized χ² of scores or, unless hasSubpathways, the
// fraction of guides recovered. Replicates reuse the communities and the significance test of
// the complete list.
func estimatePathwayScore(scores *pathway.Scores, hasSubpathways bool) (e estimate) {
	if hasSubpathways && scores.Score == 0 {
		return e
	}
	guides := slices.DeleteFunc(slices.Clone(scores.Vertices), func(v pathway.Vertex) bool { return !v.Guide })
	for _, guide := range scores.Absent {
		guides = append(guides, pathway.Vertex{Gene: guide.ID, Subpathway: guide.Subpathway})
	}
	slices.SortFunc(guides, func(a, b pathway.Vertex) int {
		return cmp.Or(cmp.Compare(a.Subpathway, b.Subpathway), cmp.Compare(a.Gene, b.Gene))
	})
	var subpathways []string
	var communities []int32
	for group := range jackknifeGroupCount {
		subpathways = subpathways[:0]
		communities = communities[:0]
		found := 0
		for i, guide := range guides {
			if i%jackknifeGroupCount != group {
				subpathways = append(subpathways, guide.Subpathway)
				communities = append(communities, guide.Community)
				found += int(min(1, guide.Community))
			}
		}
		e.replicates[group] = float64(found) / float64(len(communities))
		if hasSubpathways {
			e.replicates[group] = pathway.ComputeUntestedScore(subpathways, communities)
		}
	}
	e.value = float64(scores.Recovered) / float64(scores.Guides)
	if hasSubpathways {
		e.value = scores.Score
	}
	return e
}

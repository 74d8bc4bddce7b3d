package candidate

import (
	"cmp"
	"slices"
	"sort"

	"github.com/corank/corank/internal/numeric"
)

// Ranking orders candidate genes by their scores.
type Ranking struct {
	// Scores has an element for every gene, including those that are not candidates.
	Scores []float32
	// Genes holds the candidates by descending score, and then by ascending index.
	Genes []int32
}

// NewRanking returns the ranking of candidates, which are in ascending order, by scores.
func NewRanking(scores []float32, candidates []int32) Ranking {
	var positive, zero []int32
	for _, gene := range candidates {
		if scores[gene] > 0 {
			positive = append(positive, gene)
		} else {
			zero = append(zero, gene)
		}
	}
	slices.SortFunc(positive, func(a, b int32) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a, b)) })
	return Ranking{Scores: scores, Genes: append(positive, zero...)}
}

// CountAtLeast returns the number of candidates whose score is at least that of gene. That
// is the rank of a candidate, where ties share their largest rank.
func (r Ranking) CountAtLeast(gene int32) int {
	return sort.Search(len(r.Genes), func(i int) bool { return r.Scores[r.Genes[i]] < r.Scores[gene] })
}

// GetBest returns the first limit candidates that have a positive score, or all of those if limit is 0.
func (r Ranking) GetBest(limit int) []int32 {
	count := sort.Search(len(r.Genes), func(i int) bool { return r.Scores[r.Genes[i]] == 0 })
	return r.Genes[:min(count, cmp.Or(limit, count))]
}

// HiddenRank counts the candidates that score above a hidden guide, and those that tie with it.
type HiddenRank struct{ AboveCount, TieCount int }

// HideGuides compares each guide with the candidates of ranking, all scored without that guide.
// ranking must hold the scores for guides, which isGuide marks. Scores within rounding error are ties.
func (networks Networks) HideGuides(ranking Ranking, guides []int32, isGuide []bool) []HiddenRank {
	const tolerance = 1e-6
	ranks := make([]HiddenRank, len(guides))
	contributions := make([]float32, networks.countGenes())
	for i, guide := range guides {
		rank := &ranks[i]
		guideScore := ranking.Scores[guide]
		rank.AboveCount = sort.Search(len(ranking.Genes), func(k int) bool { return ranking.Scores[ranking.Genes[k]] <= guideScore })
		rank.TieCount = ranking.CountAtLeast(guide) - rank.AboveCount
		// Only the guide's neighbors lose score.
		networks.addScores(contributions, guides[i:i+1])
		for _, n := range networks {
			for _, neighbor := range n.getNeighbors(guide) {
				gene := neighbor.Gene()
				score := ranking.Scores[gene]
				if !isGuide[gene] && contributions[gene] > 0 {
					lead := score - contributions[gene] - guideScore
					margin := float32(tolerance * score)
					rank.AboveCount += numeric.BoolToInt(lead > margin) - numeric.BoolToInt(score > guideScore)
					rank.TieCount += numeric.BoolToInt(max(lead, -lead) <= margin) - numeric.BoolToInt(score == guideScore)
				}
				contributions[gene] = 0
			}
		}
	}
	return ranks
}

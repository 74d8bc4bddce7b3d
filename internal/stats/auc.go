package stats

import (
	"math"
	"slices"
	"sort"
)

// AUC is the area under a ROC curve: the probability that a positive case scores above a
// negative one, with a tie counted as 1/2.
//
// Only the positives are stored, so the negatives may be added in any order, and equal ones in
// constant time. No score may be NaN. The sums are integers, and exact while positives ×
// negatives is below 2⁶².
type AUC struct {
	scores        []float64 // the positives' distinct scores, ascending
	countsAtLeast []int64   // the positives with at least each score, and then 0
	halfWins      int64
	negativeCount int64
}

// ComputeAUC returns the area for the scores of two classes. It sorts positives.
func ComputeAUC(positives, negatives []float64) float64 {
	var area AUC
	area.Reset(positives, 0)
	for _, score := range negatives {
		area.AddNegatives(score, 1)
	}
	return area.Value()
}

// Reset clears a, reusing its memory. The positives are the scores in positives, which it
// sorts, and zeroCount further cases with score 0.
func (a *AUC) Reset(positives []float64, zeroCount int64) {
	*a = AUC{scores: a.scores[:0], countsAtLeast: a.countsAtLeast[:0]}
	remainingCount := int64(len(positives)) + zeroCount
	add := func(score float64, count int64) {
		if count > 0 && (len(a.scores) == 0 || score > a.scores[len(a.scores)-1]) {
			a.scores = append(a.scores, score)
			a.countsAtLeast = append(a.countsAtLeast, remainingCount)
		}
		remainingCount -= count
	}
	slices.Sort(positives)
	belowZero := sort.SearchFloat64s(positives, 0)
	for _, score := range positives[:belowZero] {
		add(score, 1)
	}
	add(0, zeroCount)
	for _, score := range positives[belowZero:] {
		add(score, 1)
	}
	a.countsAtLeast = append(a.countsAtLeast, 0)
}

// AddNegatives adds count negative cases that have one score.
func (a *AUC) AddNegatives(score float64, count int64) {
	index, end := 0, len(a.scores)
	for index < end { // The library's search also orders NaN, which costs time here.
		if middle := (index + end) >> 1; a.scores[middle] < score {
			index = middle + 1
		} else {
			end = middle
		}
	}
	above := index
	if index < len(a.scores) && a.scores[index] == score {
		above++
	}
	a.halfWins += count * (a.countsAtLeast[index] + a.countsAtLeast[above])
	a.negativeCount += count
}

// Fork returns an AUC with the same positives and no negatives, for another
// goroutine to add to. The two share memory, so neither may be Reset before Join.
func (a *AUC) Fork() AUC { return AUC{scores: a.scores, countsAtLeast: a.countsAtLeast} }

// Join adds the negatives of a fork.
func (a *AUC) Join(fork *AUC) {
	a.halfWins += fork.halfWins
	a.negativeCount += fork.negativeCount
}

// Value returns the area, or NaN if either class is empty.
func (a *AUC) Value() float64 {
	if len(a.scores) == 0 {
		return math.NaN()
	}
	return AUCFromHalfWins(a.halfWins, a.countsAtLeast[0], a.negativeCount)
}

// AUCFromHalfWins returns the AUC if a positive case gets 2 half-wins for each negative one
// that it outscores, and 1 for each tie. It is NaN if either class is empty.
func AUCFromHalfWins(halfWins, positives, negatives int64) float64 {
	if positives == 0 || negatives == 0 {
		return math.NaN()
	}
	return float64(halfWins) / float64(2*positives*negatives)
}

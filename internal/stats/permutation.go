package stats

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// ShuffleByName returns the indexes of names in a random order. The order of the names
// depends only on their set, seed and draw, and so not on their positions in names.
func ShuffleByName(names []string, seed uint64, draw int) []int {
	order := make([]int, len(names))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(names[i], names[j]) })
	rand.New(rand.NewPCG(seed, uint64(draw))).Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	return order
}

// StandardizeDraws replaces draws[d][i], the statistic of item i in draw d, by its z-score
// among all the draws of that item. Those of an item that does not vary become 0.
func StandardizeDraws(draws [][]float64) {
	values := make([]float64, len(draws))
	for item := range draws[0] {
		for draw := range draws {
			values[draw] = draws[draw][item]
		}
		Standardize(values)
		for draw := range draws {
			draws[draw][item] = values[draw]
		}
	}
}

// PooledPermutationP returns the p-value of each of observed against the statistics of all
// items in all of nullDraws, which must be on one scale. Larger statistics are more extreme.
// Pooling resolves p-values down to 1/(items × draws), as multiple testing requires.
func PooledPermutationP(observed []float64, nullDraws [][]float64) []float64 {
	// A draw that repeats the observed labels must tie with them, whatever its rounding.
	const tieWidth = 1e-9
	sorted := slices.Sorted(slices.Values(observed))
	// counts[k] is first the number of null statistics that reach exactly k of sorted, and then k or more.
	counts := make([]int, len(sorted)+1)
	nullCount := 0
	for _, draw := range nullDraws {
		nullCount += len(draw)
		for _, statistic := range draw {
			reachedCount, _ := slices.BinarySearch(sorted, statistic+tieWidth)
			counts[reachedCount]++
		}
	}
	for k := len(sorted) - 1; k > 0; k-- {
		counts[k] += counts[k+1]
	}
	pValues := make([]float64, len(observed))
	for i, statistic := range observed {
		index, _ := slices.BinarySearch(sorted, statistic)
		pValues[i] = MonteCarloP(counts[index+1], nullCount)
	}
	return pValues
}

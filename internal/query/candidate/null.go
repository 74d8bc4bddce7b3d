package candidate

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/sorted"
	"github.com/corank/corank/internal/stats"
	"gonum.org/v1/gonum/floats"
)

const (
	// drawCount is the number of random guide sets. It gives p-values and FDRs down to 0.002.
	drawCount = 499
	// The genes are divided by weighted degree into at most maxStrata strata of at least minStratumSize.
	maxStrata      = 10
	minStratumSize = 100

	// Scores are counted in bins of 1/64 octave, from 2^minExponent. Bin 0 has the lower ones.
	binBits     = 6
	minExponent = -10
	binCount    = 24 << binBits

	// NullBytes is the memory of CompareWithNull, excluding NullBytesPerGeneAndThread.
	NullBytes = 4 * binCount * (drawCount + 1)
	// NullBytesPerGeneAndThread covers one worker's scores and samplers.
	NullBytesPerGeneAndThread = 8
)

// findBin returns the bin of score, which is not negative. Bins ascend with the scores.
func findBin(score float32) int {
	const mantissaBits, exponentBias = 23, 127
	bin := int(math.Float32bits(score)>>(mantissaBits-binBits)) - (exponentBias+minExponent)<<binBits
	return min(max(bin, 0), binCount-1)
}

// setStatistics describes the scores from one guide set.
type setStatistics struct {
	// tailCounts[bin] counts the candidates in that bin or a higher one.
	tailCounts [binCount]int32
	// coherence is the sum of the guides' leave-one-out scores.
	coherence float64
}

// Significance compares the scores from a guide set with those from random sets.
type Significance struct {
	// CoherenceP is the p-value of the sum of the guides' leave-one-out scores.
	CoherenceP float64
	// GuideP holds the p-value of each guide's leave-one-out score, against its scores from the random sets.
	GuideP   []float64
	fdrOfBin [binCount]float64
}

// GetFDR returns the false discovery rate of the list of candidates that ends with score.
func (s *Significance) GetFDR(score float32) float64 { return s.fdrOfBin[findBin(score)] }

// CompareWithNull scores random sets of population that have as many genes as guides in each
// stratum of weighted degree. Both lists are ascending, and population includes guides.
//
// The FDR of a threshold is the mean number of candidates that reach it over the observed number,
// minimised over lower thresholds. Scores are correlated within modules, which makes that estimate
// variable. So no FDR is lower than the fraction of sets whose own minimum FDR is as low as
// the observed one, and a random set has a candidate below a level with at most that probability.
func (networks Networks) CompareWithNull(
	ctx context.Context, guides, population []int32, seed uint64, threadCount int,
) (*Significance, error) {
	strata, sampleSizes := networks.stratifyGenes(guides, population)
	type workerState struct {
		scores   []float32
		samplers []*stats.Sampler[int32]
		// extremeCounts counts, for each guide, the random sets that give it at least its observed score.
		extremeCounts []int
	}
	observed := networks.ComputeScores(guides)
	workers := make([]workerState, threadCount)
	sets := make([]setStatistics, 1+drawCount) // The first is the observed set.
	err := parallel.For(ctx, threadCount, len(sets), func(worker, draw int) error {
		state := &workers[worker]
		if state.scores == nil {
			state.scores = make([]float32, networks.countGenes())
			state.extremeCounts = make([]int, len(guides))
			for _, stratum := range strata {
				state.samplers = append(state.samplers, stats.NewSampler(stratum))
			}
		}
		drawn := guides
		if draw > 0 {
			random := rand.New(rand.NewPCG(seed, uint64(draw)))
			drawn = make([]int32, 0, len(guides))
			for i, sampler := range state.samplers {
				drawn = append(drawn, sampler.Draw(random, sampleSizes[i])...)
			}
			slices.Sort(drawn) // Equal sets must have equal sums.
		}
		networks.addScores(state.scores, drawn)
		for i, guide := range guides {
			state.extremeCounts[i] += numeric.BoolToInt(draw > 0 && state.scores[guide] >= observed[guide])
		}
		sets[draw].consumeScores(state.scores, drawn)
		return nil
	})
	if err != nil {
		return nil, err
	}
	result := computeSignificance(sets)
	for i := range guides {
		extremeCount := 0
		for _, state := range workers {
			if state.extremeCounts != nil {
				extremeCount += state.extremeCounts[i]
			}
		}
		result.GuideP = append(result.GuideP, stats.MonteCarloP(extremeCount, drawCount))
	}
	return result, nil
}

// stratifyGenes divides population by weighted degree, and counts the guides in each stratum.
func (networks Networks) stratifyGenes(guides, population []int32) (strata [][]int32, guideCounts []int) {
	weightedDegrees := make([]float32, networks.countGenes())
	for _, n := range networks {
		for gene, weightedDegree := range n.weightedDegrees {
			weightedDegrees[gene] += weightedDegree
		}
	}
	ordered := slices.Clone(population)
	slices.SortFunc(ordered, func(a, b int32) int {
		return cmp.Or(cmp.Compare(weightedDegrees[a], weightedDegrees[b]), cmp.Compare(a, b))
	})
	minSize := max(minStratumSize, len(ordered)/maxStrata)
	for len(ordered) > 0 {
		size := minSize
		// Genes of equal weighted degree share a stratum, so that their IDs do not matter.
		for size < len(ordered) && weightedDegrees[ordered[size]] == weightedDegrees[ordered[size-1]] {
			size++
		}
		if len(ordered)-size < minSize {
			size = len(ordered)
		}
		guideCount := 0
		for _, gene := range ordered[:size] {
			guideCount += numeric.BoolToInt(sorted.Contains(guides, gene))
		}
		strata = append(strata, ordered[:size])
		guideCounts = append(guideCounts, guideCount)
		ordered = ordered[size:]
	}
	return strata, guideCounts
}

// consumeScores sets s from the scores for guides, and clears them.
func (s *setStatistics) consumeScores(scores []float32, guides []int32) {
	for _, guide := range guides {
		s.coherence += float64(scores[guide])
		scores[guide] = 0
	}
	for _, score := range scores {
		s.tailCounts[findBin(score)]++
	}
	for bin := binCount - 2; bin >= 0; bin-- {
		s.tailCounts[bin] += s.tailCounts[bin+1]
	}
	clear(scores)
}

// computeSignificance compares sets[0] with the others. The means include it, so that all are exchangeable.
func computeSignificance(sets []setStatistics) *Significance {
	var meanCounts [binCount]float64
	for i := range sets {
		for bin, count := range &sets[i].tailCounts {
			meanCounts[bin] += float64(count)
		}
	}
	floats.Scale(1/float64(len(sets)), meanCounts[:])
	computeFDRs := func(set *setStatistics) (fdrs [binCount]float64) {
		minFDR := 1.0
		for bin, count := range &set.tailCounts {
			if count > 0 {
				minFDR = min(minFDR, meanCounts[bin]/float64(count))
			}
			fdrs[bin] = minFDR
		}
		return fdrs
	}
	result := &Significance{fdrOfBin: computeFDRs(&sets[0])}
	var coherentCount, significantCount int
	for draw := 1; draw < len(sets); draw++ {
		coherentCount += numeric.BoolToInt(sets[draw].coherence >= sets[0].coherence)
		significantCount += numeric.BoolToInt(computeFDRs(&sets[draw])[binCount-1] <= result.fdrOfBin[binCount-1])
	}
	result.CoherenceP = stats.MonteCarloP(coherentCount, len(sets)-1)
	minFDR := stats.MonteCarloP(significantCount, len(sets)-1)
	for bin, fdr := range &result.fdrOfBin {
		result.fdrOfBin[bin] = max(fdr, minFDR)
	}
	return result
}

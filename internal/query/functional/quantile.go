package functional

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query/geneset"
)

// similarityBinCount is the number of histogram bins in [0, 1). A similarity of 1 has a further bin.
const similarityBinCount = 1 << 12

func getSimilarityBin(similarity float64) int { return int(similarity * similarityBinCount) }

// computeSimilarityQuantile returns the exact negativeQuantile of GeneSimilarity over all pairs of annotated
// genes, interpolated linearly, or NaN if there is no pair. broadTerms is as in GoldStandard.
func (s *Semantics) computeSimilarityQuantile(ctx context.Context, broadTerms *geneset.Sets, threadCount int) (float64, error) {
	pairCount := stats.CountPairs(len(s.annotatedGenes))
	if pairCount == 0 {
		return math.NaN(), nil
	}
	position := negativeQuantile * float64(pairCount-1)
	lowerIndex := int64(position)
	upperIndex := int64(math.Ceil(position))

	// Usually enough pairs have similarity 0 that none needs to be computed.
	nonzeroCount, err := countSharingPairs(ctx, broadTerms, s.annotatedGenes, threadCount)
	if err != nil || pairCount-nonzeroCount > upperIndex {
		return 0, err
	}
	lower, upper, err := s.selectSimilarities(ctx, lowerIndex, upperIndex, threadCount)
	return lower + (position-float64(lowerIndex))*(upper-lower), err
}

// selectSimilarities returns the similarities at the 0-based lowerIndex <= upperIndex in ascending
// order. One pass over the pairs finds their histogram bins, and a second sorts the values in those bins.
func (s *Semantics) selectSimilarities(
	ctx context.Context,
	lowerIndex, upperIndex int64,
	threadCount int,
) (lower, upper float64, err error) {
	histograms := make([][similarityBinCount + 1]int64, threadCount)
	err = s.visitSimilarities(ctx, s.annotatedGenes, threadCount, func(worker int, _, _ int32, similarity float64, pairCount int64) {
		histograms[worker][getSimilarityBin(similarity)] += pairCount
	})
	if err != nil {
		return 0, 0, err
	}
	var firstBin, lastBin int
	var precedingCount int64 // The number of pairs below firstBin.
	for bin, cumulativeCount := 0, int64(0); cumulativeCount <= upperIndex; bin++ {
		if cumulativeCount <= lowerIndex {
			firstBin = bin
			precedingCount = cumulativeCount
		}
		lastBin = bin
		for worker := range histograms {
			cumulativeCount += histograms[worker][bin]
		}
	}

	valueCounts := make([]map[float64]int64, threadCount)
	for worker := range valueCounts {
		valueCounts[worker] = map[float64]int64{}
	}
	err = s.visitSimilarities(ctx, s.annotatedGenes, threadCount, func(worker int, _, _ int32, similarity float64, pairCount int64) {
		if bin := getSimilarityBin(similarity); firstBin <= bin && bin <= lastBin {
			valueCounts[worker][similarity] += pairCount
		}
	})
	totals := valueCounts[0]
	for _, counts := range valueCounts[1:] {
		for similarity, count := range counts {
			totals[similarity] += count
		}
	}
	for _, similarity := range slices.Sorted(maps.Keys(totals)) {
		if precedingCount <= lowerIndex {
			lower = similarity
		}
		if precedingCount <= upperIndex {
			upper = similarity
		}
		precedingCount += totals[similarity]
	}
	return lower, upper, err
}

// visitSimilarities calls visit concurrently with the GeneSimilarity of all pairs of genes, which are annotated.
// A call stands for the pairCount pairs whose genes have the direct terms of a and of b, which may be the same gene.
func (s *Semantics) visitSimilarities(
	ctx context.Context,
	genes []int32,
	threadCount int,
	visit func(worker int, a, b int32, similarity float64, pairCount int64),
) error {
	groups := groupGenesByTerms(genes, func(gene int32) []int32 { return s.directTerms[gene] })
	matchers := slices.Repeat([]termMatcher{{Semantics: s}}, threadCount)
	return parallel.For(ctx, threadCount, len(groups), func(worker, i int) error {
		b := groups[i]
		matcher := &matchers[worker]
		matcher.setQuery(b.terms)
		for _, a := range groups[:i] {
			visit(worker, a.firstGene, b.firstGene, matcher.computeSimilarity(a.terms), a.geneCount*b.geneCount)
		}
		if b.geneCount > 1 {
			visit(worker, b.firstGene, b.firstGene, matcher.computeSimilarity(b.terms), stats.CountPairs(int(b.geneCount)))
		}
		return nil
	})
}

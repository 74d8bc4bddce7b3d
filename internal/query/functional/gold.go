package functional

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/sorted"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query/geneset"
)

const (
	// A small term has a member count in this range.
	minSmallTermSize, maxSmallTermSize = 6, 49
	// negativeQuantile is the quantile of gene similarity that a negative pair may not exceed.
	negativeQuantile = 0.05
	// similarityMargin absorbs the rounding error of a similarity that equals the threshold.
	similarityMargin = 1e-12
)

// Knowledge holds the sources of a gold standard. Any field may be nil.
type Knowledge struct {
	// Terms and Links give the positive pairs.
	Terms *geneset.Sets
	Links []LinkTable
	// Processes gives the negative pairs.
	Processes *Semantics
}

// LinkTable is a list of known links, such as protein interactions or regulators and their targets.
type LinkTable struct {
	// Name identifies the table in log messages.
	Name string
	// Pairs holds gene indexes, in the order of the table's columns.
	Pairs [][2]int32
}

// GoldStandard holds the pairs of genes that are known to work together, and those
// that are very unlikely to (Yu et al. 2018). It is safe for concurrent use.
//
// A positive pair shares a term or is a known link. A negative pair is not positive,
// has its genes in two small terms (6 to 49 members) whose Resnik similarity is 0,
// and has a GeneSimilarity of at most Threshold.
type GoldStandard struct {
	// PositiveCount and Negatives are the numbers of such pairs.
	PositiveCount, NegativeCount int64
	// Threshold is the 5th percentile of GeneSimilarity over all pairs of annotated genes, or NaN if there is none.
	Threshold float64

	positiveTerms termSignatures
	// earlierLinks holds, for each gene, the lower genes that it has a known link to, in ascending order.
	earlierLinks [][]int32

	processes *Semantics
	// smallTerms holds, for each gene, its small terms in processes.
	smallTerms [][]int32
	// broadTerms are the terms of processes that have information, and no parent that has any.
	// Two genes have a positive similarity exactly if they share one.
	broadTerms termSignatures
	// hasDisjointNegatives is true in the common case, where a non-positive pair of genes
	// with small terms is negative exactly if it shares none of broadTerms.
	hasDisjointNegatives bool
}

// NewGoldStandard counts the positive and negative pairs among geneIDs. It stores no pair
// other than the known links. The time is quadratic in the distinct annotations only if Threshold is positive.
func NewGoldStandard(ctx context.Context, geneIDs []string, knowledge Knowledge, limits resource.Limits) (*GoldStandard, error) {
	noTerms := geneset.New(geneIDs, nil)
	s := knowledge.Processes
	if s == nil {
		s = indexTerms(noTerms)
	}
	g := &GoldStandard{
		positiveTerms: newTermSignatures(selectTopTerms(cmp.Or(knowledge.Terms, noTerms))),
		earlierLinks:  indexLinks(len(geneIDs), knowledge.Links),
		processes:     s,
		smallTerms:    make([][]int32, len(geneIDs)),
		broadTerms: newTermSignatures(s.Filter(func(term *geneset.Term) bool {
			hasInformativeParent := slices.ContainsFunc(term.Parents, func(parent int32) bool { return s.information[parent] > 0 })
			return len(term.Members) < len(s.annotatedGenes) && !hasInformativeParent
		})),
	}
	for term := range s.Terms {
		if members := s.Terms[term].Members; minSmallTermSize <= len(members) && len(members) <= maxSmallTermSize {
			for _, gene := range members {
				g.smallTerms[gene] = append(g.smallTerms[gene], int32(term))
			}
		}
	}
	threadCount, err := fitThreadCount(limits, 2*s.estimateBytes(), s.estimateMatcherBytes()+5*int64(len(geneIDs)))
	if err != nil {
		return nil, err
	}
	g.Threshold, err = s.computeSimilarityQuantile(ctx, g.broadTerms.Sets, threadCount)
	if err != nil {
		return nil, err
	}
	// With few annotated genes, a small term may lack information and so have no broad ancestor.
	g.hasDisjointNegatives = g.Threshold == 0 && len(s.annotatedGenes) > maxSmallTermSize
	if err := g.countPairs(ctx, threadCount); err != nil {
		return nil, err
	}
	return g, nil
}

// fitThreadCount returns the largest thread count within limits for a job that
// needs fixedBytes and bytesPerThread, or an error if one thread does not fit.
func fitThreadCount(limits resource.Limits, fixedBytes, bytesPerThread int64) (int, error) {
	limits = limits.WithDefaults("")
	threadCount := limits.Threads
	for threadCount > 1 && CheckMemory(limits, fixedBytes+int64(threadCount)*bytesPerThread) != nil {
		threadCount--
	}
	return threadCount, CheckMemory(limits, fixedBytes+bytesPerThread)
}

// indexLinks returns the value of GoldStandard.earlierLinks.
func indexLinks(geneCount int, tables []LinkTable) [][]int32 {
	earlierLinks := make([][]int32, geneCount)
	for _, links := range tables {
		for _, pair := range links.Pairs {
			if earlier, later := min(pair[0], pair[1]), max(pair[0], pair[1]); earlier != later {
				earlierLinks[later] = append(earlierLinks[later], earlier)
			}
		}
	}
	for _, genes := range earlierLinks {
		slices.Sort(genes)
	}
	return earlierLinks
}

// IsPositive reports whether the genes a < b are a positive pair.
func (g *GoldStandard) IsPositive(a, b int32) bool {
	return sorted.Contains(g.earlierLinks[b], a) || g.positiveTerms.haveCommonTerm(a, b)
}

// IsNegative reports whether the genes a < b are a negative pair.
func (g *GoldStandard) IsNegative(a, b int32) bool { return g.isUnrelated(a, b) && !g.IsPositive(a, b) }

// isUnrelated reports whether genes a and b are a negative pair unless they are a positive one.
func (g *GoldStandard) isUnrelated(a, b int32) bool {
	if !g.hasSmallTerm(a) || !g.hasSmallTerm(b) {
		return false
	}
	if g.hasDisjointNegatives {
		return !g.broadTerms.haveCommonTerm(a, b)
	}
	return g.haveUnrelatedSmallTerms(a, b) && g.processes.GeneSimilarity(a, b) <= g.Threshold+similarityMargin
}

func (g *GoldStandard) hasSmallTerm(gene int32) bool { return len(g.smallTerms[gene]) > 0 }

// haveUnrelatedSmallTerms reports whether genes a and b are in two distinct small terms whose Resnik similarity is 0.
func (g *GoldStandard) haveUnrelatedSmallTerms(a, b int32) bool {
	for _, termA := range g.smallTerms[a] {
		for _, termB := range g.smallTerms[b] {
			if termA != termB && g.processes.Resnik(termA, termB) == 0 {
				return true
			}
		}
	}
	return false
}

// findRelatedTerms marks the positive terms that are known to contain no unrelated pair, because they lie within a broad term.
func (g *GoldStandard) findRelatedTerms() []bool {
	isRelated := make([]bool, len(g.positiveTerms.Terms))
	if !g.hasDisjointNegatives {
		return isRelated
	}
	for i, term := range g.positiveTerms.Terms {
		isRelated[i] = slices.ContainsFunc(g.broadTerms.TermsOf(term.Members[0]), func(broadTerm int32) bool {
			return !slices.ContainsFunc(term.Members, func(gene int32) bool {
				return !sorted.Contains(g.broadTerms.TermsOf(gene), broadTerm)
			})
		})
	}
	return isRelated
}

// countPairs sets g.PositiveCount and g.NegativeCount.
func (g *GoldStandard) countPairs(ctx context.Context, threadCount int) error {
	finders := slices.Repeat([]neighborFinder{{sets: g.positiveTerms.Sets}}, threadCount)
	isRelated := g.findRelatedTerms()
	var positiveCount, unrelatedPositiveCount atomic.Int64
	err := parallel.For(ctx, threadCount, len(g.earlierLinks), func(worker, gene int) error {
		var neighborCount, unrelatedCount int64
		for neighbor, term := range finders[worker].findEarlierNeighbors(int32(gene), g.earlierLinks[gene]) {
			neighborCount++
			if (term == noTerm || !isRelated[term]) && g.isUnrelated(neighbor, int32(gene)) {
				unrelatedCount++
			}
		}
		positiveCount.Add(neighborCount)
		unrelatedPositiveCount.Add(unrelatedCount)
		return nil
	})
	if err != nil {
		return err
	}
	unrelatedCount, err := g.countUnrelatedPairs(ctx, threadCount)
	g.PositiveCount = positiveCount.Load()
	g.NegativeCount = unrelatedCount - unrelatedPositiveCount.Load()
	return err
}

// countUnrelatedPairs returns the number of pairs for which isUnrelated is true.
func (g *GoldStandard) countUnrelatedPairs(ctx context.Context, threadCount int) (int64, error) {
	genes := slices.DeleteFunc(slices.Clone(g.processes.annotatedGenes), func(gene int32) bool { return !g.hasSmallTerm(gene) })
	if g.hasDisjointNegatives {
		sharingCount, err := countSharingPairs(ctx, g.broadTerms.Sets, genes, threadCount)
		return stats.CountPairs(len(genes)) - sharingCount, err
	}
	var count atomic.Int64
	err := g.processes.visitSimilarities(ctx, genes, threadCount, func(_ int, a, b int32, similarity float64, pairCount int64) {
		if similarity <= g.Threshold+similarityMargin && g.haveUnrelatedSmallTerms(a, b) {
			count.Add(pairCount)
		}
	})
	return count.Load(), err
}

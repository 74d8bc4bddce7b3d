package functional

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query/geneset"
	"github.com/zeebo/xxh3"
	"gonum.org/v1/gonum/floats"
)

// similarityDrawCount is the number of draws of each random baseline.
const similarityDrawCount = 99

// geneSimilarity compares the direct terms of a gene with other terms, by functional similarity.
type geneSimilarity struct {
	gene int32
	// predictedTerms are the gene's most specific hits.
	predictedTerms []int32
	// predicted is the similarity to predictedTerms, and random the mean similarity to as many uniformly drawn terms.
	predicted, random float64
}

// similarityResult assesses the genes that have both predicted and known
// terms. Unlike the CAFA scores, it gives credit for a related term.
type similarityResult struct {
	geneIDs []string
	genes   []geneSimilarity
	// permutedSums holds, for each draw, the sum over genes of the similarity to another gene's predictedTerms.
	permutedSums [similarityDrawCount]float64
}

// computeSimilarity returns the similarities of p's genes, and two baselines drawn from seed.
//
// Predicted terms are larger than uniformly drawn ones even in a random network, so the
// p-value uses the second baseline, which permutes the predictions among the genes.
func (p *Predictions) computeSimilarity(ctx context.Context, seed uint64) (*similarityResult, error) {
	s := p.Semantics
	r := &similarityResult{geneIDs: s.Genes}
	for _, prediction := range p.ByGene {
		if len(prediction.Hits) > 0 && len(s.directTerms[prediction.Gene]) > 0 {
			r.genes = append(r.genes, geneSimilarity{gene: prediction.Gene, predictedTerms: selectMostSpecific(s.Sets, prediction.Hits)})
		}
	}
	if len(r.genes) == 0 {
		return r, nil
	}
	// Each permutation is a random rotation of one random order, so it needs no memory of its own.
	random := rand.New(rand.NewPCG(seed, 0))
	order := random.Perm(len(r.genes))
	var rotations [similarityDrawCount]int
	for draw := range rotations {
		rotations[draw] = random.IntN(len(order))
	}

	nonRootTerms := slices.DeleteFunc(slices.Clone(s.termsByRank), s.IsRoot)
	matchers := slices.Repeat([]termMatcher{{Semantics: s}}, p.threadCount)
	chunkSums := make([][similarityDrawCount]float64, (len(order)+genesPerChunk-1)/genesPerChunk)
	err := parallel.Ranges(ctx, p.threadCount, len(order), genesPerChunk, func(worker, start, end int) error {
		matcher := &matchers[worker]
		sampler := stats.NewSampler(nonRootTerms)
		for position := start; position < end; position++ {
			g := &r.genes[order[position]]
			matcher.setQuery(s.directTerms[g.gene])
			g.predicted = matcher.computeSimilarity(g.predictedTerms)
			geneRandom := rand.New(rand.NewPCG(seed, xxh3.HashString(s.Genes[g.gene])))
			for draw, rotation := range rotations {
				g.random += matcher.computeSimilarity(sampler.Draw(geneRandom, len(g.predictedTerms))) / similarityDrawCount
				otherTerms := r.genes[order[(position+rotation)%len(order)]].predictedTerms
				chunkSums[start/genesPerChunk][draw] += matcher.computeSimilarity(otherTerms)
			}
		}
		return nil
	})
	for i := range chunkSums {
		floats.Add(r.permutedSums[:], chunkSums[i][:])
	}
	return r, err
}

// selectMostSpecific returns the terms of hits that are not an ancestor of another.
func selectMostSpecific(sets *geneset.Sets, hits []geneset.Hit) []int32 {
	isAncestor := map[int32]bool{}
	for _, hit := range hits {
		for _, ancestor := range sets.Terms[hit.Term].Ancestors {
			isAncestor[ancestor] = true
		}
	}
	var terms []int32
	for _, hit := range hits {
		if !isAncestor[hit.Term] {
			terms = append(terms, hit.Term)
		}
	}
	return terms
}

// appendMetrics appends the means over genes and the p-value, which are NaN if there is no gene.
func (r *similarityResult) appendMetrics(metrics *table.Metrics) {
	var predictedSum, randomSum float64
	for _, g := range r.genes {
		predictedSum += g.predicted
		randomSum += g.random
	}
	p := math.NaN()
	if len(r.genes) > 0 {
		const roundingMargin = 1e-9 // The two sums add genes in different orders.
		extremeCount := 0
		for _, sum := range r.permutedSums {
			extremeCount += numeric.BoolToInt(sum >= predictedSum*(1-roundingMargin))
		}
		p = stats.MonteCarloP(extremeCount, similarityDrawCount)
	}
	geneCount := float64(len(r.genes))
	metrics.Add("similarity", predictedSum/geneCount)
	metrics.Add("random_similarity", randomSum/geneCount)
	metrics.Add("similarity_p", p)
	metrics.Add("permuted_similarity", floats.Sum(r.permutedSums[:])/similarityDrawCount/geneCount)
}

func (r *similarityResult) buildTable() table.Batches {
	return table.Of(tabulate.BatchOf(r.genes,
		tabulate.Text("gene", func(g geneSimilarity) string { return r.geneIDs[g.gene] }),
		tabulate.Number("similarity", func(g geneSimilarity) float64 { return g.predicted }),
		tabulate.Number("random_similarity", func(g geneSimilarity) float64 { return g.random }),
	)...)
}

package functional

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneset"
	"github.com/corank/corank/query/graph"
)

const (
	defaultPermutations = 1000
	// resolvedQ is the q-value that the permutations must be able to give to the most significant traits.
	resolvedQ = stats.DefaultFDR / 2
)

// traitTest tests the number of edges among the genes of one trait. With fewer than two genes, its statistics are NaN.
type traitTest struct {
	id string
	// geneCount counts the trait's genes that have an edge, and edgeCount the edges among them.
	geneCount int
	edgeCount int64
	// fold is their density over the network's.
	fold float64
	// p is the larger of the hypergeometric and the permutation p-value, and q is its correction over the traits.
	p, q float64
	// These describe the edge count among geneCount random genes.
	randomMean, randomSD, randomP float64
}

// traitDensity compares the edges within traits with those between them.
// A pair of trait genes is within if the two share a trait, and between otherwise.
type traitDensity struct {
	tests                                                []traitTest
	withinEdges, withinPairs, betweenEdges, betweenPairs int64
}

// computeTraitDensity tests options.Traits in view, using only the genes that have an edge.
func computeTraitDensity(ctx context.Context, view *query.View, options KnownLinksOptions) (*traitDensity, error) {
	const workerBytesPerGene = 21 // An edgeCounter and a sampler.
	g, err := workgraph.LoadWithin(ctx, view, graph.Unweighted, workgraph.Work{PerGeneAndThread: workerBytesPerGene},
		options.Limits)
	if err != nil {
		return nil, err
	}
	d := &traitDensity{}
	networkPairs := stats.CountPairs(len(g.Vertices()))
	networkEdges := int64(g.EdgeCount())
	counter := edgeCounter{graph: g}
	members := map[string][]int32{}
	for _, trait := range options.Traits.Terms {
		genes := slices.DeleteFunc(slices.Clone(trait.Members), func(gene int32) bool { return g.Degree(gene) == 0 })
		members[trait.ID] = genes
		nan := math.NaN()
		test := traitTest{id: trait.ID, geneCount: len(genes), fold: nan, p: nan, randomMean: nan, randomSD: nan, randomP: nan}
		if pairCount := stats.CountPairs(len(genes)); pairCount > 0 {
			test.edgeCount = counter.countPrefixEdges(genes)[len(genes)]
			test.fold = float64(test.edgeCount) / float64(pairCount) / (float64(networkEdges) / float64(networkPairs))
			test.p = stats.HypergeometricTail(test.edgeCount, networkPairs, pairCount, networkEdges)
		}
		d.tests = append(d.tests, test)
	}
	if *options.Permutations > 0 {
		if err := d.runPermutations(ctx, g, *options.Permutations, options.Seed); err != nil {
			return nil, err
		}
	}
	pValues := make([]float64, len(d.tests))
	for i, test := range d.tests {
		pValues[i] = test.p
	}
	for i, q := range stats.BenjaminiHochberg(pValues) {
		d.tests[i].q = q
	}
	return d, d.countWithinAndBetween(ctx, g, geneset.New(view.Genes, members))
}

// countWithinAndBetween sets the edge and pair counts of d.
func (d *traitDensity) countWithinAndBetween(ctx context.Context, g *graph.Graph, traits *geneset.Sets) (err error) {
	genes := traits.Annotated()
	for _, gene := range genes {
		for _, neighbor := range g.Neighbors(gene) {
			if neighbor > gene || len(traits.TermsOf(neighbor)) == 0 {
				continue
			}
			if HaveCommonTerm(traits, gene, neighbor) {
				d.withinEdges++
			} else {
				d.betweenEdges++
			}
		}
	}
	d.withinPairs, err = countSharingPairs(ctx, traits, genes, g.MaxThreads)
	d.betweenPairs = stats.CountPairs(len(genes)) - d.withinPairs
	return err
}

// permutationSums accumulates a trait's random edge counts. The sums are integers, so they are exact in any order below 2⁵³.
type permutationSums struct {
	sum, sumSquares float64
	// extremeCount is the number of draws with at least the observed edge count.
	extremeCount int
}

// runPermutations compares each trait with random genes, and raises its p to the permutation p-value.
// The hypergeometric p-value alone assumes independent edges, which hubs and modules violate.
//
// It makes at least minDrawCount draws, and more while their number keeps a q-value above resolvedQ.
func (d *traitDensity) runPermutations(ctx context.Context, g *graph.Graph, minDrawCount int, seed uint64) error {
	sums := make([]permutationSums, len(d.tests))
	drawCount := 0
	for requiredCount := minDrawCount; drawCount < requiredCount; requiredCount = d.computeRequiredDraws(sums) {
		if err := d.addDraws(ctx, g, sums, drawCount, requiredCount, seed); err != nil {
			return err
		}
		drawCount = requiredCount
	}
	n := float64(drawCount)
	for i, s := range sums {
		if test := &d.tests[i]; test.geneCount > 1 {
			test.randomMean = s.sum / n
			test.randomSD = math.Sqrt(max(0, s.sumSquares-s.sum*s.sum/n) / (n - 1))
			test.randomP = stats.MonteCarloP(s.extremeCount, drawCount)
			test.p = max(test.p, test.randomP)
		}
	}
	return nil
}

// computeRequiredDraws returns the draw count at which the traits that no draw has matched would have resolvedQ.
func (d *traitDensity) computeRequiredDraws(sums []permutationSums) int {
	unmatchedCount := 0
	for _, s := range sums {
		unmatchedCount += numeric.BoolToInt(s.extremeCount == 0)
	}
	if unmatchedCount == 0 {
		return 0
	}
	return int(float64(len(sums)) / float64(unmatchedCount) / resolvedQ)
}

// addDraws adds the draws numbered [start, end) to sums. One draw serves every
// trait, because each prefix of a random sample is a random sample.
func (d *traitDensity) addDraws(ctx context.Context, g *graph.Graph, sums []permutationSums, start, end int, seed uint64) error {
	maxGeneCount := 0
	for _, test := range d.tests {
		maxGeneCount = max(maxGeneCount, test.geneCount)
	}
	vertices := g.Vertices()
	var mutex sync.Mutex
	drawsPerWorker := (end - start + g.MaxThreads - 1) / g.MaxThreads
	return parallel.Ranges(ctx, g.MaxThreads, end-start, drawsPerWorker, func(_, from, to int) error {
		sampler := stats.NewSampler(vertices)
		counter := edgeCounter{graph: g}
		for draw := start + from; draw < start+to && ctx.Err() == nil; draw++ {
			edgeCounts := counter.countPrefixEdges(sampler.Draw(rand.New(rand.NewPCG(seed, uint64(draw))), maxGeneCount))
			mutex.Lock()
			for i := range d.tests {
				count := edgeCounts[d.tests[i].geneCount]
				sums[i].sum += float64(count)
				sums[i].sumSquares += float64(count * count)
				sums[i].extremeCount += numeric.BoolToInt(count >= d.tests[i].edgeCount)
			}
			mutex.Unlock()
		}
		return ctx.Err()
	})
}

// edgeCounter counts the edges within sets of genes. It is not safe for concurrent use.
type edgeCounter struct {
	graph *graph.Graph
	// isMember is all zero between calls.
	isMember   []uint8
	edgeCounts []int64
}

// countPrefixEdges returns, at index n, the number of edges among genes[:n]. The result is valid until the next call.
func (c *edgeCounter) countPrefixEdges(genes []int32) []int64 {
	if c.isMember == nil {
		c.isMember = make([]uint8, len(c.graph.Genes))
	}
	c.edgeCounts = append(c.edgeCounts[:0], 0)
	var edgeCount int64
	for _, gene := range genes {
		for _, neighbor := range c.graph.Neighbors(gene) {
			edgeCount += int64(c.isMember[neighbor])
		}
		c.isMember[gene] = 1
		c.edgeCounts = append(c.edgeCounts, edgeCount)
	}
	for _, gene := range genes {
		c.isMember[gene] = 0
	}
	return c.edgeCounts
}

func (d *traitDensity) buildTable() table.Batches {
	return table.Of(tabulate.BatchOf(d.tests,
		tabulate.Text("trait", func(t traitTest) string { return t.id }),
		tabulate.Count("genes", func(t traitTest) int { return t.geneCount }),
		tabulate.Count("pairs", func(t traitTest) int64 { return stats.CountPairs(t.geneCount) }),
		tabulate.Count("edges", func(t traitTest) int64 { return t.edgeCount }),
		tabulate.Number("fold", func(t traitTest) float64 { return t.fold }),
		tabulate.Number("p", func(t traitTest) float64 { return t.p }),
		tabulate.Number("q", func(t traitTest) float64 { return t.q }),
		tabulate.Number("random_mean", func(t traitTest) float64 { return t.randomMean }),
		tabulate.Number("random_sd", func(t traitTest) float64 { return t.randomSD }),
		tabulate.Number("random_p", func(t traitTest) float64 { return t.randomP }),
	)...)
}

func (d *traitDensity) appendMetrics(metrics *table.Metrics) {
	enrichedCount := 0
	for _, test := range d.tests {
		enrichedCount += numeric.BoolToInt(stats.IsSignificant(test.q, stats.DefaultFDR))
	}
	withinDensity := float64(d.withinEdges) / float64(d.withinPairs)
	betweenDensity := float64(d.betweenEdges) / float64(d.betweenPairs)
	metrics.Add("traits", len(d.tests))
	metrics.Add("enriched_traits", enrichedCount)
	metrics.Add("within_edges", float64(d.withinEdges))
	metrics.Add("within_pairs", float64(d.withinPairs))
	metrics.Add("between_edges", float64(d.betweenEdges))
	metrics.Add("between_pairs", float64(d.betweenPairs))
	metrics.Add("trait_fold", withinDensity/betweenDensity)
}

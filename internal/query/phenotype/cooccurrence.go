package phenotype

import (
	"slices"

	"github.com/corank/corank/internal/query/overrep"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query/geneset"
	"github.com/corank/corank/query/graph"
)

// vicinity describes the genes within a fixed number of edges of a seed gene.
type vicinity struct {
	seed      int32
	geneCount int
	// enrichedTerms are significant at the default FDR, in ascending order.
	enrichedTerms []int32
	// isReplicate is set if an edge joins it to an earlier vicinity with the same enriched terms.
	isReplicate bool
}

// vicinityPacker selects disjoint vicinities, and tests their terms against
// the genes that have an edge. It is not safe for concurrent use.
type vicinityPacker struct {
	searcher
	tester overrep.Tester
	hops   int
	// testCount is the number of terms that each vicinity's p-values are corrected for.
	testCount int
}

// newVicinityPacker returns a packer of g, and the subset of sets that its term indexes refer to.
// The packer allocates on first use, so copies that are made before then are independent.
func newVicinityPacker(g *graph.Graph, sets *geneset.Sets, hops int) (vicinityPacker, *geneset.Sets) {
	vertices := g.Vertices()
	exclusionReasons := slices.Repeat([]string{"no edge"}, len(g.Genes))
	for _, gene := range vertices {
		exclusionReasons[gene] = ""
	}
	vertexSets := sets.Restrict(exclusionReasons)
	tester := overrep.NewTesters(1, vertexSets, len(vertices), stats.DefaultFDR)[0]
	return vicinityPacker{graph: g, tester: tester, hops: hops, testCount: len(sets.Terms)}, vertexSets
}

// packVicinities visits seeds in order, and returns each vicinity that shares no gene with an earlier result.
func (p *vicinityPacker) packVicinities(seeds []int32) []vicinity {
	var vicinities []vicinity
	blocked := newBlockedRegion(p.graph, p.hops)
	vicinityIndexes := slices.Repeat([]int32{-1}, len(p.graph.Genes))
	for _, seed := range seeds {
		if blocked.contains(seed) {
			continue
		}
		genes := p.findVicinity(p.hops, seed)
		v := vicinity{seed: seed, geneCount: len(genes), enrichedTerms: p.findEnrichedTerms(genes)}
		v.isReplicate = len(v.enrichedTerms) > 0 && p.hasNeighbor(genes, func(neighbor int32) bool {
			index := vicinityIndexes[neighbor]
			return index >= 0 && slices.Equal(vicinities[index].enrichedTerms, v.enrichedTerms)
		})
		for _, gene := range genes {
			vicinityIndexes[gene] = int32(len(vicinities))
		}
		vicinities = append(vicinities, v)
		// A seed's vicinity overlaps this one exactly if the seed is within hops edges of it.
		blocked.addSources(genes)
	}
	return vicinities
}

// hasNeighbor reports whether a neighbor of one of genes satisfies predicate.
func (p *vicinityPacker) hasNeighbor(genes []int32, predicate func(neighbor int32) bool) bool {
	return slices.ContainsFunc(genes, func(gene int32) bool { return slices.ContainsFunc(p.graph.Neighbors(gene), predicate) })
}

func (p *vicinityPacker) findEnrichedTerms(genes []int32) []int32 {
	p.tester.Count(genes, nil)
	var terms []int32
	for _, hit := range p.tester.FindHits(len(genes), p.testCount, 0) {
		terms = append(terms, hit.Term)
	}
	slices.Sort(terms)
	return terms
}

// selectEnriched returns the vicinities with an enriched term, reusing the slice. The others are mostly
// too small for any enrichment, and counting them would make independent terms appear to co-occur.
// It also drops replicates, which are parts of one module rather than independent observations.
func selectEnriched(vicinities []vicinity) []vicinity {
	return slices.DeleteFunc(vicinities, func(v vicinity) bool { return len(v.enrichedTerms) == 0 || v.isReplicate })
}

// termPair tests whether terms a < b are enriched in the same vicinities. The population is the
// vicinities, the marked ones are enriched in a, the sample in b, and the hits in both.
type termPair struct {
	a, b int32
	contingency
}

// countCooccurrences returns every pair of terms that are both enriched in one of vicinities, in ascending order.
func countCooccurrences(vicinities []vicinity) []termPair {
	vicinityCounts := map[int32]int{}
	var pairKeys []uint64
	for _, v := range vicinities {
		for i, a := range v.enrichedTerms {
			vicinityCounts[a]++
			for _, b := range v.enrichedTerms[i+1:] {
				pairKeys = append(pairKeys, uint64(a)<<32|uint64(b))
			}
		}
	}
	slices.Sort(pairKeys)
	var pairs []termPair
	for i, key := range pairKeys {
		if i == 0 || key != pairKeys[i-1] {
			a := int32(key >> 32)
			b := int32(uint32(key))
			pairs = append(
				pairs,
				termPair{a: a, b: b, populationSize: len(vicinities), markedCount: vicinityCounts[a], sampleSize: vicinityCounts[b]},
			)
		}
		pairs[len(pairs)-1].hitCount++
	}
	return pairs
}

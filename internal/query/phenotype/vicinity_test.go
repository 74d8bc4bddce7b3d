package phenotype

import (
	"math/rand/v2"
	"testing"

	"github.com/corank/corank/internal/query/graphtest"
)

func TestBlockedRegionMatchesSearchFromAllSources(t *testing.T) {
	const geneCount, sourcesPerCall = 300, 2
	random := rand.New(rand.NewPCG(1, 1))
	g := graphtest.NewGraph(t, geneCount, graphtest.GenerateEdges(random, geneCount, func(_, _ int32) float64 { return 0.007 }))
	for _, hops := range []int{1, 2, 3, 5, 1 << 40} {
		region := newBlockedRegion(g, hops)
		reference := searcher{graph: g}
		var sources []int32
		for _, gene := range random.Perm(geneCount)[:40] {
			sources = append(sources, int32(gene))
			if len(sources)%sourcesPerCall != 0 {
				continue
			}
			region.addSources(sources[len(sources)-sourcesPerCall:])
			reference.findVicinity(hops, sources...)
			for gene := range int32(geneCount) {
				if region.contains(gene) != reference.contains(gene) {
					t.Fatalf("%d hops, %d sources: contains(%d) is %v", hops, len(sources), gene, region.contains(gene))
				}
			}
		}
	}
}

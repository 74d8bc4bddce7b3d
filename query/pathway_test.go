package query_test

import (
	"math/rand/v2"
	"slices"
	"sort"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/engine/simulation"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
)

func induceEdges(edges []network.Edge, genes map[int32]bool) (retained []network.Edge, vertices int) {
	ends := map[int32]bool{}
	for _, e := range edges {
		if genes[e.A] && genes[e.B] {
			retained = append(retained, e)
			ends[e.A] = true
			ends[e.B] = true
		}
	}
	return retained, len(ends)
}

// addAdjacentGenes returns genes, and the genes that are adjacent to at least minGuides of them.
func addAdjacentGenes(edges []network.Edge, genes []int32, minGuides int) map[int32]bool {
	guideCounts := map[int32]int{}
	retained := map[int32]bool{}
	for _, gene := range genes {
		retained[gene] = true
		for _, e := range edges {
			if neighbor, _, _ := e.From(gene); e.A == gene || e.B == gene {
				guideCounts[neighbor]++
				if guideCounts[neighbor] >= minGuides {
					retained[neighbor] = true
				}
			}
		}
	}
	return retained
}

func TestPathwayAndVicinityMatchBruteForce(t *testing.T) {
	path := buildSimulated(t, simulation.Study{Genes: 300, Samples: 12}, engine.Options{Cut: network.Cut{MaxRank: 20}})
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 36 {
		view := openView(t, path, []network.Cut{{}, {MaxRank: 6}, {MinValue: new(0.7), Top: "900"}}[trial%3])
		edges := allEdges(t, view)
		minGuides := 1 + random.IntN(3)
		vertices := trial % 2 * random.IntN(120)
		var guides []int32
		for _, gene := range random.Perm(300)[:1+random.IntN(40)] {
			guides = append(guides, int32(gene))
		}
		prefixLength := sort.Search(len(edges), func(n int) bool {
			_, reached := induceEdges(edges[:n], addAdjacentGenes(edges[:n], guides, minGuides))
			return vertices > 0 && reached >= vertices
		})
		expected, reached := induceEdges(edges[:prefixLength], addAdjacentGenes(edges[:prefixLength], guides, minGuides))
		pathway := testutil.Must(view.Pathway(t.Context(), guides, query.PathwayOptions{MinGuides: minGuides, Vertices: vertices}))
		if actual := allEdges(t, pathway.View); !slices.Equal(actual, expected) || pathway.Vertices != reached {
			t.Fatalf("trial %d: %d edges on %d vertices, expected %d on %d", trial, len(actual), pathway.Vertices, len(expected), reached)
		}

		vicinity := guides[:1]
		for hops := range 4 {
			expected, _ = induceEdges(edges, addAdjacentGenes(nil, vicinity, 1))
			if actual := allEdges(t, testutil.Must(view.ExtractVicinity(t.Context(), guides[:1], hops))); !slices.Equal(actual, expected) {
				t.Fatalf("trial %d: %d edges within %d hops, expected %d", trial, len(actual), hops, len(expected))
			}
			next := addAdjacentGenes(edges, vicinity, 1)
			vicinity = nil
			for gene := range next {
				vicinity = append(vicinity, gene)
			}
		}
	}
}

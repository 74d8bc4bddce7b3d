package netfile_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
)

func TestSortEdgesMatchesComparisonSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for round := range 200 {
		scoring := network.Scoring{LowerIsBetter: round&1 != 0, Absolute: round&2 != 0}
		levelCount := 1 << random.IntN(24) // Few levels give ties.
		drawNumber := func() float32 { return float32(random.IntN(levelCount)-levelCount/2) / 7 }
		edges := make([]network.Edge, random.IntN(1<<random.IntN(12)))
		for i, gene := range random.Perm(len(edges)) {
			edges[i] = network.Edge{A: random.Int32N(9), B: int32(9 + gene), RankAB: int32(i), Value: drawNumber(), Score: drawNumber()}
		}
		expected := slices.SortedFunc(slices.Values(edges), func(a, b network.Edge) int { return netfile.CompareEdges(scoring, a, b) })
		netfile.SortEdges(scoring, edges)
		if !slices.Equal(edges, expected) {
			t.Fatalf("round %d: %d edges are out of order under %+v", round, len(edges), scoring)
		}
	}
}

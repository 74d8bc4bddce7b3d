package hcca

import (
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/corank/corank/internal/query/clustering/internal/indexes"
	"github.com/corank/corank/internal/query/graphtest"
	"github.com/corank/corank/internal/testutil"
)

// computeReferenceCandidate returns the candidate of seed by the definition, without any shortcut.
func computeReferenceCandidate(s *state, seed int32) candidate {
	sumWeight := func(gene int32, set map[int32]bool) (internal, total int64) {
		for _, edge := range s.activeEdges[gene] {
			total += int64(edge.Weight)
			if set[edge.Target] {
				internal += int64(edge.Weight)
			}
		}
		return internal, total
	}
	search := func(source int32, maxDepth int, isAllowed func(int32) bool) map[int32]bool {
		found := map[int32]bool{source: true}
		for level := []int32{source}; maxDepth > 0 && len(level) > 0; maxDepth-- {
			var next []int32
			for _, gene := range level {
				for _, edge := range s.activeEdges[gene] {
					if !found[edge.Target] && isAllowed(edge.Target) {
						found[edge.Target] = true
						next = append(next, edge.Target)
					}
				}
			}
			level = next
		}
		return found
	}
	set := search(seed, s.Steps, func(int32) bool { return true })
	for previousSize := 0; len(set) != previousSize; {
		previousSize = len(set)
		maps.DeleteFunc(set, func(gene int32, _ bool) bool {
			internal, total := sumWeight(gene, set)
			return 2*internal <= total
		})
	}
	var best candidate
	if len(set) <= minPrunedSize {
		return best
	}
	for _, source := range s.stateIndexes { // In the graph's order, so that the first of equal sizes wins.
		if !set[source] {
			continue
		}
		members := search(source, unlimited, func(gene int32) bool { return set[gene] })
		maps.DeleteFunc(set, func(gene int32, _ bool) bool { return members[gene] })
		if len(members) <= max(s.MinSize, len(best.members)) || len(members) >= s.MaxSize {
			continue
		}
		best.members = nil
		var internalWeight, totalWeight int64
		for gene := range members {
			internal, _ := sumWeight(gene, members)
			internalWeight += internal
			totalWeight += s.weightedDegrees[gene]
			best.members = append(best.members, s.graphIndexes[gene])
		}
		slices.Sort(best.members)
		best.externalRatio = float64(totalWeight-internalWeight) / float64(internalWeight)
	}
	return best
}

func TestCandidatesMatchReference(t *testing.T) {
	testutil.SkipIfShort(t)
	const geneCount = 400
	random := rand.New(rand.NewPCG(2, 0))
	var proposedCount, emptyCount int
	for trial := range 12 {
		moduleSize := int32(8 + random.IntN(40))
		edges := graphtest.GenerateEdges(random, geneCount, func(a, b int32) float64 {
			if a/moduleSize == b/moduleSize {
				return 7 / float64(moduleSize)
			}
			return 0.6 / geneCount
		})
		g := graphtest.NewGraph(t, geneCount, edges)
		// Equal and small integer weights tie often. The last kind differs from them below the precision of compareSums.
		weights := [][]float32{nil, g.Values, slices.Clone(g.Values)}[trial%3]
		if trial%3 == 2 {
			for i := range weights {
				weights[i] += random.Float32() * 1e-4
			}
		}
		order := indexes.NewSequence(geneCount)
		random.Shuffle(geneCount, reflect.Swapper(order))
		options := Options{Steps: 2 + trial/2%3, MinSize: random.IntN(25), MaxSize: 30 + random.IntN(90), Threads: 1 + trial%4}
		s := newState(g, weights, order, options)
		_, active := s.splitIslands()
		staleSeeds := active
		for round := 1; len(active) > 0; round++ {
			if err := s.updateCandidates(t.Context(), round, staleSeeds); err != nil {
				t.Fatal(err)
			}
			for _, seed := range active {
				expected := computeReferenceCandidate(s, seed)
				if actual := s.candidates[seed]; !reflect.DeepEqual(actual, expected) {
					t.Fatalf("trial %d, round %d, seed %d: candidate %v, expected %v", trial, round, seed, actual, expected)
				}
				proposedCount += min(1, len(expected.members))
				emptyCount += 1 - min(1, len(expected.members))
			}
			// Removing few genes in a round leaves most cached candidates valid.
			clustered := active[:min(len(active), 2<<(3*(round-1)))]
			for _, gene := range clustered {
				s.labels[gene] = 1
			}
			active = active[len(clustered):]
			staleSeeds = s.deactivateGenes(clustered)
			s.findComponents(active)
		}
	}
	if proposedCount < 1000 || emptyCount < 1000 {
		t.Errorf("%d seeds had a candidate and %d had none, expected at least 1000 of each", proposedCount, emptyCount)
	}
}

func TestCompareSumsMatchesDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 0))
	implementations := []func([]halfEdge, []laneMask, laneMask, int, int, int) (laneMask, laneMask, int){
		compareSumsPortable, compareSums,
	}
	memberships := []laneMask{0, math.MaxUint64}
	for range 30 {
		memberships = append(memberships, random.Uint64())
	}
	for round := range 2000 {
		edges := make([]halfEdge, round%40)
		shift := random.IntN(10)
		for i := range edges {
			edges[i] = halfEdge{Target: random.Int32N(32), Weight: random.Int32N(int32(1<<(sumBits+shift)) / int32(len(edges)))}
		}
		selected := memberships[round%32]
		var sums [laneCount]int
		for lane := range sums {
			for _, edge := range edges {
				sums[lane] += int(edge.Weight>>shift) * int(memberships[edge.Target]>>lane&1)
			}
		}
		high := sums[random.IntN(laneCount)]
		low := max(-1, high-random.IntN(2000))
		var expectedLow, expectedHigh laneMask
		expectedMin := 1<<sumBits - 1
		for lane, sum := range sums {
			if sum > low {
				expectedLow |= selected & (1 << lane)
			}
			if sum > high && selected>>lane&1 != 0 {
				expectedHigh |= 1 << lane
				expectedMin = min(expectedMin, sum)
			}
		}
		for i, compare := range implementations {
			aboveLow, aboveHigh, minSum := compare(edges, memberships, selected, shift, low, high)
			if aboveLow != expectedLow || aboveHigh != expectedHigh || minSum != expectedMin {
				t.Fatalf("round %d, implementation %d: got %x, %x and %d, expected %x, %x and %d",
					round, i, aboveLow, aboveHigh, minSum, expectedLow, expectedHigh, expectedMin)
			}
		}
	}
}

package community_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/query/community"
	"github.com/corank/corank/internal/query/graphtest"
	"gonum.org/v1/gonum/floats"
)

// runBruteForceGreedy is FastGreedy on a dense adjacency matrix, which it overwrites. It tests every pair for every merge.
func runBruteForceGreedy(adjacency [][]float64) []int32 {
	const isolated = -1
	communityIDs := make([]int, len(adjacency))
	var totalVolume float64
	for gene, row := range adjacency {
		totalVolume += floats.Sum(row)
		communityIDs[gene] = gene
		if floats.Sum(row) == 0 {
			communityIDs[gene] = isolated
		}
	}
	for {
		var low, high int
		var bestGain float64
		weightedDegrees := make([]float64, len(adjacency))
		for a, row := range adjacency {
			weightedDegrees[a] = floats.Sum(row)
		}
		for a := range adjacency {
			for b := a + 1; b < len(adjacency); b++ {
				if gain := totalVolume*adjacency[a][b] - weightedDegrees[a]*weightedDegrees[b]; gain > bestGain {
					low, high = a, b
					bestGain = gain
				}
			}
		}
		if bestGain == 0 {
			break
		}
		floats.Add(adjacency[low], adjacency[high])
		clear(adjacency[high])
		for gene, row := range adjacency {
			row[low] += row[high]
			row[high] = 0
			if communityIDs[gene] == high {
				communityIDs[gene] = low
			}
		}
	}
	distinctIDs := slices.Compact(slices.Sorted(slices.Values(append(communityIDs, isolated))))
	labels := make([]int32, len(communityIDs))
	for gene, id := range communityIDs {
		labels[gene] = int32(slices.Index(distinctIDs, id))
	}
	return labels
}

func TestFastGreedyMatchesBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 400 {
		geneCount := 2 + random.IntN(35)
		density := random.Float64() * random.Float64()
		if round < 8 && !testing.Short() { // Large communities absorb many small ones, and become hubs.
			geneCount = 400 + random.IntN(200)
			density = float64(4+4*round) / float64(geneCount)
		}
		isWeighted := round%2 == 1
		edges := graphtest.GenerateEdges(random, geneCount, func(_, _ int32) float64 { return density })
		g := graphtest.NewGraph(t, geneCount, edges)
		var weights []float32
		if isWeighted {
			weights = g.Values
		}
		actual, err := community.FastGreedy(t.Context(), g, weights)
		expected := runBruteForceGreedy(graphtest.BuildAdjacency(geneCount, edges, isWeighted))
		if err != nil || !slices.Equal(actual, expected) {
			t.Fatalf("round %d: labels %v (error %v), expected %v", round, actual, err, expected)
		}
	}
}

var pathEdges = []network.Edge{{A: 0, B: 1, Value: 2}, {A: 1, B: 2, Value: 1}, {A: 2, B: 3, Value: 2}}

func TestFastGreedyRejectsNegativeWeight(t *testing.T) {
	_, err := community.FastGreedy(t.Context(), graphtest.NewGraph(t, 5, pathEdges), []float32{1, -1, 1})
	if err == nil || !strings.Contains(err.Error(), "-1 for the edge from g00001 to g00002") {
		t.Errorf("error = %v", err)
	}
}

func TestModularity(t *testing.T) {
	g := graphtest.NewGraph(t, 5, pathEdges)
	for _, testCase := range []struct {
		labels   []int32
		weights  []float32
		expected float64
	}{
		{[]int32{1, 1, 2, 2, 0}, nil, 2.0/3 - 0.5},
		{[]int32{1, 1, 2, 2, 0}, g.Values, 0.8 - 0.5},
		{[]int32{1, 1, 0, 0, 0}, nil, 1.0/3 - (9+4+1)/36.0},
	} {
		if actual := community.ComputeModularity(g, testCase.labels, testCase.weights); math.Abs(actual-testCase.expected) > 1e-15 {
			t.Errorf("labels %v: modularity %v, expected %v", testCase.labels, actual, testCase.expected)
		}
	}
}

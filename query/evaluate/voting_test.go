package evaluate

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/query/graphtest"
	"github.com/corank/corank/query/geneset"
)

func TestCountingVoterMatchesWeightedVoter(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 12 {
		n := 60 + random.IntN(200)
		density := 0.4 * random.Float64()
		g := graphtest.NewGraph(t, n, graphtest.GenerateEdges(random, n, func(a, _ int32) float64 { return density * float64(a%7) / 6 }))
		if round < 2 { // The universe exceeds the capacity of a lane.
			edges := graphtest.GenerateEdges(random, n, func(_, _ int32) float64 { return density })
			for gene := int32(n); gene < 2*laneLimit; gene += 2 {
				edges = append(edges, network.Edge{A: gene, B: gene + 1})
			}
			g = graphtest.NewGraph(t, 2*laneLimit+1, edges)
		}
		members := map[string][]int32{}
		for term := range 150 {
			for _, gene := range random.Perm(n - 9)[:1+random.IntN(n/3)] {
				members[fmt.Sprint(term)] = append(members[fmt.Sprint(term)], int32(gene))
			}
		}
		options := Options{SelfLoops: round%2 == 0, OverAnnotated: round%4 >= 2, Threads: 1 + round%3}
		var results [2]string
		for way := range results {
			options.EdgeCounts = []int{0, g.EdgeCount() / 100, g.EdgeCount() / 10, g.EdgeCount() / 5, g.EdgeCount() / 2, g.EdgeCount()}
			e, err := newEvaluator(g, geneset.New(g.Genes, members), options)
			if err != nil || e.countPairs(t.Context()) != nil {
				t.Fatal(err)
			}
			vote := e.scoreWeightedVotes
			if voting := e.newVoteAggregator(); voting == nil {
				t.Fatal("the votes cannot be counted")
			} else if way == 1 {
				vote = voting.scoreTerms
			}
			if err := vote(t.Context()); err != nil {
				t.Fatal(err)
			}
			for _, c := range e.cuts {
				results[way] += fmt.Sprintln(c.Scores)
			}
		}
		if results[0] != results[1] {
			t.Fatalf("the scores differ with %+v", options)
		}
	}
}

package evaluate

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/corank/corank/internal/query/functional"
	"github.com/corank/corank/internal/query/graphtest"
	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/internal/query/studytest"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query/geneset"
	"github.com/corank/corank/query/graph"
	"gonum.org/v1/gonum/floats"
)

func checkClose(t *testing.T, label string, actual, expected float64) {
	t.Helper()
	if !(math.Abs(actual-expected) < 1e-12 || math.IsNaN(actual) && math.IsNaN(expected)) {
		t.Fatalf("%s is %v, expected %v", label, actual, expected)
	}
}

func generateSets(random *rand.Rand, genes []string, terms, largest int) *geneset.Sets {
	members := map[string][]int32{}
	for term := range terms {
		for _, gene := range random.Perm(len(genes))[:1+random.IntN(largest)] {
			members[fmt.Sprint(term)] = append(members[fmt.Sprint(term)], int32(gene))
		}
	}
	return geneset.New(genes, members)
}

// cases collects scores by class.
type cases struct{ positives, negatives []float64 }

func (c *cases) add(score float64, positive bool) {
	if positive {
		c.positives = append(c.positives, score)
	} else {
		c.negatives = append(c.negatives, score)
	}
}

func (c *cases) computeAUC() float64 { return stats.ComputeAUC(c.positives, c.negatives) }

func computeDenseVote(row []float64, voters []int32) (vote float64) {
	for _, voter := range voters {
		vote += row[voter]
	}
	return vote / max(1, floats.Sum(row))
}

// checkVotes compares a cut with dense voting, whose folds take members in gene order.
func checkVotes(t *testing.T, actual Scores, w [][]float64, universe []int32, sets *geneset.Sets) {
	var global cases
	for i, term := range sets.Terms {
		members := slices.DeleteFunc(slices.Clone(term.Members), func(gene int32) bool {
			return !slices.Contains(universe, gene)
		})
		var degrees cases
		for _, gene := range universe {
			global.add(computeDenseVote(w[gene], members), slices.Contains(members, gene))
			degrees.add(floats.Sum(w[gene]), slices.Contains(members, gene))
		}
		area := 0.0
		for fold := range 3 {
			var c cases
			start := fold * len(members) / 3
			training := slices.Delete(slices.Clone(members), start, start+len(members)/3)
			for _, gene := range universe {
				if !slices.Contains(training, gene) {
					c.add(computeDenseVote(w[gene], training), slices.Contains(members, gene))
				}
			}
			area += c.computeAUC() / 3
		}
		checkClose(t, "a term's AUROC", actual.Terms[i].AUROC, area)
		checkClose(t, "a term's degree AUROC", actual.Terms[i].DegreeAUROC, degrees.computeAUC())
	}
	checkClose(t, "the global AUROC", actual.GlobalAUROC, global.computeAUC())
}

func countDensePairs(w [][]float64, genes []int32, sets *geneset.Sets) (c Confusion) {
	counts := map[[2]bool]*int64{{true, true}: &c.TP, {true, false}: &c.FP, {false, true}: &c.FN, {false, false}: &c.TN}
	for i, a := range genes {
		for _, b := range genes[:i] {
			*counts[[2]bool{w[a][b] > 0, functional.HaveCommonTerm(sets, a, b)}]++
		}
	}
	return c
}

func TestSweepMatchesDenseVoting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 24 {
		n := 20 + random.IntN(130)
		density := 0.02 + 0.2*random.Float64()*random.Float64()
		edges := graphtest.GenerateEdges(random, n, func(a, _ int32) float64 { return density * float64(min(a, 1)) })
		g := graphtest.NewGraph(t, n, edges)
		weighted := round%2 == 1
		sets := generateSets(random, g.Genes, 10, n/(1+round%3*2))
		options := Options{
			Order:         func(string, []int32) {},
			SelfLoops:     round%4 >= 2,
			OverAnnotated: round%8 >= 4,
			Threads:       1 + round%5,
		}
		universe := g.Vertices()
		if options.OverAnnotated {
			universe = sets.Annotated()
		}
		if weighted {
			options.Weights = g.Values
		}
		for _, point := range testutil.Must(Sweep(t.Context(), g, sets, options)) {
			w := graphtest.BuildAdjacency(n, edges[:len(edges)*point.Percent/100], weighted)
			for gene := 0; gene < n && options.SelfLoops; gene++ {
				w[gene][gene] = 1
			}
			checkVotes(t, point.Scores, w, universe, sets)
			if expected := countDensePairs(w, sets.Annotated(), sets); point.Annotated != expected {
				t.Fatalf("the pairs are %+v, expected %+v", point.Annotated, expected)
			}
		}
	}
}

func TestSweepPlantedAndShuffledTerms(t *testing.T) {
	const n, size = 1500, 10
	random := rand.New(rand.NewPCG(1, 2))
	inside := func(a, b int32) float64 { return map[bool]float64{true: 1}[a/size == b/size] }
	// The modules' edges come first, and make up just under a fifth.
	edges := append(graphtest.GenerateEdges(random, n, inside),
		graphtest.GenerateEdges(random, n, func(a, b int32) float64 { return 0.025 * (1 - inside(a, b)) })...)
	g := graphtest.NewGraph(t, n, edges)
	planted := map[string][]int32{}
	shuffled := map[string][]int32{}
	for gene, other := range random.Perm(n) {
		term := fmt.Sprint(gene / size)
		planted[term] = append(planted[term], int32(gene))
		shuffled[term] = append(shuffled[term], int32(other))
	}
	for _, point := range testutil.Must(Sweep(t.Context(), g, geneset.New(g.Genes, planted), Options{})) {
		if point.Suggested != (point.Percent == 10) ||
			point.Percent >= 20 && (point.AUROC < 0.999 || point.Enriched != n/size) {
			t.Errorf("planted terms at %s score %v", point.formatCut(), point.Metrics())
		}
	}
	sets := geneset.New(g.Genes, shuffled)
	points := testutil.Must(Sweep(t.Context(), g, sets, Options{Threads: 1}))
	for _, point := range points {
		if point.Suggested || math.Abs(point.AUROC-0.5) > 0.02 || math.Abs(point.GlobalAUROC-0.5) > 0.02 ||
			point.Enriched > 1 {
			t.Errorf("shuffled terms at %s score %v", point.formatCut(), point.Metrics())
		}
	}
	complete := points[len(points)-1]
	if alone := testutil.Must(scoreAllEdges(t, g, sets, Options{Threads: 7})); fmt.Sprint(alone) != fmt.Sprint(complete.Scores) {
		t.Error("the whole network scores otherwise alone, on more threads, than in a sweep")
	}
	if lift := complete.PartialAUCLift; math.Abs(lift-1) > 0.2 {
		t.Errorf("shuffled terms lift the partial area %v times", lift)
	}
	if testutil.Must(scoreAllEdges(t, g, sets, Options{Seed: 9})).AUROC == complete.AUROC {
		t.Error("the seed does not change the folds")
	}
	if _, err := scoreAllEdges(t, g.Prefix(0), sets, Options{}); !errors.Is(err, inspect.ErrNoEdges) {
		t.Errorf("no edges give %v", err)
	}
	if _, err := scoreAllEdges(t, g.Prefix(1), sets, Options{}); !errors.Is(err, geneset.ErrNoTerms) {
		t.Errorf("one edge gives %v", err)
	}
}

// scoreAllEdges evaluates g as one cut.
func scoreAllEdges(t *testing.T, g *graph.Graph, sets *geneset.Sets, options Options) (Scores, error) {
	options.EdgeCounts = []int{g.EdgeCount()}
	points, err := Sweep(t.Context(), g, sets, options)
	if err != nil {
		return Scores{}, err
	}
	return points[0].Scores, nil
}

func TestExcludedGenesDoNotChangeScores(t *testing.T) {
	const includedCount, geneCount = 80, 200
	random := rand.New(rand.NewPCG(5, 6))
	edges := graphtest.GenerateEdges(random, includedCount, func(_, _ int32) float64 { return 0.1 })
	g := graphtest.NewGraph(t, geneCount, edges)
	sets := generateSets(random, g.Genes, 30, 40)
	g.ExclusionReasons = append(make([]string, includedCount), slices.Repeat([]string{"low-count"}, geneCount-includedCount)...)

	includedMembers := map[string][]int32{}
	for _, term := range sets.Terms {
		includedMembers[term.ID] = slices.DeleteFunc(slices.Clone(term.Members), func(gene int32) bool {
			return gene >= includedCount
		})
	}
	included := graphtest.NewGraph(t, includedCount, edges)
	includedSets := geneset.New(included.Genes, includedMembers)
	for _, overAnnotated := range []bool{false, true} {
		actual := testutil.Must(scoreAllEdges(t, g, sets, Options{OverAnnotated: overAnnotated}))
		expected := testutil.Must(scoreAllEdges(t, included, includedSets, Options{OverAnnotated: overAnnotated}))
		if actual.Annotated != expected.Annotated || actual.All != expected.All {
			t.Errorf("pair counts are %v and %v, expected %v and %v",
				actual.Annotated, actual.All, expected.Annotated, expected.All)
		}
		for i, term := range includedSets.Terms {
			index, _ := studytest.FindTerm(sets, term.ID)
			checkClose(t, "the p-value of "+term.ID, actual.Terms[index].P, expected.Terms[i].P)
		}
	}
}

package overlap

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/query/studytest"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
)

// openRandomView returns a network among 300 genes whose edges are uniformly random pairs.
func openRandomView(t *testing.T, random *rand.Rand) *query.View {
	return openModelView(t, random, func(_, _ int) float64 { return 0.1 })
}

// openModelView returns a network among 300 genes in random order, in which each pair is an edge with that probability.
func openModelView(t *testing.T, random *rand.Rand, probability func(a, b int) float64) *query.View {
	const geneCount = 300
	order := random.Perm(geneCount)
	var geneIDs []string
	var edges []network.Edge
	for a := range int32(geneCount) {
		geneIDs = append(geneIDs, string(0x400+a))
		for b := a + 1; b < geneCount; b++ {
			if random.Float64() < probability(order[a], order[b]) {
				edges = append(edges, network.Edge{A: a, B: b, RankAB: network.NoRank, RankBA: network.NoRank})
			}
		}
	}
	path := filepath.Join(t.TempDir(), "net")
	writer := testutil.Must(netfile.NewWriter(t.Context(), disk.Target{Path: path}, Options{}.Limits, 0))
	defer writer.Discard()
	testutil.Must(0, writer.Edges.Add(0, edges, nil))
	testutil.Must(writer.Finish(t.Context(), network.Description{Scoring: byValue}, geneIDs, nil))
	view := testutil.Must(query.Open(t.Context(), path, network.Cut{}, 0))
	t.Cleanup(view.Close)
	return view
}

// The views are subgraphs, on the same third of the genes, of independent networks.
func TestCompareNullCalibration(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	var members []int32
	for gene := range int32(100) {
		members = append(members, 3*gene)
	}
	var views []*query.View
	for range 16 {
		views = append(views, openRandomView(t, random).InduceSubgraph(members))
	}
	pairs := testutil.Must(Compare(t.Context(), views, Options{})).Pairs
	significantCount := 0
	meanFold := 0.0
	for _, pair := range pairs {
		meanFold += pair.computeFoldEnrichment() / float64(len(pairs))
		if pair.computeLog10P() < math.Log10(0.05) {
			significantCount++
		}
	}
	// 14 is the 99.9th percentile of Binomial(120, 0.05).
	if significantCount > 14 || math.Abs(meanFold-1) > 0.05 {
		t.Errorf("%d of %d null p-values are below 0.05, and the mean fold enrichment is %v", significantCount, len(pairs), meanFold)
	}
}

func TestCompareCalibratedPAllowsForHubs(t *testing.T) {
	testutil.SkipIfShort(t)
	for name, probability := range map[string]func(a, b int) float64{
		"hubs":         func(a, b int) float64 { return 3 / math.Sqrt(float64(a+3)*float64(b+3)) },
		"large clique": func(a, b int) float64 { return max(0.01, float64(numeric.BoolToInt(max(a, b) < 60))) },
	} {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(5, 5))
			var views []*query.View
			for range 30 {
				views = append(views, openModelView(t, random, probability))
			}
			null := studytest.NullPValues{}
			for _, pair := range testutil.Must(Compare(t.Context(), views, Options{})).Pairs {
				null.Add("calibrated p", math.Pow(10, pair.computeCalibratedLog10P()))
			}
			null.Check(t, 1)
			identical := testutil.Must(Compare(t.Context(), []*query.View{views[0], views[0]}, Options{})).Pairs[0]
			if log10P := identical.computeCalibratedLog10P(); !(log10P < -10) {
				t.Errorf("identical networks have log10 p = %v, expected below -10", log10P)
			}
		})
	}
}

func TestCompareDisjointSubgraphs(t *testing.T) {
	view := openRandomView(t, rand.New(rand.NewPCG(4, 4)))
	views := []*query.View{view.InduceSubgraph([]int32{0, 1, 2}), view.InduceSubgraph([]int32{3, 4, 5})}
	if pair := testutil.Must(Compare(t.Context(), views, Options{})).Pairs[0]; pair.CommonGenes != 0 || pair.computeLog10P() != 0 {
		t.Errorf("%+v has log10 p = %v, expected no common gene and 0", pair, pair.computeLog10P())
	}
}

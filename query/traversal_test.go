package query_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/engine/simulation"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
)

// storeRing stores a network in which each gene is adjacent to the next edgesPerGene genes of a ring of
// geneCount genes, and one more gene is isolated. getScore receives an edge's distance along the ring.
func storeRing(t *testing.T, origin string, geneCount, edgesPerGene int32, getScore func(distance int32) float32) *query.View {
	var edges []network.Edge
	geneIDs := []string{}
	for a := range geneCount {
		geneIDs = append(geneIDs, fmt.Sprintf("g%05d", a))
		for distance := int32(1); distance <= edgesPerGene; distance++ {
			b := (a + distance) % geneCount
			score := getScore(distance)
			edges = append(
				edges,
				network.Edge{A: min(a, b), B: max(a, b), RankAB: network.NoRank, RankBA: network.NoRank, Value: score, Score: score},
			)
		}
	}
	path := filepath.Join(t.TempDir(), "net")
	writer := testutil.Must(netfile.NewWriter(t.Context(), disk.Target{Path: path}, resource.Limits{}, 0))
	defer writer.Discard()
	testutil.Must(0, writer.Edges.Add(0, edges, nil))
	description := network.Description{Origin: origin, Scoring: network.Scoring{Name: network.Value}}
	testutil.Must(writer.Finish(t.Context(), description, append(geneIDs, "isolated"), nil))
	return openView(t, path, network.Cut{})
}

// traverseEdges returns the edges of view.ForTraversal, and checks that a cut is logged exactly if there is one.
func traverseEdges(t *testing.T, view *query.View) []network.Edge {
	var log testutil.Log
	edges := allEdges(t, testutil.Must(view.ForTraversal(t.Context(), event.Listener{Logger: log.Logger()})))
	if isCut := len(edges) < len(allEdges(t, view)); isCut != (log.String() != "") {
		t.Errorf("%d edges remain, and the log is %q", len(edges), log.String())
	}
	return edges
}

func TestForTraversalOfBuiltNetworks(t *testing.T) {
	study := simulation.Study{Genes: 200, Samples: 12}
	ranked := buildSimulated(t, study, engine.Options{})
	for _, test := range []struct {
		path               string
		provided, expected network.Cut
	}{
		{ranked, network.Cut{}, network.Cut{MaxRank: 30}},
		{ranked, network.Cut{Top: "100%"}, network.Cut{Top: "100%"}},
		{buildSimulated(t, study, engine.Options{Rank: engine.Unranked}), network.Cut{}, network.Cut{Top: "1000"}},
		{buildSimulated(t, study, engine.Options{Cut: network.Cut{MaxRank: 10}}), network.Cut{}, network.Cut{}},
	} {
		if !slices.Equal(traverseEdges(t, openView(t, test.path, test.provided)), allEdges(t, openView(t, test.path, test.expected))) {
			t.Errorf("%+v: the edges differ", test)
		}
	}
}

func TestForTraversalOfDerivedNetworks(t *testing.T) {
	byDistance := func(distance int32) float32 { return float32(-distance) }
	constant := func(int32) float32 { return 1 }
	// Five edges for each gene, the isolated one included, end among the ties at distance 6.
	for _, test := range []struct {
		origin                  string
		geneCount, edgesPerGene int32
		getScore                func(int32) float32
		expectedCount           int
	}{
		{"vote", 200, 40, byDistance, 1200},
		{netfile.Overlap, 200, 40, byDistance, 1200},
		{netfile.Overlap, 200, 12, byDistance, 2400},
		{netfile.Subgraph, 200, 40, byDistance, 8000},
		{"import", 200, 40, byDistance, 8000},
		{"import", 3000, 40, byDistance, 18_000},
		{"import", 3000, 40, constant, 120_000},
	} {
		view := storeRing(t, test.origin, test.geneCount, test.edgesPerGene, test.getScore)
		if actual := len(traverseEdges(t, view)); actual != test.expectedCount {
			t.Errorf("%s of %d edges: %d remain, expected %d", test.origin, view.Counts.Edges, actual, test.expectedCount)
		}
	}
	// A cut by gene ID would leave no edge among the last genes.
	edges := traverseEdges(t, storeRing(t, "vote", 1000, 40, constant))
	upperHalf := slices.DeleteFunc(slices.Clone(edges), func(edge network.Edge) bool { return edge.A < 500 })
	if len(edges) < 4700 || len(edges) > 5300 || len(upperHalf) < 2200 {
		t.Errorf("the sample of ties has %d edges, %d in the upper half; expected about 5000 and 2450", len(edges), len(upperHalf))
	}
}

func TestExclusionReasonsOfSubgraphWithoutRecordedMembers(t *testing.T) {
	for origin, isExcluded := range map[string]bool{netfile.Subgraph: true, "import": false} {
		reasons := testutil.Must(storeRing(t, origin, 9, 2, func(int32) float32 { return 1 }).ExclusionReasons())
		if reasons[0] != "" || (reasons[9] != "") != isExcluded {
			t.Errorf("%s has the exclusion reasons %q", origin, reasons)
		}
	}
}

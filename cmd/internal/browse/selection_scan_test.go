package browse

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
)

// openRandomNetwork returns a network in which every tenth gene has only weak edges.
func openRandomNetwork(t *testing.T, geneCount, degree int) *query.View {
	random := rand.New(rand.NewPCG(1, 2))
	var geneIDs []string
	var edges []network.Edge
	for b := range int32(geneCount) {
		geneIDs = append(geneIDs, fmt.Sprintf("g%05d", b))
		for a := random.Int32N(int32(geneCount / degree)); a < b; a += 1 + random.Int32N(int32(2*geneCount/degree)) {
			value := float32(1+random.IntN(500)) / 500
			if a%10 == 0 || b%10 == 0 {
				value /= 2
			}
			edges = append(edges, network.Edge{A: a, B: b, Value: value, Score: value})
		}
	}
	path := filepath.Join(t.TempDir(), "net")
	writer := testutil.Must(netfile.NewWriter(t.Context(), disk.Target{Path: path}, resource.Limits{}, 0))
	defer writer.Discard()
	if err := writer.Edges.Add(0, edges, nil); err != nil {
		t.Fatal(err)
	}
	description := network.Description{Origin: "test", Scoring: network.Scoring{Name: network.Value}}
	testutil.Must(writer.Finish(t.Context(), description, geneIDs, nil))
	view := testutil.Must(query.Open(t.Context(), path, network.Cut{}, 0))
	t.Cleanup(view.Close)
	return view
}

func TestAddSubgraphMatchesAddingEveryEdge(t *testing.T) {
	for _, test := range []struct {
		geneCount, degree int
		center            int32
	}{{600, 200, -1}, {600, 200, 10}, {2 * maxNodes, 100, -1}} {
		view := openRandomNetwork(t, test.geneCount, test.degree)
		var members []int32
		for gene := range int32(test.geneCount) {
			if gene%100 < 80 {
				members = append(members, gene)
			}
		}
		subgraph := view.WithScoreLimit(0.1).InduceSubgraph(members)
		reference := newDrawingSelector(test.geneCount, members, members[:200], test.center)
		for edge, err := range subgraph.Edges(t.Context()) {
			reference.addNetworkEdge(testutil.Must(edge, err))
		}
		actual := newDrawingSelector(test.geneCount, members, members[:200], test.center)
		if err := actual.addSubgraph(t.Context(), subgraph, 3); err != nil {
			t.Fatal(err)
		}
		if actual.edgeCount != reference.edgeCount || !slices.Equal(actual.degrees, reference.degrees) ||
			!slices.Equal(actual.edges, reference.edges) {
			t.Errorf("%+v: got %d of %d edges, expected %d of %d",
				test, len(actual.edges), actual.edgeCount, len(reference.edges), reference.edgeCount)
		}
	}
}

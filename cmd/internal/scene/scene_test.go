package scene_test

import (
	"slices"
	"testing"

	"github.com/corank/corank/cmd/internal/scene"
	"github.com/corank/corank/format/network"
)

func TestComposeAppliesLimits(t *testing.T) {
	// Two triangles, the bridge between them, and a tail. Scores give the order.
	var edges []network.Edge
	for i, ends := range [][2]int32{
		{10, 11}, {11, 12}, {10, 12}, {20, 21}, {21, 22}, {20, 22}, {12, 20}, {22, 30}, {10, 21},
	} {
		edges = append(edges, network.Edge{A: ends[0], B: ends[1], Score: float32(i)})
	}
	all := func(yield func(network.Edge, error) bool) {
		for _, e := range edges {
			if !yield(e, nil) {
				return
			}
		}
	}
	scene, err := scene.Compose(t.Context(), all, scene.Limits{Nodes: 6, Edges: 5}, 1)
	if err != nil {
		t.Fatal(err)
	}
	var drawn []float32
	for _, e := range scene.Edges {
		if expected := edges[int(e.Score)]; scene.Nodes[e.A] != expected.A || scene.Nodes[e.B] != expected.B {
			t.Errorf("the edge %v has the wrong ends", e)
		}
		drawn = append(drawn, e.Score)
	}
	// Edges 0, 1, 3 and 4 are some node's best, which leaves capacity for one more.
	if !slices.Equal(drawn, []float32{0, 1, 2, 3, 4}) || scene.OmittedEdgeCount != 4 || scene.OmittedNodeCount != 1 {
		t.Errorf("drew %v, and left out %d edges and %d nodes", drawn, scene.OmittedEdgeCount, scene.OmittedNodeCount)
	}
	if !slices.Equal(scene.Communities, []int32{0, 0, 0, 1, 1, 1}) || !slices.Equal(scene.Degrees, []int{2, 2, 3, 3, 2, 2}) {
		t.Errorf("communities %v, degrees %v", scene.Communities, scene.Degrees)
	}
}

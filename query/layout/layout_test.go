package layout_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/query/graphtest"
	"github.com/corank/corank/query/layout"
)

func placeNodes(t testing.TB, nodes int, edges []network.Edge, options layout.Options) []layout.Point {
	t.Helper()
	points, err := layout.Place(t.Context(), nodes, edges, options)
	if err != nil {
		t.Fatal(err)
	}
	return points
}

func computeDistance(p, q layout.Point) float64 { return math.Hypot(p.X-q.X, p.Y-q.Y) }

// generateModularGraph returns a graph whose modules are runs of 25 nodes.
func generateModularGraph(nodes int) []network.Edge {
	return graphtest.GenerateEdges(rand.New(rand.NewPCG(1, 2)), nodes, func(a, b int32) float64 {
		if a/25 == b/25 {
			return 0.4
		}
		return 0.5 / float64(nodes)
	})
}

func TestPlaceSpacingAndExtent(t *testing.T) {
	for name, probability := range map[string]func(a, b int32) float64{
		"no edges": func(_, _ int32) float64 { return 0 },
		"pieces":   func(_, _ int32) float64 { return 0.008 },
		"clique":   func(_, _ int32) float64 { return 1 },
		"comet":    func(a, b int32) float64 { return map[bool]float64{true: 1}[max(a, b) < 40 || a == b-1 || b == a-1] },
		"star":     func(a, b int32) float64 { return float64(1 - min(a, b, 1)) },
	} {
		for _, nodes := range []int{0, 1, 2, 3, 10, 120, 400} {
			points := placeNodes(t, nodes, graphtest.GenerateEdges(rand.New(rand.NewPCG(3, 4)), nodes, probability),
				layout.Options{})
			for i, p := range points {
				if !(p.X >= 0 && p.Y >= 0) ||
					slices.ContainsFunc(points[:i], func(q layout.Point) bool { return computeDistance(p, q) < 1 }) {
					t.Fatalf("%s of %d: node %d at %v is outside or crowded", name, nodes, i, p)
				}
			}
			var corner layout.Point
			for _, point := range points {
				corner = layout.Point{X: max(corner.X, point.X), Y: max(corner.Y, point.Y)}
			}
			if max(corner.X, corner.Y) > 4*math.Sqrt(float64(nodes)) {
				t.Errorf("%s of %d reaches to %v", name, nodes, corner)
			}
		}
	}
}

func TestPlaceGroupsModules(t *testing.T) {
	const nodes = 200
	groups := make([]int32, nodes)
	for i := range groups {
		groups[i] = int32(i / 25)
	}
	for _, options := range []layout.Options{{}, {Groups: groups}} {
		points := placeNodes(t, nodes, generateModularGraph(nodes), options)
		misplacedCount := 0
		for i, p := range points {
			closest := (i + 1) % nodes
			for j, q := range points {
				if j != i && computeDistance(p, q) < computeDistance(p, points[closest]) {
					closest = j
				}
			}
			if groups[closest] != groups[i] {
				misplacedCount++
			}
		}
		if misplacedCount > nodes/20 {
			t.Errorf("%d nodes lie closest to another module", misplacedCount)
		}
	}
}

func TestPlaceShortensEdgesOfLargeComponent(t *testing.T) {
	const nodes = 800
	edges := generateModularGraph(nodes)
	points := placeNodes(t, nodes, edges, layout.Options{})
	var edgeLength, shuffledLength float64
	for i, edge := range edges {
		edgeLength += computeDistance(points[edge.A], points[edge.B])
		shuffledLength += computeDistance(points[edge.A], points[i%nodes])
	}
	if ratio := edgeLength / shuffledLength; ratio > 0.25 {
		t.Errorf("an edge has %.2f of the length of a random pair", ratio)
	}
}

func TestPlaceDeterministicAcrossEdgeOrders(t *testing.T) {
	edges := generateModularGraph(75)
	first := placeNodes(t, 75, edges, layout.Options{Seed: 1})
	slices.Reverse(edges)
	edges[0].A, edges[0].B = edges[0].B, edges[0].A
	if !slices.Equal(first, placeNodes(t, 75, edges, layout.Options{Seed: 1})) {
		t.Error("the order of the edges changed the layout")
	}
	if slices.Equal(first, placeNodes(t, 75, edges, layout.Options{Seed: 2})) {
		t.Error("the seed changed nothing")
	}
}

func TestPlaceErrors(t *testing.T) {
	if _, err := layout.Place(t.Context(), layout.MaxNodes+1, nil, layout.Options{}); err == nil {
		t.Error("too many nodes were laid out")
	}
	if _, err := layout.Place(t.Context(), 2, []network.Edge{{A: 0, B: 2}}, layout.Options{}); err == nil {
		t.Error("an edge to no node was laid out")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := layout.Place(ctx, 50, generateModularGraph(50), layout.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
}

func BenchmarkPlace(b *testing.B) {
	for _, nodes := range []int{300, 1000} {
		edges := generateModularGraph(nodes)
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			for b.Loop() {
				placeNodes(b, nodes, edges, layout.Options{})
			}
		})
	}
}

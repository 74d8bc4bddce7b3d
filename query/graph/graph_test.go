package graph_test

import (
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/engine/simulation"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/graph"
)

// buildNetwork returns the path of a simulated network of 200 genes.
func buildNetwork(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "net")
	expression := testutil.Must(simulation.Study{Genes: 200, Samples: 12}.Matrix(0))
	testutil.Must(engine.BuildFrom(t.Context(), expression, path, engine.Options{}))
	return path
}

// checkEdges fails unless g consists of exactly edges, in that order.
func checkEdges(t *testing.T, g *graph.Graph, edges []network.Edge) {
	t.Helper()
	neighbors := make([][]int32, len(g.Genes))
	edgeIndexes := make([][]int32, len(g.Genes))
	for i, edge := range edges {
		neighbors[edge.A] = append(neighbors[edge.A], edge.B)
		neighbors[edge.B] = append(neighbors[edge.B], edge.A)
		edgeIndexes[edge.A] = append(edgeIndexes[edge.A], int32(i))
		edgeIndexes[edge.B] = append(edgeIndexes[edge.B], int32(i))
	}
	for gene := range int32(len(g.Genes)) {
		if !slices.Equal(g.Neighbors(gene), neighbors[gene]) || !slices.Equal(g.EdgeIndexes(gene), edgeIndexes[gene]) {
			t.Fatalf("gene %d: neighbors %v at %v, expected %v at %v",
				gene, g.Neighbors(gene), g.EdgeIndexes(gene), neighbors[gene], edgeIndexes[gene])
		}
		if slices.Contains(g.Vertices(), gene) != (neighbors[gene] != nil) {
			t.Fatalf("Vertices is wrong about gene %d, which has degree %d", gene, len(neighbors[gene]))
		}
	}
	actualEdges := slices.Collect(workgraph.AllEdges(g))
	if len(actualEdges) != len(edges) || g.EdgeCount() != len(edges) || len(g.Scores) != len(edges) {
		t.Fatalf(
			"%d yielded edges, %d counted edges and %d scores, expected %d",
			len(actualEdges),
			g.EdgeCount(),
			len(g.Scores),
			len(edges),
		)
	}
	for _, actual := range actualEdges {
		expected := edges[actual.Index]
		sameWeights := expected.Score == g.Scores[actual.Index] && expected.Value == g.Values[actual.Index]
		if expected.A != actual.A || expected.B != actual.B || !sameWeights {
			t.Fatalf("edge %v, expected %v", actual, expected)
		}
	}
}

func TestLoadRetainsEdges(t *testing.T) {
	path := buildNetwork(t)
	for _, cut := range []network.Cut{{}, {MaxRank: 3}, {MinValue: new(0.8)}, {MinValue: new(2.0)}} {
		view := testutil.Must(query.Open(t.Context(), path, cut, 3))
		defer view.Close()
		var edges []network.Edge
		for edge, err := range view.Edges(t.Context()) {
			edges = append(edges, testutil.Must(edge, err))
		}
		g := testutil.Must(graph.Load(t.Context(), view, graph.Scores|graph.Values))
		checkEdges(t, g, edges)
		checkEdges(t, g.Prefix(len(edges)/2).Prefix(len(edges)/3), edges[:len(edges)/3])
		checkEdges(t, testutil.Must(graph.FromEdges(t.Context(), view.Genes, edges, graph.Scores|graph.Values, 3)), edges)
	}
}

func TestLoadWithinReducesThreadCount(t *testing.T) {
	path := buildNetwork(t)
	work := workgraph.Work{PerEdge: 64, PerGeneAndThread: 10_000}
	for _, cut := range []network.Cut{{}, {MaxRank: 3}} {
		view := testutil.Must(query.Open(t.Context(), path, cut, 64))
		defer view.Close()
		load := func(memory int64) (*graph.Graph, error) {
			return workgraph.LoadWithin(t.Context(), view, graph.Scores, work, resource.Limits{Threads: 64, Memory: memory})
		}
		_, err := load(1)
		memoryError, ok := errors.AsType[*resource.MemoryError](err)
		if !ok {
			t.Fatalf("a limit of 1 byte returned %v", err)
		}
		if _, err := load(memoryError.Required - 1); err == nil {
			t.Errorf("the requirement %d is not minimal", memoryError.Required)
		}
		for memory, expected := range map[int64]int{
			memoryError.Required: 1,
			work.Bytes(200, view.Counts.Edges, graph.Scores, 64) + 1: 64,
		} {
			if actual := testutil.Must(load(memory)).MaxThreads; actual != expected {
				t.Errorf("limit %d: MaxThreads = %d, expected %d", memory, actual, expected)
			}
		}
	}
}

func TestWorkReusesMemoryOfDecoding(t *testing.T) {
	const geneCount, edgeCount = 1000, 1_000_000
	computeBytes := func(work workgraph.Work) int64 { return work.Bytes(geneCount, edgeCount, graph.Scores, 1) }
	idleBytes := computeBytes(workgraph.Work{})
	if actual := computeBytes(workgraph.Work{PerEdge: 4}); actual != idleBytes {
		t.Errorf("work that is smaller than a block requires %d bytes, expected %d", actual, idleBytes)
	}
	if actual := computeBytes(workgraph.Work{Fixed: 1000}); actual != idleBytes+1000 {
		t.Errorf("1000 fixed bytes require %d bytes, expected %d", actual, idleBytes+1000)
	}
}

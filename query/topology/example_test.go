package topology_test

import (
	"context"
	"fmt"
	"log"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/query/graph"
	"github.com/corank/corank/query/topology"
)

func ExampleDescribeWithoutPaths() {
	ctx := context.Background()
	edges := []network.Edge{{A: 0, B: 1}, {A: 0, B: 2}, {A: 1, B: 2}, {A: 2, B: 3}}
	g, err := graph.FromEdges(ctx, []string{"a", "b", "c", "d"}, edges, graph.Unweighted, 1)
	if err != nil {
		log.Fatal(err)
	}
	shape, err := topology.DescribeWithoutPaths(ctx, g, 1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(shape.Vertices[0].Gene, shape.Transitivity)
	// Output: c 0.6
}

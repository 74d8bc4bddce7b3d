package graph_test

import (
	"context"
	"fmt"
	"log"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/query/graph"
)

func ExampleFromEdges() {
	edges := []network.Edge{{A: 0, B: 2}, {A: 0, B: 1}}
	g, err := graph.FromEdges(context.Background(), []string{"a", "b", "c"}, edges, graph.Unweighted, 1)
	if err != nil {
		log.Fatal(err)
	}
	for _, neighbor := range g.Neighbors(0) {
		fmt.Println(g.Genes[neighbor])
	}
	// Output:
	// c
	// b
}

package evaluate_test

import (
	"context"
	"fmt"
	"log"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/evaluate"
	"github.com/corank/corank/query/geneset"
	"github.com/corank/corank/query/graph"
)

func ExampleSweep() {
	ctx := context.Background()
	// Two triangles, each of which is one term.
	geneIDs := []string{"a", "b", "c", "x", "y", "z"}
	edges := []network.Edge{{A: 0, B: 1}, {A: 0, B: 2}, {A: 1, B: 2}, {A: 3, B: 4}, {A: 3, B: 5}, {A: 4, B: 5}}
	g, err := graph.FromEdges(ctx, geneIDs, edges, graph.Unweighted, 1)
	if err != nil {
		log.Fatal(err)
	}
	sets := geneset.New(geneIDs, map[string][]int32{"first": {0, 1, 2}, "second": {3, 4, 5}})
	points, err := evaluate.Sweep(ctx, g, sets, evaluate.Options{EdgeCounts: []int{3, 6}})
	if err != nil {
		log.Fatal(err)
	}
	for _, point := range points {
		fmt.Printf("%d edges: AUROC %.2f\n", point.Edges, point.AUROC)
	}
	// Output:
	// 3 edges: AUROC 0.75
	// 6 edges: AUROC 1.00
}

func ExampleScoreNetwork() {
	ctx := context.Background()
	view, err := query.Open(ctx, "../../cmd/corank/testdata/formats/v1/study.net", network.Cut{}, 0)
	if err != nil {
		log.Fatal(err)
	}
	defer view.Close()
	sets := geneset.New(view.Genes, map[string][]int32{"first": {0, 1, 2, 3, 4, 5}, "second": {6, 7, 8, 9, 10, 11}})
	result, err := evaluate.ScoreNetwork(ctx, view, evaluate.NetworkOptions{Sets: sets, Seed: 1})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(len(result.Points), "cut,", len(result.Points[0].Terms), "terms")
	// Output: 1 cut, 2 terms
}

package function_test

import (
	"context"
	"fmt"
	"log"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/function"
	"github.com/corank/corank/query/geneset"
)

func ExampleSemantics() {
	sets := geneset.New([]string{"a", "b", "c", "d"}, map[string][]int32{"defense": {0, 1}, "growth": {1, 2, 3}})
	semantics, err := function.NewSemantics(sets, "")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f %.3f\n", semantics.Information(0), semantics.GeneSimilarity(0, 1))
	// Output: 0.693 0.667
}

func ExamplePredict() {
	ctx := context.Background()
	view, err := query.Open(ctx, "leaf.net", network.Cut{}, 0)
	if err != nil {
		log.Fatal(err)
	}
	defer view.Close()
	sets, _, err := geneset.Load(ctx, geneset.Source{Annotation: "go.gaf", Ontology: "go-basic.obo"}, view.Genes, view.Path)
	if err != nil {
		log.Panic(err)
	}
	semantics, err := function.NewSemantics(sets, "BP")
	if err != nil {
		log.Panic(err)
	}
	predictions, err := function.Predict(ctx, view, semantics, function.PredictOptions{Unannotated: true, Limit: 1})
	if err != nil {
		log.Panic(err)
	}
	for _, prediction := range predictions.ByGene {
		for _, hit := range prediction.Hits {
			fmt.Println(view.Genes[prediction.Gene], predictions.Semantics.Terms[hit.Term].Name)
		}
	}
}

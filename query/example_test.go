package query_test

import (
	"context"
	"fmt"
	"log"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/query"
)

func ExampleOpen() {
	ctx := context.Background()
	view, err := query.Open(ctx, "../cmd/corank/testdata/formats/v1/study.net", network.Cut{Top: "5"}, 0)
	if err != nil {
		log.Fatal(err)
	}
	defer view.Close()
	edgeCount := 0
	for _, err := range view.Edges(ctx) {
		if err != nil {
			fmt.Println(err)
			return
		}
		edgeCount++
	}
	fmt.Println(edgeCount, "edges")
	// Output: 5 edges
}

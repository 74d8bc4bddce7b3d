package overlap_test

import (
	"context"
	"fmt"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/overlap"
)

func ExampleCompare() {
	ctx := context.Background()
	wide, err := query.Open(ctx, "../../cmd/corank/testdata/formats/v1/study.net", network.Cut{Top: "10"}, 0)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer wide.Close()
	narrow, err := wide.WithCut(ctx, network.Cut{Top: "4"})
	if err != nil {
		fmt.Println(err)
		return
	}
	result, err := overlap.Compare(ctx, []*query.View{wide, narrow}, overlap.Options{})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(result.Pairs[0].SharedEdges, "shared edges")
	// Output: 4 shared edges
}

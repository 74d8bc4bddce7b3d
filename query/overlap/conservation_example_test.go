package overlap_test

import (
	"context"
	"fmt"
	"log"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/overlap"
)

func ExampleCompareSpecies() {
	ctx := context.Background()
	view, err := query.Open(ctx, "../../cmd/corank/testdata/formats/v1/study.net", network.Cut{}, 0)
	if err != nil {
		log.Fatal(err)
	}
	defer view.Close()
	rows, err := overlap.CompareSpecies(ctx, view, view, "testdata/orthologs.tsv", overlap.SpeciesOptions{})
	if err != nil {
		panic(err)
	}
	for batch, err := range rows {
		if err != nil {
			panic(err)
		}
		fmt.Println(batch.RowCount(), "pairs tested")
	}
	// Output: 3 pairs tested
}

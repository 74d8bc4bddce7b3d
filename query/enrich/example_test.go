package enrich_test

import (
	"context"
	"fmt"
	"log"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/query/enrich"
	"github.com/corank/corank/query/geneset"
)

// The background here is that of a matrix. For a network, pass its *query.View.
func ExampleRun() {
	ctx := context.Background()
	rows := [][]float64{{1, 2}, {2, 5}, {3, 4}, {4, 1}, {5, 2}, {6, 3}, {7, 1}, {0, 0}}
	reader, err := matrix.FromRows([]string{"a", "b", "c", "d", "e", "f", "g", "h"}, []string{"leaf", "root"}, rows)
	if err != nil {
		log.Fatal(err)
	}
	geneIDs, background, err := enrich.ScanMatrix(ctx, reader, enrich.Options{}.Limits)
	if err != nil {
		log.Fatal(err)
	}
	sets := geneset.New(geneIDs, map[string][]int32{"defense": {0, 1, 2}})
	result, err := enrich.Run(ctx, background, sets, [][]int32{{0, 1, 2}}, enrich.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, hit := range result.Hits[0] {
		fmt.Printf(
			"%s: %d genes of a background of %d, score %.2f\n",
			result.Sets.Terms[hit.Term].ID,
			hit.GeneCount,
			result.BackgroundSize,
			hit.Score(),
		)
	}
	// Output: defense: 3 genes of a background of 7, score 1.54
}

package engine_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/query"
)

func Example() {
	ctx := context.Background()
	directory, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(directory)
	path := filepath.Join(directory, "leaf.net")

	options := engine.Options{Rank: engine.HRR, Cut: network.Cut{MaxRank: 3}}
	if _, err := engine.Build(ctx, "testdata/example.tsv", path, options); err != nil {
		log.Panic(err)
	}
	view, err := query.Open(ctx, path, network.Cut{}, 0)
	if err != nil {
		log.Panic(err)
	}
	defer view.Close()
	neighbors, err := view.Neighbors("sun1", 2)
	if err != nil {
		log.Panic(err)
	}
	for _, n := range neighbors {
		fmt.Printf("%s: HRR %v, r = %.3f\n", n.Partner, n.Score, n.Value)
	}
	// Output:
	// sun2: HRR 1, r = 0.985
	// sun3: HRR 2, r = 0.935
}

func ExampleOpenRows() {
	ctx := context.Background()
	reader, err := matrix.Open(ctx, "testdata/example.tsv", engine.Limits{})
	if err != nil {
		log.Panic(err)
	}
	rows, err := engine.OpenRows(ctx, reader, engine.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer rows.Close()
	gene := slices.Index(rows.Genes, "sun1")
	err = rows.ForEach(ctx, []int32{int32(gene)}, func(_ int, row *engine.Row) error {
		best := slices.Index(row.Ranks(), 1)
		fmt.Printf("%s: r = %.3f\n", rows.Genes[best], row.Values[best])
		return nil
	})
	if err != nil {
		log.Panic(err)
	}
	// Output: sun2: r = 0.985
}

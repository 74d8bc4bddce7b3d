package engine_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/apache/arrow/go/v15/arrow/csv"
	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/query"
)

// A network is built from Arrow records, and its edges are returned as Arrow records.
func Example_records() {
	ctx := context.Background()
	directory, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(directory)
	path := filepath.Join(directory, "leaf.net")

	// Any array.RecordReader serves, such as the result of a DuckDB or Flight query.
	text := "gene,a,b,c,d\nPHO1,1.5,2.5,3.5,4.5\nPHR1,0.1,0.2,0.4,0.4\nRBCS,9.1,7.3,8.2,1.9\n"
	input := csv.NewInferringReader(strings.NewReader(text), csv.WithHeader(true), csv.WithChunk(100))
	defer input.Release()
	reader, err := matrix.FromRecords(ctx, input, matrix.Options{})
	if err != nil {
		log.Panic(err)
	}
	if _, err := engine.BuildFrom(ctx, reader, path, engine.Options{}); err != nil {
		log.Panic(err)
	}

	view, err := query.Open(ctx, path, network.Cut{Top: "1"}, 0)
	if err != nil {
		log.Panic(err)
	}
	defer view.Close()
	edges, err := table.NewRecordReader(view.Table(ctx))
	if err != nil {
		log.Panic(err)
	}
	defer edges.Release()
	for edges.Next() {
		fmt.Println(edges.Record().Column(0), edges.Record().Column(1))
	}
	if err := edges.Err(); err != nil {
		log.Panic(err)
	}
	// Output: ["PHO1"] ["PHR1"]
}

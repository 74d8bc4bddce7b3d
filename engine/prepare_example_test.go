package engine_test

import (
	"context"
	"fmt"
	"log"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/engine/simulate"
)

func ExamplePrepare() {
	counts, err := simulate.Study{Genes: 200, Samples: 12, Counts: true}.Matrix(0)
	if err != nil {
		log.Fatal(err)
	}
	options := engine.Options{Normalize: normalize.Recipe{Steps: []string{"cpm", "log2", normalize.None}}}
	prepared, err := engine.Prepare(context.Background(), counts, nil, options)
	if err != nil {
		log.Fatal(err)
	}
	defer prepared.Close()
	fmt.Println(prepared.Steps)
	// Output: [cpm log2]
}

package normalize_test

import (
	"context"
	"fmt"
	"log"

	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/engine/simulate"
)

func ExampleRun() {
	counts, err := simulate.Study{Genes: 200, Samples: 12, Counts: true}.Matrix(0)
	if err != nil {
		log.Fatal(err)
	}
	recipe := normalize.Recipe{Steps: []string{"low-count", "log2"}}
	result, err := normalize.Run(context.Background(), counts, recipe, "", normalize.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer result.Close()
	fmt.Println(result.Steps)
	// Output: [low-count depth log2]
}

package comparison_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/corank/corank/engine/simulate"
	"github.com/corank/corank/format/comparison"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/query/compare"
	"github.com/corank/corank/query/geneset"
)

func ExampleRead() {
	directory, err := os.MkdirTemp("", "comparison")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(directory) }()

	study := simulate.Study{Genes: 100, Samples: 30, Modules: 5, Seed: 1}
	options := compare.Options{
		Matrices: []compare.Matrix{{Path: "study", Open: func() (*matrix.Reader, error) { return study.Matrix(1) }}},
		LoadTerms: func(geneIDs []string, _ string) (*geneset.Sets, error) {
			return geneset.New(geneIDs,
				map[string][]int32{"first": {0, 1, 2, 3, 4, 5, 6, 7}, "last": {70, 71, 72, 73, 74, 75}}), nil
		},
	}
	options.Output.Path = filepath.Join(directory, "trial")
	if _, err := compare.Run(context.Background(), options); err != nil {
		log.Panic(err)
	}

	rows, err := comparison.Read(context.Background(), options.Output.Path, "networks")
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(comparison.Is(options.Output.Path), len(rows))
	// Output: true 12
}

package compare_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/corank/corank/engine/simulate"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/query/compare"
	"github.com/corank/corank/query/geneset"
)

func ExampleRun() {
	directory, err := os.MkdirTemp("", "comparison")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(directory) }()

	simulated := simulate.Study{Genes: 100, Samples: 30, Modules: 5, Seed: 1}
	options := compare.Options{
		Matrices: []compare.Matrix{{Path: "study", Open: func() (*matrix.Reader, error) { return simulated.Matrix(1) }}},
		LoadTerms: func(geneIDs []string, _ string) (*geneset.Sets, error) {
			members := map[string][]int32{}
			for gene := range geneIDs {
				term := fmt.Sprint(simulated.Module(gene))
				members[term] = append(members[term], int32(gene))
			}
			return geneset.New(geneIDs, members), nil
		},
	}
	options.Output.Path = filepath.Join(directory, "trial")
	result, err := compare.Run(context.Background(), options)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(len(result.Networks), "networks; goal:", result.Winners[0].Goal)
	// Output: 12 networks; goal: function
}

package cluster_test

import (
	"context"
	"fmt"
	"log"

	"github.com/corank/corank/engine/simulate"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/query/cluster"
)

func ExampleComputePreservation() {
	// Two studies with the same three modules, in unrelated samples.
	reference, err := simulate.Study{Genes: 150, Samples: 40, Seed: 1}.Matrix(1)
	if err != nil {
		log.Fatal(err)
	}
	test, err := simulate.Study{Genes: 150, Samples: 40, Seed: 2}.Matrix(1)
	if err != nil {
		log.Fatal(err)
	}
	options := cluster.PreservationOptions{Permutations: 99}
	batch, err := cluster.ComputePreservation(context.Background(), reference, test, "testdata/modules.tsv", options)
	if err != nil {
		log.Fatal(err)
	}
	rows, err := table.RecordsOf(table.Of(batch...))
	if err != nil {
		log.Fatal(err)
	}
	for _, row := range rows {
		fmt.Printf("%s: %s genes, preserved: %t\n", row["cluster"], row["genes"], row.Number("q") < 0.05)
	}
	// Output:
	// mixed: 6 genes, preserved: false
	// planted: 6 genes, preserved: true
}

package regulators_test

import (
	"context"
	"fmt"
	"log"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/query/pipeline/regulators"
)

func ExampleAnalyze() {
	ctx := context.Background()
	samples, err := annotation.ReadSheet(ctx, "testdata/samples.tsv")
	if err != nil {
		log.Fatal(err)
	}
	reader, err := matrix.FromRows([]string{"flat", "induced", "noisy"}, []string{"a1", "a2", "a3", "b1", "b2", "b3"}, [][]float64{
		{5.1, 5.2, 5.3, 5.3, 5.2, 5.1},
		{2.1, 2.4, 2.2, 8.3, 8.1, 8.6},
		{4.5, 6.5, 5.5, 5.4, 4.4, 6.6},
	})
	if err != nil {
		log.Fatal(err)
	}
	result, err := regulators.Analyze(ctx, reader, "", regulators.Options{
		Samples: samples, Condition: "condition", Contrast: [2]string{"control", "treated"}, Z: 1, StopAfter: "targets",
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, table := range result.Tables {
		fmt.Println(table.Name)
	}
	// Output:
	// summary
	// genes
	// targets
}

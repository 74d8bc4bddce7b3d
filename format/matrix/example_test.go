package matrix_test

import (
	"context"
	"fmt"
	"log"

	"github.com/corank/corank/format/matrix"
)

func ExampleOpenFiles() {
	ctx := context.Background()
	from, err := matrix.OpenFiles(ctx, []string{"testdata/counts.csv"}, matrix.Options{Duplicates: "sum"})
	if err != nil {
		log.Fatal(err)
	}
	defer from.Close()
	fmt.Println(from.Samples)
	err = from.Scan(ctx, make([]float64, 64*from.Stride()), func(geneID string, row []float64) error {
		_, err := fmt.Println(geneID, row)
		return err
	})
	if err != nil {
		log.Panic(err)
	}
	// Output:
	// [leaf root]
	// PHO1 [15 240]
	// RBCS [900 3]
}

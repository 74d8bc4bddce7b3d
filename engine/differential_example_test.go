package engine_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
)

func ExampleBuildDifferential() {
	directory, err := os.MkdirTemp("", "example")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(directory)
	var readers []*matrix.Reader
	for _, rows := range [][][]float64{
		{{1.1, 2.3, 3.2, 4.4, 5.1}, {1.3, 2.1, 3.5, 4.2, 5.4}},
		{{1.2, 2.1, 3.4, 4.1, 5.3}, {5.2, 4.3, 3.1, 2.2, 1.1}},
	} {
		reader, err := matrix.FromRows([]string{"g1", "g2"}, []string{"s1", "s2", "s3", "s4", "s5"}, rows)
		if err != nil {
			panic(err)
		}
		readers = append(readers, reader)
	}
	genes, err := engine.BuildDifferential(
		context.Background(),
		readers,
		filepath.Join(directory, "changed.net"),
		engine.DifferentialOptions{},
	)
	if err != nil {
		panic(err)
	}
	for batch, err := range genes {
		if err != nil {
			panic(err)
		}
		fmt.Printf("%s %.2f\n", batch[1].Name, batch[1].Values)
	}
	// Output: rewiring [1.99 1.99]
}

package cluster_test

import (
	"context"
	"fmt"
	"log"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/query/cluster"
)

func ExampleFind() {
	reader, err := matrix.FromRows([]string{"a", "b", "c", "d"}, []string{"s1", "s2", "s3", "s4"}, [][]float64{
		{-1.5, -0.5, 0.5, 1.5},
		{-1.0, -0.8, 0.7, 1.1},
		{1.4, 0.6, -0.6, -1.4},
		{1.1, 0.9, -0.9, -1.2},
	})
	if err != nil {
		log.Fatal(err)
	}
	options := cluster.Options{Method: "hclust", Parameters: map[string]any{"Clusters": 2}}
	result, err := cluster.Find(context.Background(), cluster.Input{Matrix: reader}, options)
	if err != nil {
		log.Fatal(err)
	}
	defer result.Close()
	fmt.Println(result.Genes, result.Labels)
	// Output: [a b c d] [1 1 2 2]
}

func ExampleMethods() {
	for _, method := range cluster.Methods() {
		if method.Name == "mcl" {
			fmt.Println(method.RequiresMatrix, method.Parameters["Inflation"])
		}
	}
	// Output: false 2
}

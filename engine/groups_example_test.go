package engine_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
)

func ExampleBuildGroups() {
	directory, err := os.MkdirTemp("", "networks")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(directory)
	cells := []string{"c1", "c2", "c3", "c4", "c5"}
	reader, _ := matrix.FromRows([]string{"x", "y"}, cells, [][]float64{{0.1, 0.5, 0.9, 0.2, 0.7}, {0.3, 0.4, 0.8, 0.1, 0.2}})
	sheet := annotation.NewSampleSheet("cells", cells, []string{"type"}, func(int) []string { return []string{"B", "B", "B", "B", "NK"} })
	groups, err := engine.BuildGroups(
		context.Background(),
		reader,
		directory,
		engine.GroupOptions{By: "type", Samples: sheet, MinSamples: 4},
	)
	fmt.Println(groups[0].FileName, groups[0].Manifest.Counts.Edges, groups[1].Label, groups[1].Manifest, err)
	// Output: B.net 1 NK <nil> <nil>
}

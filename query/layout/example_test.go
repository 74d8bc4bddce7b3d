package layout_test

import (
	"context"
	"fmt"
	"log"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/query/layout"
)

func ExamplePlace() {
	edges := []network.Edge{{A: 0, B: 1}, {A: 1, B: 2}}
	points, err := layout.Place(context.Background(), 3, edges, layout.Options{Seed: 1})
	if err != nil {
		log.Fatal(err)
	}
	// The middle node of a path lies between its ends.
	fmt.Println((points[0].X < points[1].X) == (points[1].X < points[2].X))
	// Output: true
}

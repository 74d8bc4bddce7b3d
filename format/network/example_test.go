package network_test

import (
	"fmt"

	"github.com/corank/corank/format/network"
)

func ExampleEdge_From() {
	edge := network.Edge{A: 2, B: 7, RankAB: 1, RankBA: 4, Value: 0.9, Score: 4}
	neighbor, rank, reverseRank := edge.From(7)
	fmt.Println(neighbor, rank, reverseRank)
	// Output: 2 4 1
}

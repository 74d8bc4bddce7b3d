package function_test

import (
	"context"
	"fmt"
	"log"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/function"
)

func ExampleRankCandidates() {
	ctx := context.Background()
	view, err := query.Open(ctx, "leaf.net", network.Cut{}, 0)
	if err != nil {
		log.Fatal(err)
	}
	defer view.Close()
	guides := query.Guides{Name: "flavonoids", List: []query.Guide{{ID: "AT5G13930"}, {ID: "AT3G51240"}, {ID: "AT3G55120"}}}
	result, err := function.RankCandidates(ctx, []*query.View{view}, guides, function.CandidateOptions{Seed: 1})
	if err != nil {
		log.Panic(err)
	}
	for _, gene := range result.ShortLists[0] {
		fmt.Println(result.GeneIDs[gene])
	}
}

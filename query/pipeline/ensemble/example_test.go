package ensemble_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/pipeline/ensemble"
)

func ExampleVote() {
	ctx := context.Background()
	directory, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(directory)

	var views []*query.View
	for _, measure := range []engine.Measure{engine.Pearson, engine.Spearman} {
		path := filepath.Join(directory, string(measure)+".net")
		if _, err := engine.Build(ctx, "../../../engine/testdata/example.tsv", path, engine.Options{Measure: measure}); err != nil {
			log.Panic(err)
		}
		view, err := query.Open(ctx, path, network.Cut{MaxRank: 2}, 0)
		if err != nil {
			log.Panic(err)
		}
		defer view.Close()
		views = append(views, view)
	}
	options := ensemble.VoteOptions{MinSupport: 2}
	options.Output.Path = filepath.Join(directory, "consensus.net")
	manifest, err := ensemble.Vote(ctx, views, options)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("scored by", manifest.Scoring.Name, "with the extra columns", manifest.Extra)
	// Output: scored by votes with the extra columns [support]
}

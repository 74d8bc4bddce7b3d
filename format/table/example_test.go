package table_test

import (
	"context"
	"log"
	"os"

	"github.com/corank/corank/format/table"
)

func ExampleWrite() {
	format, err := table.ParseFormat("scores.csv")
	if err != nil {
		log.Fatal(err)
	}
	scores := table.Of(
		table.Column{Name: "gene", Values: table.Texts{"CHS", "PAL1"}},
		table.Column{Name: "score", Values: table.Numbers[float64]{0.75, 2}},
	)
	if err := table.Write(context.Background(), os.Stdout, format, 1, scores); err != nil {
		log.Fatal(err)
	}
	// Output:
	// gene,score
	// CHS,0.75
	// PAL1,2
}

package geneset_test

import (
	"context"
	"fmt"
	"log"

	"github.com/corank/corank/query/geneset"
)

func ExampleLoad() {
	geneIDs := []string{"CHI", "CHS", "PAL1", "RBCS"}
	sets, report, err := geneset.Load(context.Background(), geneset.Source{Annotation: "testdata/pathways.gmt"},
		geneIDs, "the study")
	if err != nil {
		log.Fatal(err)
	}
	for _, term := range sets.Terms {
		fmt.Println(term.ID, term.Members)
	}
	fmt.Println(report.AnnotatedGeneCount, "of", report.GeneCount, "genes have a term")
	// Output:
	// flavonoids [0 1]
	// lignin [2]
	// 3 of 4 genes have a term
}

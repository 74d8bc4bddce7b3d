package annotation_test

import (
	"context"
	"fmt"
	"log"

	"github.com/corank/corank/format/annotation"
)

func ExampleRead() {
	file, err := annotation.Read(context.Background(), "testdata/terms.tsv", annotation.Options{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, row := range file.Rows {
		fmt.Println(file.Subjects[row.Subject][0], file.Terms[row.Term].ID)
	}
	// Output:
	// AT2G37040 GO:0009698
	// AT5G13930 GO:0009698
	// AT5G13930 GO:0009813
}

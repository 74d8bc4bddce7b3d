package matrix_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/table"
)

func ExampleReader_Table() {
	from, err := matrix.FromRows([]string{"PHO1", "RBCS"}, []string{"leaf", "root"}, [][]float64{{15, 240}, {900, 3}})
	if err != nil {
		log.Fatal(err)
	}
	defer from.Close()
	records, err := table.NewRecordReader(from.Table(context.Background()))
	if err != nil {
		log.Panic(err)
	}
	defer records.Release()
	for records.Next() {
		for i, column := range records.Record().Columns() {
			fmt.Println(records.Schema().Field(i).Name, column)
		}
	}
	if err := records.Err(); err != nil {
		log.Panic(err)
	}
	// Output:
	// gene ["PHO1" "RBCS"]
	// leaf [15 900]
	// root [240 3]
}

func ExampleFromRecords() {
	ctx := context.Background()
	records, err := table.NewRecordReader(table.Of(
		table.Column{Name: "gene", Values: table.Texts{"PHO1", "RBCS", "PHO1"}},
		table.Column{Name: "leaf", Values: table.Numbers[int32]{10, 900, 5}},
		table.Column{Name: "root", Values: table.Numbers[int32]{200, 3, 40}},
	))
	if err != nil {
		log.Fatal(err)
	}
	defer records.Release()
	options := matrix.Options{Duplicates: "sum"}
	from, err := matrix.FromRecords(ctx, records, options)
	if err != nil {
		log.Panic(err)
	}
	defer from.Close()
	// The encoding table.Arrow would write a stored matrix.
	if err := matrix.Write(ctx, os.Stdout, table.Format{Encoding: table.CSV}, from, options.Limits); err != nil {
		log.Panic(err)
	}
	// Output:
	// gene,leaf,root
	// PHO1,15,240
	// RBCS,900,3
}

package table_test

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/testutil"
)

func TestReadRecords(t *testing.T) {
	for text, expectedError := range map[string]string{
		"name\tp\na\t0.5\nb\t\n":       "",
		"name;p\na;0,5\nb;NA\n":        "",
		"":                             "is empty",
		"name\tq\na\t0.5\n":            "needs one column p",
		"name\tp\tp\na\t0.5\t1\n":      "needs one column p",
		"name\tp\na\t0.5\nb\tlow\n":    `line 3: "low" in the column p`,
		"name\tp\na\t0.5\nb\t0.1\t7\n": "has 3 fields",
	} {
		path := testutil.WriteFile(t, "table", text)
		records, err := tabulate.ReadRecords(t.Context(), path, tabulate.ReadOptions{}, []string{"name"}, []string{"p"})
		switch {
		case expectedError != "":
			if err == nil || !strings.Contains(err.Error(), expectedError) {
				t.Errorf("%q: the error is %v, expected %s", text, err, expectedError)
			}
		case err != nil || len(records) != 2 || records[0]["name"] != "a" || records[0].Number("p") != 0.5 || !math.IsNaN(records[1].Number("p")):
			t.Errorf("%q gave %v, %v", text, records, err)
		}
	}
}

func TestReadRecordsRoundTripsEveryFormat(t *testing.T) {
	batches := table.Of(
		table.Column{Name: "gene", Values: table.Texts{"007", "a\tb \"c\"", "-Fe"}},
		table.Column{Name: "rank", Values: table.Numbers[int32]{table.MissingInt, 3, 4}},
		table.Column{Name: "value", Values: table.Numbers[float64]{0.1234567890123, -2, 0}},
	)
	expected := fmt.Sprint(testutil.Must(table.RecordsOf(batches)))
	for _, suffix := range []string{"tsv", "csv.gz", "tsv.zst", "xlsx", "parquet", "arrow", "arrows"} {
		var out bytes.Buffer
		testutil.Must(0, table.Write(t.Context(), &out, testutil.Must(table.ParseFormat(suffix)), 1, batches))
		records, err := tabulate.ReadRecords(t.Context(), testutil.WriteFile(t, "table", out.String()), tabulate.ReadOptions{}, nil, nil)
		if actual := fmt.Sprint(records); err != nil || actual != expected {
			t.Errorf("%s gave %q, %v; expected %q", suffix, actual, err, expected)
		}
	}
}

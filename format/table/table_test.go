package table_test

import (
	"bytes"
	"math"
	"testing"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/testutil"
	"github.com/xuri/excelize/v2"
)

func encodeTable(t *testing.T, encoding table.Encoding) []byte {
	var out bytes.Buffer
	err := table.Write(t.Context(), &out, table.Format{Encoding: encoding}, 2, table.Of(
		table.Column{Name: "gene", Values: table.Texts{"=1+1", `a,"b"`, "007"}},
		table.Column{Name: "n", Values: table.Numbers[int32]{-3, table.MissingInt, 0}},
		table.Column{Name: "r", Values: table.Numbers[float32]{0.1, 2e6, float32(math.NaN())}},
	))
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestWriteEscapesText(t *testing.T) {
	for encoding, expected := range map[table.Encoding]string{
		table.TSV:     "gene\tn\tr\n=1+1\t-3\t0.1\na,\"b\"\t\t2000000\n007\t0\t\n",
		table.CSV:     "gene,n,r\n'=1+1,-3,0.1\n\"a,\"\"b\"\"\",,2000000\n007,0,\n",
		table.Aligned: "gene   n   r\n=1+1   -3  0.1\na,\"b\"      2000000\n007    0   \n",
		table.JSON: `[
{"gene":"=1+1","n":-3,"r":0.1},
{"gene":"a,\"b\"","n":null,"r":2000000},
{"gene":"007","n":0,"r":null}
]
`,
	} {
		if actual := string(encodeTable(t, encoding)); actual != expected {
			t.Errorf("%s:\n%s\nwant\n%s", encoding, actual, expected)
		}
	}
	var escaped bytes.Buffer
	testutil.Must(0, table.Write(t.Context(), &escaped, table.Format{Encoding: table.CSV}, 1,
		table.Of(table.Column{Name: "-Fe", Values: table.Texts{"'+Fe", "'a"}})))
	if expected := "'-Fe\n''+Fe\n'a\n"; escaped.String() != expected {
		t.Errorf("CSV is %q, expected %q", &escaped, expected)
	}
	book, err := excelize.OpenReader(bytes.NewReader(encodeTable(t, table.Excel)))
	if err != nil {
		t.Fatal(err)
	}
	for cell, expected := range map[string]string{"A2": "=1+1", "A4": "007", "B2": "-3", "B3": "", "C2": "0.1"} {
		actual, _ := book.GetCellValue("Sheet1", cell)
		if formula, _ := book.GetCellFormula("Sheet1", cell); actual != expected || formula != "" {
			t.Errorf("cell %s is %q with the formula %q, expected %q", cell, actual, formula, expected)
		}
	}
}

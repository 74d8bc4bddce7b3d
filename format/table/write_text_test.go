package table_test

import (
	"bytes"
	"strconv"
	"testing"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/testutil"
)

func TestWriteCodedMatchesTexts(t *testing.T) {
	coded := table.Coded{
		Texts: []string{"", "=a,b", "fifteen letters", "sixteen letters!", "a\ttab in 14 ok", "far more than any slot can hold"},
	}
	var plain table.Texts
	for row := range int32(600) {
		coded.Codes = append(coded.Codes, row%6)
		plain = append(plain, coded.Texts[row%6])
	}
	for _, encoding := range []table.Encoding{table.TSV, table.CSV, table.JSON} {
		var outputs [2]bytes.Buffer
		for i, values := range []table.Values{coded, plain} {
			if err := table.Write(
				t.Context(),
				&outputs[i],
				table.Format{Encoding: encoding},
				1,
				table.Of(table.Column{Name: "gene", Values: values}),
			); err != nil {
				t.Fatal(err)
			}
		}
		if outputs[0].String() != outputs[1].String() {
			t.Errorf("%s differs", encoding)
		}
	}
}

func TestAppendCellFormatsIntegers(t *testing.T) {
	for n := -20; n < 10020; n++ {
		for _, values := range []table.Values{table.Numbers[int32]{int32(n)}, table.Numbers[float32]{float32(n)}} {
			if actual := string(table.AppendField([]byte("x"), values, 0)); actual != "x"+strconv.Itoa(n) {
				t.Fatalf("%d is formatted as %q", n, actual)
			}
		}
	}
}

func TestWritePropertiesPrecisionAndTypes(t *testing.T) {
	properties := tabulate.OfProperties([]tabulate.Property{
		{Name: "r", Value: 0.123456789}, {Name: "n", Value: 1234567}, {Name: "x", Value: 23456.7}, {Name: "id", Value: "007"},
	})
	for encoding, expected := range map[table.Encoding]string{
		table.Aligned: "property  value\nr         0.1235\nn         1234567\nx         23457\nid        007\n",
		table.TSV:     "property\tvalue\nr\t0.123456789\nn\t1234567\nx\t23456.7\nid\t007\n",
		table.JSON: `[
{"property":"r","value":0.123456789},
{"property":"n","value":1234567},
{"property":"x","value":23456.7},
{"property":"id","value":"007"}
]
`,
	} {
		var actual bytes.Buffer
		testutil.Must(0, table.Write(t.Context(), &actual, table.Format{Encoding: encoding}, 1, properties))
		if actual.String() != expected {
			t.Errorf("%s:\n%s\nexpected\n%s", encoding, &actual, expected)
		}
	}
}

package graphfile_test

import (
	"bytes"
	"encoding/xml"
	"math"
	"slices"
	"testing"

	"github.com/corank/corank/format/graphfile"
	"github.com/corank/corank/format/table"
)

func TestWriteGraphMLPreservesText(t *testing.T) {
	ids := table.Texts{"plain id", `"quoted"`, "a\tb\n", "<&'>", "é"}
	nodes := table.Batch{{Name: "gene", Values: ids}}
	edges := table.Of(
		table.Column{Name: "gene_a", Values: table.Coded{Codes: []int32{1, 3}, Texts: ids}},
		table.Column{Name: "gene_b", Values: table.Coded{Codes: []int32{2, 4}, Texts: ids}},
		table.Column{Name: "value", Values: table.Numbers[float64]{-0.5, math.NaN()}},
		table.Column{Name: "note", Values: table.Texts{"", "x<y"}},
	)
	var out bytes.Buffer
	if err := graphfile.WriteGraphML(&out, nodes, edges); err != nil {
		t.Fatal(err)
	}
	var document struct {
		Edges []struct {
			Source string   `xml:"source,attr"`
			Target string   `xml:"target,attr"`
			Data   []string `xml:"data"`
		} `xml:"graph>edge"`
	}
	if err := xml.Unmarshal(out.Bytes(), &document); err != nil {
		t.Fatal(err)
	}
	var actual []string
	for _, edge := range document.Edges {
		actual = append(append(actual, edge.Source, edge.Target), edge.Data...)
	}
	if expected := []string{ids[1], ids[2], "-0.5", ids[3], ids[4], "x<y"}; !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

package graphfile_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"strings"
	"testing"

	"github.com/corank/corank/format/graphfile"
	"github.com/corank/corank/internal/testutil"
)

func ExampleReadEdges() {
	_, err := graphfile.ReadEdges(context.Background(), "testdata/pathway.sif", graphfile.Columns{}, func(edge *graphfile.Edge) error {
		_, err := fmt.Printf("%s %s\n", edge.Source, edge.Target)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// CHS CHI
	// CHS F3H
}

// readEdges returns the edges of content as "source target score value;", and its declared nodes as "node;".
func readEdges(t *testing.T, fileName, content string) (text string, file *graphfile.EdgeFile, err error) {
	path := testutil.WriteFile(t, fileName, content)
	file, err = graphfile.ReadEdges(t.Context(), path, graphfile.Columns{}, func(edge *graphfile.Edge) error {
		if len(edge.Source) == 0 || math.IsNaN(float64(edge.Score)) || math.IsInf(float64(edge.Score), 0) {
			t.Errorf("invalid edge %+v", edge)
		}
		if edge.Target == nil {
			text += fmt.Sprintf("%s;", edge.Source)
		} else {
			text += fmt.Sprintf("%s %s %v %v;", edge.Source, edge.Target, edge.Score, edge.Value)
		}
		return nil
	})
	return text, file, err
}

// edgeCases maps a file to its edges, or to a part of its error.
var edgeCases = map[string]string{
	"a b\nb c\n":                      "a b 1 1;b c 1 1;",
	"ID1 ID2\nb c\n":                  "ID1 ID2 1 1;b c 1 1;",
	"Source,Target\na,b\n":            "a b 1 1;",
	"gene1symbol,gene2symbol\na,b\n":  "a b 1 1;",
	"gen1,gen2\ng01,g02\ng01,g03\n":   "g01 g02 1 1;g01 g03 1 1;",
	"x;y;r\na;b;0,5\n":                "a b 0.5 0.5;",
	"weight,source,target\n3,11,12\n": "11 12 3 3;",
	"poids,de,à\n0.5,a,b\n":           "a b 0.5 0.5;",
	"x y r\n1 a b 0.5\n2 a c 0.25\n":  "a b 0.5 0.5;a c 0.25 0.25;",

	"fromNode\ttoNode\tweight\tdirection\na\tb\t0.5\tundirected\n": "a b 0.5 0.5;",
	"\"\",\"x\",\"y\",\"r\"\n\"1\",\"a\",\"b\",0.5\n":              "a b 0.5 0.5;",
	"gene_a,gene_b,value,score\na,b,0.5,2\n":                       "a b 2 0.5;",
	"von,Name,nach,Name2,r\na,A,b,B,0.5\nb,B,c,C,1\n":              "a b 0.5 0.5;b c 1 1;",
	"a,b,binds\na,c,binds\n":                                       "a b 1 1;a c 1 1;",

	"a,b,weight\na,b,0.5\nb,c,2\na,b,weight\nc,d,3\n": "a b 0.5 0.5;b c 2 2;c d 3 3;",

	"level_0,level_1,0\na,b,0.5\n":                  "a b 0.5 0.5;",
	"0,1,2\na,b,0.5\n":                              "a b 0.5 0.5;",
	"V1,V2\na,b\n":                                  "a b 1 1;",
	"V1,V2\nV3,V4\n":                                "V1 V2 1 1;V3 V4 1 1;",
	"Nr,von,nach\n1,a,b\n2,b,c\n":                   "a b 1 1;b c 1 1;",
	"a,b,c\n0,1,0\n1,0,2\n0,2,0\n":                  "a;b;c;a b 1 1;b a 1 1;b c 2 2;c b 2 2;",
	"SUID,interaction,shared name\n7,pp,a (pp) b\n": "export the network as SIF",

	"a pp b\na pd c\nb pp c\n": "a b 1 1;a c 1 1;b c 1 1;",
	"1 pp 2\n2 pp 3\n":         "1 2 1 1;2 3 1 1;",

	",a,b,c\nb,0.5,1,0\na,1,0.5,NA\nc,0,,1\n": "a;b;c;b a 0.5 0.5;a b 0.5 0.5;",
	"a b\na 0 2\nb 2 0\n":                     "a;b;a b 2 2;b a 2 2;",

	",X1,b,c\n1,0,1,0\nb,1,0,1\nc,0,1,0\n": `the row "1" has no column; the columns have IDs such as "X1"`,

	"a,b,1e39\na,c,1\n":   "line 1: column 3 is 1e39, which does not fit",
	"a,b,1\na,c,1e-400\n": "line 2: column 3 is 1e-400, which does not fit",
	"a,b,NA\na,c,1\n":     `line 1: column 3 is "NA"`,
	"a,b,1,2\n":           `with Score, among ["3" "4"]`,
	"a,0.5,0.25\n":        "does not have two columns of gene IDs",
}

func TestReadEdges(t *testing.T) {
	for content, expected := range edgeCases {
		actual, _, err := readEdges(t, "edges", content)
		if err == nil && actual != expected || err != nil && !strings.Contains(err.Error(), expected) {
			t.Errorf("%q gives %q, %v; expected %q", content, actual, err, expected)
		}
	}
}

func TestReadEdgesSIF(t *testing.T) {
	for content, expected := range map[string]string{
		"a pp b c\nd\n":           "a b 1 1;a c 1 1;d;",
		"a 1\tbinds to\tb 2\nd\n": "a 1 b 2 1 1;d;",
	} {
		if actual, _, err := readEdges(t, "edges.sif", content); err != nil || actual != expected {
			t.Errorf("%q gives %q, %v; expected %q", content, actual, err, expected)
		}
	}
}

func TestReadEdgesScoreDirection(t *testing.T) {
	for content, expected := range map[string]bool{
		"x,y,E-value\na,b,0.5\n":            true,
		"a,b,1e-30\na,c,1e-9\nb,c,0.01\n":   true,
		"a,b,1e-30\na,c,0.2\nb,c,0.01\n":    false,
		"x,y,weight\na,b,1e-30\na,c,1e-9\n": false,
	} {
		if _, file, err := readEdges(t, "edges", content); err != nil || file.SuggestsLowerIsBetter != expected {
			t.Errorf("%q gives %+v, %v; expected SuggestsLowerIsBetter %v", content, file, err, expected)
		}
	}
}

// FuzzReadEdges checks that no input panics or yields an invalid edge.
func FuzzReadEdges(f *testing.F) {
	for content := range edgeCases {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		_, _, _ = readEdges(t, "edges", content)
		_, _, _ = readEdges(t, "edges.sif", content)
	})
}

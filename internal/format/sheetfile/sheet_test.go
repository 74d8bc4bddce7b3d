package sheetfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/corank/corank/internal/format/sheetfile"
	"github.com/corank/corank/internal/testutil"
)

// checkSheets reads each key of cases, and expects the result of lookUp or the error to contain its value.
func checkSheets(t *testing.T, cases map[string]string, lookUp func(*sheetfile.Sheet) (any, error)) {
	t.Helper()
	for content, expected := range cases {
		var actual any
		sheet, err := sheetfile.ReadSheet(t.Context(), testutil.WriteFile(t, "sheet.txt", content))
		if err == nil {
			actual, err = lookUp(sheet)
		}
		if !strings.Contains(fmt.Sprint(actual, err), expected) {
			t.Errorf("%q gives %v, %v; expected %s", content, actual, err, expected)
		}
	}
}

func TestSheetColumn(t *testing.T) {
	checkSheets(t, map[string]string{
		"sample\tstudy\nb\ty\nother\tz\n007\tx\n":         "[x y]",
		"study,run\r\nx,007\r\ny,b\r\ny,b\r\n":            "[x y]",
		"\"study\" \"n\"\n\"007\" \"x\" 1\n\"b\" \"y\" 2": "[x y]",
		"sample\tstudy\n007\tNA\nb\ty\n":                  "[ y]",
		"sample\tstudy\n007\tx\n":                         `has no row for sample "b"`,
		"sample\tstudy\n7\tx\nB\ty\n":                     `no column holds the matrix's sample names, such as "007"; its first column has "7"`,
		"sample\tStudy\n007\tx\nb\ty\n":                   "[x y]",
		"sample\tlab\n007\tx\nb\ty\n":                     `its columns are "sample", "lab"`,
		"sample\tstudy\tstudy\n007\tx\ty\nb\ty\ty\n":      "two columns named",
		"sample\tstudy\n007\tx\nb\ty\n007\tz\n":           `line 4: "007" has "z", but "x" on line 2`,
		"sample,study\n007,x\nb,y,z\nc,y\n":               "line 3: has 3 fields",
		"twin,Sample,study\nb,007,x\n007,b,y\n":           "[x y]",
		"twin,run,study\nb,007,x\n007,b,y\n":              "columns 1 and 2 both hold sample names",
		"sample\t007\tb\nstudy\tx\ty\n":                   "transpose it",
		"sample\tstudy\n":                                 "has no rows",
	}, func(s *sheetfile.Sheet) (any, error) { return s.GetValues("study", []string{"007", "b"}) })
}

func TestSheetLengths(t *testing.T) {
	checkSheets(t, map[string]string{
		"gene\tbases\nb\t20\na\t10\n":                     "[10 20 NaN]",
		"a\t10\nb\t20\nc\t30\n":                           "[10 20 30]",
		"Geneid;Start;Length\na;5;10,5\nb;6;20\nc;7;NA\n": "[10.5 20 NaN]",
		"gene\tstart\tend\na\t1\t9\n":                     `has no column "length"`,
		"gene\tlength\na\t10\nb\t2 kb\n":                  `line 3, column 2: "2 kb" is not a length`,
	}, func(s *sheetfile.Sheet) (any, error) { return s.GetLengths([]string{"a", "b", "c"}) })
}

func TestSheetColumnMatchesRNames(t *testing.T) {
	checkSheets(t, map[string]string{
		"sample,study\n1-a,x\nb 2,y\n":        "[x y]",
		"sample,study\n1-a,x\n1 a,z\nb.2,y\n": `has no row for sample "X1.a"`,
	}, func(s *sheetfile.Sheet) (any, error) { return s.GetValues("study", []string{"X1.a", "b.2"}) })
}

func TestSheetGenesOf(t *testing.T) {
	checkSheets(t, map[string]string{
		"p1\tB /// A\np2\t---\np1\tA\n":       "[[A B] []]",
		"gene,note,probe\nA,x,p1\nB,y,p2\n":   "[[A] [B]]",
		"probe,symbol,note\np1,A,x\np2,B,y\n": `name the column of gene IDs "gene"`,
	}, func(s *sheetfile.Sheet) (any, error) { return s.GetProbeGenes([]string{"p1", "p2"}) })
}

package annotation

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/internal/format/sheetfile"
	"github.com/corank/corank/internal/testutil"
)

func formatGAFLine(qualifier, term, evidence string) string {
	return "DB\tlocus:1\tSYM\t" + qualifier + "\t" + term + "\tref\t" + evidence +
		"\t\tP\t\"a name\tx|g1\tprotein\ttaxon:1\t20200101\tDB\t\t\n"
}

// isTestGene accepts the IDs g0 to g9.
var isTestGene = regexp.MustCompile(`^g\d$`).MatchString

// formatRows returns each row as gene=term/evidence, with != for a negated one.
func formatRows(file *File) []string {
	var rows []string
	for _, row := range file.Rows {
		relation := "="
		if row.Negated {
			relation = "!="
		}
		text := file.Subjects[row.Subject][file.SelectedColumns[0]] + relation + file.Terms[row.Term].ID
		rows = append(rows, strings.TrimSuffix(text+"/"+file.EvidenceCodes[row.Evidence], "/"))
	}
	return rows
}

var readCases = []struct {
	fileName, content string
	options           Options
	expected          string
}{
	{"a.txt", "!gaf-version: 2.2\n" + formatGAFLine("NOT|enables", "GO:1", "IDA") + "!" + formatGAFLine("", "GO:3", "IDA") +
		formatGAFLine("enables", "GO:2", "IEA"), Options{}, "locus:1!=GO:1/IDA locus:1=GO:2/IEA"},
	{"a.gaf", formatGAFLine("", "GO:1", "IDA"), Options{IDColumns: []string{"Symbol"}}, "SYM=GO:1/IDA"},
	{"a.gpad", "DB\tg1\tNOT|enables\tGO:1\tr\tECO:0000314\nDB\tg2\tenables\tGO:1\tr\tECO:0007669\n", Options{},
		"g1!=GO:1/IDA g2=GO:1/IEA"},
	{"a.gpad", "DB:g1\tNOT\tRO:1\tGO:1\tr\tECO:0000307\nDB:g2\t\tRO:1\tGO:1\tr\tECO:9\t\t\t\t\t\tgo_evidence=IEA\n", Options{},
		"g1|DB:g1!=GO:1/ND g2|DB:g2=GO:1/IEA"},
	{"a.GMT", "one\thttp://x\tg1\t\tg2\t\ntwo\tabout\tg1\nnone\tna\n", Options{}, "g1=one g2=one g1=two"},
	{"a.txt", "one\tabout\tg1\tg2\n", Options{Format: "gmt"}, "g1=one g2=one"},
	{"a.txt", "BINCODE\tNAME\tIDENTIFIER\n'1'\t'a'\t''\n'1.10'\t'a.b'\t'g1'\n", Options{}, "g1=1.10"},
	{"a.map", "007\tGO:1, GO:2\n008\t\n009\tGO:1;GO:3\n", Options{}, "007=GO:1 007=GO:2 009=GO:1 009=GO:3"},
	{"a.map", "g0\t\ng1\tGO:1\n", Options{}, "g1=GO:1"},
	{"a.wego", "g1\tGO:1\ng2\tGO:1\tGO:2\n", Options{}, "g1=GO:1 g2=GO:1 g2=GO:2"},
	{"a.csv", "\"genes\",\"go\"\n\"g1\",\"GO:1\"\ng2,NA\n\"genes\",\"go\"\ng3,GO:1\n", Options{}, "g1=GO:1 g3=GO:1"},
	{"a.tsv", "g1\tsugar,\u00a0starch\n", Options{}, "g1=sugar, starch"},
	{"a.tsv", "g1\tGO:1\tP\tIEA\n", Options{}, "g1=GO:1/IEA"},
	{"a.tsv", "GO:1\tg1\n", Options{}, "g1=GO:1"},
	{"a.tsv", "trait\tgene\ncold\tg1\n", Options{}, "g1=cold"},
	{"a.tsv", "cold\tg1\n", Options{}, "g1=cold"},
	{"a.tsv", "cold\tx1\n", Options{IDColumns: []string{"2"}}, "x1=cold"},
	{"a.tsv", "cold\tg1/g2\nheat\tg2\n", Options{}, "g1=cold g2=cold g2=heat"},
	{"a.tsv", "cold\tg1, g2, x3\nheat\tg2\n", Options{}, "g1=cold g2=cold g2=heat"},
	{"a.tsv", "Gene stable ID\tGO term name\tGO term accession\tGO term evidence code\ng1\t\t\t\ng2\tx\tGO:1\tIEA\n", Options{},
		"g2=GO:1/IEA"},
	{"a.tsv", "gene\tpathway\tpart\ng1\tp\tq\n", Options{TermColumn: "part"}, "g1=q"},
	{"a.tsv", "gene\tterm\n1\tg1\tcold\n2\tg2\theat\n", Options{}, "g1=cold g2=heat"},
	{"a.csv", ",gene,term\n0,g1,cold\n", Options{}, "g1=cold"},
	{"a.tsv", "Gen\tBezug\tBegriff\tBeleg\tMit\ng1\tNOT part_of\tGO:1\tIDA\t-\ng2\tenables\tGO:1\tIC\tGO:7\n", Options{},
		"g1!=GO:1/IDA g2=GO:1/IC"},
	{"a.tsv", "Gen\tProzess\tOrt\tNotiz\ng1\ta [GO:1]\tb [GO:2]\tx\ng2\t\tb [GO:2]\ty\ng3\t\tno GO terms\tsee GO:9\n", Options{},
		"g1=GO:2 g1=GO:1 g2=GO:2"},
	{"a.tsv", "nodeName\taltName\tnodeAttr\ng1\tNA\tbrown\ng2\tNA\tbrown\n", Options{}, "g1=brown g2=brown"},
	{"a.tsv", "voie\tpoids\tgène\tsymbole\ncire\t0.5\tg1\tA\ncire\t0.5\tg2\tB\n", Options{}, "g1=cire g2=cire"},
	{"a.tsv", "Orthogroup\tfly\tworm\nOG0000000\ta1, a2\tb1\nOG0000001\t\tb2\n", Options{},
		"a1=OG0000000 a2=OG0000000 b1=OG0000000 b2=OG0000001"},
}

func TestRead(t *testing.T) {
	for _, test := range readCases {
		file, err := Read(t.Context(), testutil.WriteFile(t, test.fileName, test.content), test.options, isTestGene)
		if err != nil {
			t.Errorf("%q: %v", test.content, err)
		} else if actual := strings.Join(formatRows(file), " "); actual != test.expected {
			t.Errorf("%q gives %s, expected %s", test.content, actual, test.expected)
		}
	}
}

func TestReadRejectsInvalidInput(t *testing.T) {
	for _, test := range []struct {
		fileName, content string
		options           Options
		expected          string
	}{
		{"a.gaf", formatGAFLine("", "GO:1", "IDA"), Options{IDColumns: []string{"4"}}, `"4" is not among the columns 2 (id), 3 (symbol)`},
		{"a.gaf", formatGAFLine("", "GO:1", "IDA") + "DB\tlocus:2\tS\t\tGO:1", Options{}, "line 2: a GAF line has 15 to 17"},
		{"a.gmt", "one\t\tg1\none\t\tg2\n", Options{}, `line 2: the set "one" has a line already`},
		{"a.txt", "one\tabout\tg1\tg2\n", Options{}, "Format=gmt"},
		{"a.txt", "BINCODE\tNAME\tIDENTIFIER\n01-Feb\ta\tg1\n", Options{}, `line 2: column 1 is "01-Feb"`},
		{"a.tsv", "gene\ts1\ts2\ng1\t3\t4\n", Options{}, "give TermColumn one of 2 (s1), 3 (s2)"},
		{"a.tsv", "gene\tevidence\ng1\tIDA\n", Options{}, "cannot tell which of the 2 columns"},
		{"a.tsv", "g1\ta\ng2\ta\ng3\ta\tb\n", Options{}, "cannot tell which of the 3 columns"},
		{"a.csv", "gene,term\ng1,a\ng2,a\ng3,a, b\n", Options{}, "line 4: has 3 fields"},
		{"a.tsv", "g1\ng2\ng3\n", Options{}, "has one column"},
		{"a.tsv", "", Options{}, "gives no gene a term"},
		{"a.obo", "format-version: 1.2\n\n[Term]\nid: GO:1\n", Options{}, "give it as Ontology"},
	} {
		_, err := Read(t.Context(), testutil.WriteFile(t, test.fileName, test.content), test.options, isTestGene)
		if err == nil || !strings.Contains(err.Error(), test.expected) || !strings.Contains(err.Error(), test.fileName) {
			t.Errorf("%q: error %v, expected %s", test.content, err, test.expected)
		}
	}
}

func TestReadIndependentOfRowOrder(t *testing.T) {
	lines := []string{"g1\tfirst\tGO:1\n", "g2\tsecond\tGO:1\n", "g3\t\t\n", "g4\tother\tGO:2\n", "g5\n"}
	for filler := range 1500 {
		lines = append(lines, fmt.Sprintf("x%d\t\t\n", filler))
	}
	random := rand.New(rand.NewPCG(1, 1))
	for _, header := range slices.Repeat([]string{"", "gene\tterm name\taccession\n"}, 5) {
		random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
		path := testutil.WriteFile(t, "a.tsv", header+strings.Join(lines, ""))
		file := testutil.Must(Read(t.Context(), path, Options{}, isTestGene))
		if actual := slices.Sorted(slices.Values(formatRows(file))); fmt.Sprint(actual) != "[g1=GO:1 g2=GO:1 g4=GO:2]" {
			t.Fatalf("rows %v", actual)
		}
		if file.TermlessRowCount != 1502 {
			t.Errorf("%d rows without a term, expected 1502", file.TermlessRowCount)
		}
		if header != "" && slices.ContainsFunc(file.Terms, func(term Term) bool { return term.Name == "second" }) {
			t.Errorf("the name depends on the row order: %v", file.Terms)
		}
	}
}

func TestReadMapManHierarchy(t *testing.T) {
	const content = "BINCODE\tNAME\tIDENTIFIER\n1.10.2\tc\tg1\n1.1\tb\t\n1\ta\t\n35.2\tnot assigned.unknown\tg2\n"
	file := testutil.Must(Read(t.Context(), testutil.WriteFile(t, "a.txt", content), Options{}, nil))
	const expected = "1,a,[] false 1.1,b,[0] false 1.10,,[0] false 1.10.2,c,[2] false 35,,[] true 35.2,not assigned.unknown,[4] true "
	if actual := formatOntology(file.Hierarchy); actual != expected {
		t.Errorf("hierarchy %s, expected %s", actual, expected)
	}
}

// FuzzReaders checks that no table reader panics, and that the indexes in a File are valid.
func FuzzReaders(f *testing.F) {
	for _, test := range readCases {
		f.Add(test.content)
	}
	f.Add("[Term]\nid: A\nis_a: B\n")
	f.Fuzz(func(t *testing.T, content string) {
		ctx := t.Context()
		path := testutil.WriteFile(t, "input", content)
		if file, err := Read(ctx, path, Options{}, isTestGene); err == nil && len(formatRows(file)) == 0 {
			t.Error("Read returned neither a row nor an error")
		}
		_, _ = ReadOntology(ctx, path)
		if sheet, err := ReadSheet(ctx, path); err == nil {
			_, _ = sheet.GetValues("2", []string{"g1", "g2"})
			_, _ = (*sheetfile.Sheet)(sheet).GetLengths([]string{"g1"})
			_, _ = (*sheetfile.Sheet)(sheet).GetProbeGenes([]string{"g1"})
		}
	})
}

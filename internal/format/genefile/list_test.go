package genefile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/corank/corank/internal/testutil"
)

func TestReadListHeaderEqualToGene(t *testing.T) {
	isGene := func(id string) bool { return strings.EqualFold(id, "SET") || isTestGene(id) }
	path := testutil.WriteFile(t, "list", "set\tgene\nwax\tg1\n")
	list := testutil.Must(ReadList(t.Context(), path, ListOptions{Kind: "clusters", IsGene: isGene}))
	if len(list.Rows) != 1 || list.Rows[0] != (ListRow{Line: 2, ID: "g1", Value: "wax"}) {
		t.Errorf("rows %v, expected only g1 in wax", list.Rows)
	}
}

func TestReadList(t *testing.T) {
	for _, test := range []struct{ kind, content, expected string }{
		{"", "IDS\nHEXA\n", "IDS= HEXA="},
		{"", "HEXA\t\t\ng1\ta\tb\ng2\ta\tc\n", "HEXA= g1= g2="},
		{"", "Gene IDs\nCHS\n", "CHS="},
		{"", "AGI code\nCHS\n", "CHS="},
		{"", "x\nCHS\n", "CHS="},
		{"", "\"\",\"x\"\n\"1\",\"CHS\"\n\"2\",\"PAL1\"\n", "CHS= PAL1="},
		{"", "neighbor\tlinks\tscore\ng1\t2\t0.5\n", "g1="},
		{"", "gene\n", "error: lists no genes"},
		{"", "g1,g2,g3\n", "error: one gene on each line"},
		{"guides", "CHS\tX\nPAL1\tY\n", "CHS=X PAL1=Y"},
		{"guides", "CHS\tM1\nPAL\tM2\n", "CHS=M1 PAL=M2"},
		{"guides", "gene,symbol,Sub-pathway\ng1,CHS,wax\n", "g1=wax"},
		{"guides", "name,gene,group\nCHS,g1,wax\n", "g1=wax"},
		{"guides", "pathway\tgene_id\nwax\tg1\n", "g1=wax"},
		{"guides", "gene\tsubpathway\n1\tg1\twax\n2\tg2\tlignin\n", "g1=wax g2=lignin"},
		{"guides", "Weg;Gen\nWachs;g1\nWachs;g2\nWachs;g3\n", "g1=Wachs g2=Wachs g3=Wachs"},
		{"guides", "g1\tCHS\twax\ng2\tPAL\twax\n", "g1=wax g2=wax"},
		{"guides", "gene\tsubpathway\ng1\twax\n\twax\n", "error: line 3: column 1 has no ID"},
		{"clusters", "nodeName\taltName\tnodeAttr\ng1\tCHS\tbrown\ng2\tPAL\tbrown\n", "g1=brown g2=brown"},
		{"clusters", "módulo,kME,gen\n1,0.5,g1\n1,0.5,g2\n", "g1=1 g2=1"},
		{"clusters", "Gen,Modul\ng1,blau\ng2,rot\n", "g1=blau g2=rot"},
		{"clusters", "\"x\"\n\"g1\" 2\n\"g2\" 1\n", "g1=2 g2=1"},
		{"clusters", "g1\t#REF!\n", "error: spreadsheet's error value"},
		{"clusters", "g1\ta\tb\ng2\ta\tb\n", `error: name it "cluster"`},
		{"families", "OG0000000: g1 g2\nOG0000001: g3\n", "g1=OG0000000 g2=OG0000000 g3=OG0000001"},
		{"families", "HOG\tOG\tClade\tfly\nN0.HOG0000000\tOG0000000\tn1\tg1, g2\n", "g1=N0.HOG0000000 g2=N0.HOG0000000"},
		{"targets", "miR1\tg1\nmiR1\tg2\n", "g1=miR1 g2=miR1"},
		{"targets", "target\tTF\ng1\tg2\n", "g1=g2"},
		{"targets", "g1\ng2\n", "g1= g2="},
		{"differential", "baseMean\tlfc\tpadj\n7157\t1\t2\t0.01\n672\t1\t2\tNA\n", "7157=0.01 672="},
		{"differential", "gene\tpadj\ng1\t3\n", "error: give a number from 0 to 1"},
		{"id-map", "from\tto\np1\tg1\np2\t---\n\tg3\n", "p1=g1 p2="},
	} {
		options := ListOptions{Kind: test.kind}
		if test.kind == "clusters" {
			options.IsGene = isTestGene
		}
		list, err := ReadList(t.Context(), testutil.WriteFile(t, "list", test.content), options)
		if message, expectsError := strings.CutPrefix(test.expected, "error: "); expectsError || err != nil {
			if !expectsError || !strings.Contains(fmt.Sprint(err), message) {
				t.Errorf("%q: error %v, expected %s", test.content, err, test.expected)
			}
			continue
		}
		var rows []string
		for _, row := range list.Rows {
			rows = append(rows, row.ID+"="+row.Value)
		}
		if actual := strings.Join(rows, " "); actual != test.expected {
			t.Errorf("%q gives %s, expected %s", test.content, actual, test.expected)
		}
	}
}

package tablefile

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/corank/corank/internal/testutil"
)

// formatTable returns the header in brackets, if there is one, and each row as "line:field|field".
func formatTable(t *testing.T, path string, options Options) string {
	t.Helper()
	reader, err := Open(t.Context(), path, options)
	if err != nil {
		return err.Error()
	}
	defer reader.Close()
	var parts []string
	if reader.HasHeader() {
		parts = append(parts, "["+strings.Join(TrimEmptyFields(reader.ColumnNames()), "|")+"]")
	}
	rows, err := reader.ReadAll(t.Context())
	if err != nil {
		return err.Error()
	}
	for _, row := range rows {
		parts = append(parts, fmt.Sprint(row.Line, ":", strings.Join(row.Fields, "|")))
	}
	return strings.Join(parts, " ")
}

func TestOpenDetectsTextLayout(t *testing.T) {
	for _, test := range []struct{ name, text, expected string }{
		{"empty", "", ""},
		{"list", "007\n1e5\n\n# note\nSEPT2", "1:007 2:1e5 5:SEPT2"},
		{"ragged list", "a\nb\tx y\nc\n", "1:a 2:b|x y 3:c"},
		{"first gene without value", "a\nb\tx\nc\ty\n", "1:a 2:b|x 3:c|y"},
		{"gene IDS", "IDS\nACTB\n", "1:IDS 2:ACTB"},
		{"column IDs", "IDs\nACTB\n", "[IDs] 2:ACTB"},
		{"empty fields", "HEXA\t\t\nb1\tx\ty\nc1\tx\tz\nd1\tw\tz\n", "1:HEXA 2:b1|x|y 3:c1|x|z 4:d1|w|z"},
		{"name as value", "a\tprotein\nb\tprotein\n", "1:a|protein 2:b|protein"},
		{"UTF-8 mark", "\ufeffg,s\r\na,1\r\n", "[g|s] 2:a|1"},
		{"UTF-16", "\xff\xfeg\x00\t\x00s\x00\n\x00", "1:g|s"},
		{"semicolons", "g;s;t\na;1,5;2,5\nb;0,5;1,5\n", "[g|s|t] 2:a|1,5|2,5 3:b|0,5|1,5"},
		{"list field", "gene,terms\na,x;y\nb,x;z\n", "[gene|terms] 2:a|x;y 3:b|x;z"},
		{"spaces", "  g   \"s 1\" \n a  1\n", "[g|s 1] 2:a|1"},
		{"trailing separator", "g,s 1,s 2\n\na,1,\nb,1,\n", "[g|s 1|s 2] 3:a|1 4:b|1"},
		{"separator hint", "sep=;\ng;s,t\n", "2:g|s,t"},
		{"padded title", "My table,,\n,,\ng,s,\na,1,\n,,\nb,2,\n", "[g|s] 4:a|1 6:b|2"},
		{"one-word title", "Counts\ng,s,t\na,1,2\nb,1,2\n", "[g|s|t] 3:a|1|2 4:b|1|2"},
		{"title with comma", "Made on Monday, by us\ng,s,t,u\na,1,2,3\nb,1,2,3\n", "[g|s|t|u] 3:a|1|2|3 4:b|1|2|3"},
		{"R header", "s\tt\na\t1\t2\nb\t1\t2\n", "[|s|t] 2:a|1|2 3:b|1|2"},
		{"R row numbers", "gene\tgroup\n1\ta\tx\n2\tb\ty\n", "[|gene|group] 2:1|a|x 3:2|b|y"},
		{"R vector", "\"x\"\n\"1\"\t\"a\"\n\"2\"\t\"b\"\n", "[|x] 2:1|a 3:2|b"},
		{"marked header", "# made by x\n#g\ts\na\t1\n#2\t1\n# end\n", "[g|s] 3:a|1 4:#2|1"},
		{"marked first row", "#2\t1\na\t1\n", "1:#2|1 2:a|1"},
		{"marked metadata", "#A\tB\n#STRING\tSTRING\nID\tTISSUE\na\tleaf\n", "[ID|TISSUE] 4:a|leaf"},
		{"header by shape", "Gen\tPartner\nAT1\tAT2\nAT3\tAT4\n", "[Gen|Partner] 2:AT1|AT2 3:AT3|AT4"},
		{"quoted line break", "id,d\na,\"one\ntwo, \"\"2\"\"\"\nb,x\n", "[id|d] 2:a|one\ntwo, \"2\" 4:b|x"},
		{"unbalanced quotes", "a\t\"open\tx\nb\ty\tx\nc\t5\"\tx\n", "1:a|\"open|x 2:b|y|x 3:c|5\"|x"},
		{"escaped formula", "gene,'-Fe,'a\nx,1,2\n", "[gene|-Fe|'a] 2:x|1|2"},
	} {
		actual := formatTable(t, testutil.WriteFile(t, "table", test.text), Options{})
		if actual != test.expected {
			t.Errorf("%s: actual %q, expected %q", test.name, actual, test.expected)
		}
	}
}

func TestOptionsDecideHeader(t *testing.T) {
	path := testutil.WriteFile(t, "table", "Name\tSet\nb\tx\n")
	isData := func(fields []string) bool { return fields[0] == "Name" }
	if actual := formatTable(t, path, Options{IsData: isData}); actual != "1:Name|Set 2:b|x" {
		t.Errorf("with IsData: %q", actual)
	}
	path = testutil.WriteFile(t, "table", "a\tGene Set\nb\tx\n")
	if actual := formatTable(t, path, Options{ColumnNames: []string{"geneset"}}); actual != "[a|Gene Set] 2:b|x" {
		t.Errorf("with ColumnNames: %q", actual)
	}
}

func TestQuotedLineBreaksAcrossChunks(t *testing.T) {
	const rowCount = 40_000
	var text, expected strings.Builder
	for i := range rowCount {
		fmt.Fprintf(&text, "g%d,\"first\nsecond %d\",x\n", i, i)
		fmt.Fprintf(&expected, " %d:g%d|first\nsecond %d|x", 2*i+1, i, i)
	}
	if actual := formatTable(t, testutil.WriteFile(t, "table", text.String()), Options{}); actual != expected.String()[1:] {
		t.Errorf("the rows differ; they start with %.200q", actual)
	}
}

// FuzzReader checks that rows come in line order, and that Head is a prefix of them.
func FuzzReader(f *testing.F) {
	for _, seed := range []string{"title\n\ng,s,t\na,\"1\n2\",3\n# end", "#g\ts\r\na\t1\r", "sep=;\na;1,5", " a  \"b c\" \n1 2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		reader, err := Open(t.Context(), testutil.WriteFile(t, "table", text), Options{})
		if err != nil {
			if strings.Contains(err.Error(), "internal error") {
				t.Fatal(err)
			}
			return
		}
		defer reader.Close()
		rows, err := reader.ReadAll(t.Context())
		for i, row := range reader.Head {
			row.Fields = TrimEmptyFields(row.Fields)
			if err == nil && (i >= len(rows) || !reflect.DeepEqual(rows[i], row)) {
				t.Fatalf("Head is %v, but the rows are %v", reader.Head, rows)
			}
		}
		for i := 1; i < len(rows); i++ {
			if rows[i].Line <= rows[i-1].Line {
				t.Fatalf("the lines are not ascending: %v", rows)
			}
		}
	})
}

package graphfile

import (
	"strings"
	"testing"

	"github.com/corank/corank/internal/testutil"
)

func formatNewick(t *testing.T, tree Tree) string {
	t.Helper()
	var out strings.Builder
	if err := WriteNewick(&out, tree); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestNewickRoundTrip(t *testing.T) {
	deepTree := strings.Repeat("(", 50_000) + "a" + strings.Repeat(":1)", 50_000) + ";"
	for text, expected := range map[string]string{
		"[&R] ( (a_1:1e-3 ,\n'it''s (b)':2)95:0.5, c[note],d ) ;\n": "((a_1:0.001,'it''s (b)':2)95:0.5,c:0,d:0);",
		"('a_1':1,b:2);": "(a_1:1,b:2);",
		deepTree:         deepTree,
	} {
		tree := testutil.Must(ReadNewick(t.Context(), testutil.WriteFile(t, "tree.nwk", text)))
		if actual := formatNewick(t, tree); actual != expected+"\n" {
			t.Errorf("wrote %.80q, expected %.80q", actual, expected)
		}
	}
}

func TestReadNewickRejectsInvalidInput(t *testing.T) {
	for text, expected := range map[string]string{
		"":             "name of a leaf",
		"(a,b)":        "semicolon",
		"(a,\n\nb;":    "line 3, column 2",
		"(a,a);":       "twice",
		"(a:x,b);":     "length",
		"(a:NaN,b);":   "length",
		"('a,b);":      "quote",
		"(a,b);(c,d);": "follows",
		"(a b,c);":     "comma",
	} {
		_, err := ReadNewick(t.Context(), testutil.WriteFile(t, "tree.nwk", text))
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: error %v, expected %q", text, err, expected)
		}
	}
}

// FuzzNewick checks that a tree which parses is written as text that parses to the same tree.
func FuzzNewick(f *testing.F) {
	f.Add("[&R]((a_1:1e-3,'it''s':2)95:0.5,c);")
	f.Fuzz(func(t *testing.T, text string) {
		tree, err := parseNewick(text, "input")
		if err != nil {
			return
		}
		expected := formatNewick(t, tree)
		if actual := formatNewick(t, testutil.Must(parseNewick(expected, "output"))); actual != expected {
			t.Errorf("wrote %q, expected %q", actual, expected)
		}
	})
}

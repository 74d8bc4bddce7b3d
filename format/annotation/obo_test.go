package annotation

import (
	"fmt"
	"strings"
	"testing"

	"github.com/corank/corank/internal/testutil"
)

func formatOntology(ontology *Ontology) (text string) {
	for _, term := range ontology.Terms {
		text += fmt.Sprint(term.ID, ",", term.Name, ",", term.Namespace, term.Parents, term.Obsolete || term.Unassigned, " ")
	}
	return text
}

const testOBO = `default-namespace: biological_process
[Term]
id: A
name: a\, b ! remark
alt_id: old
is_a: B {source="x"} ! b
relationship: part_of C ! c
relationship: regulates D
relationship: part_of E
is_a: nowhere

[Typedef]
id: part_of
is_a: D

[Term]
id: B
[Term]
id: C
relationship: has_part A
[Term]
id: D
is_obsolete: true
[Term]
id: E
namespace: molecular_function
[Term]
id: B
name: b
`

func TestReadOntology(t *testing.T) {
	ontology := testutil.Must(ReadOntology(t.Context(), testutil.WriteFile(t, "a.obo", testOBO)))
	const expected = "A,a, b,BP[1 2] false B,b,BP[] false C,,BP[] false D,,BP[] true E,,MF[] false "
	if actual := formatOntology(ontology); actual != expected {
		t.Errorf("terms %s, expected %s", actual, expected)
	}
	if term, found := ontology.TermIndexes["old"]; term != 0 || !found {
		t.Errorf("the alternative ID has the index %d, %v; expected 0", term, found)
	}
	if ontology.UndefinedParentCount != 1 {
		t.Errorf("%d undefined parents, expected 1", ontology.UndefinedParentCount)
	}
}

func TestReadOntologyRejectsInvalidInput(t *testing.T) {
	for content, expected := range map[string]string{
		"[Term]\nid: X\nis_a: A\n[Term]\nid: A\nis_a: B\n[Term]\nid: B\nrelationship: part_of A\n": "a cycle, A -> B -> A;",
		"[Term]\nid: A\nis_a: A\n": "a cycle, A -> A;",
		"[Term]\nid: A\nid: B\n":   "line 3: each [Term] must have one id",
		"[Term]\nid: A\nis_":       "line 3: expected a line",
		"<?xml version=\"1.0\"?>":  "has no [Term]",
	} {
		_, err := ReadOntology(t.Context(), testutil.WriteFile(t, "a.obo", content))
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: error %v, expected %s", content, err, expected)
		}
	}
}

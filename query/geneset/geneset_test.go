package geneset

import (
	"errors"
	"fmt"
	"testing"

	"github.com/corank/corank/internal/testutil"
)

func TestLoadPropagatesEachAncestorOnce(t *testing.T) {
	const ontology = "[Term]\nid: leaf\nis_a: left\nis_a: right\n[Term]\nid: left\nis_a: top\n" +
		"[Term]\nid: right\nis_a: top\n[Term]\nid: top\n[Term]\nid: unused\nis_a: top\n"
	source := Source{
		Ontology:   testutil.WriteFile(t, "ontology", ontology),
		Annotation: testutil.WriteFile(t, "annotation", "gene\tterm\nc\tleaf\nC\tleaf\nc\ttop\na\tright\n"),
	}
	sets, _, err := Load(t.Context(), source, []string{"a", "b", "c"}, "net")
	if err != nil {
		t.Fatal(err)
	}
	const expected = "[{leaf   [2] [2] [1 2] [1 2 3]} {left   [2] [] [3] [3]} {right   [0 2] [0] [3] [3]} {top   [0 2] [2] [] []}] [[2 3] [] [0 1 2 3]]"
	if actual := fmt.Sprint(sets.Terms, sets.termsOf); actual != expected {
		t.Errorf("terms = %s", actual)
	}
	larger, err := sets.Sized(2, 2)
	if err != nil {
		t.Fatal(err)
	}
	if actual := fmt.Sprint(
		larger.Terms,
		larger.termsOf,
	); actual != "[{right   [0 2] [0] [1] [1]} {top   [0 2] [2] [] []}] [[0 1] [] [0 1]]" {
		t.Errorf("terms = %s", actual)
	}
	if _, err := sets.Sized(3, 0); !errors.Is(err, ErrNoTerms) {
		t.Errorf("no term of that size gives %v", err)
	}
}

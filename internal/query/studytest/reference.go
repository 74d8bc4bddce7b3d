package studytest

import (
	"fmt"
	"math"
	"path/filepath"
	"testing"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneset"
)

const referenceDirectory = "reference/graph/"

// BuildReference builds the reference expression matrix without normalization. It skips t without the reference data.
func BuildReference(t testing.TB, options engine.Options) *query.View {
	t.Helper()
	options.Normalize.Steps = []string{"none"}
	path := filepath.Join(t.TempDir(), "net")
	testutil.Must(engine.Build(t.Context(), fixture.Path(t, referenceDirectory+"in_expr.tsv.gz"), path, options))
	view := testutil.Must(query.Open(t.Context(), path, network.Cut{}, 0))
	t.Cleanup(view.Close)
	return view
}

// LoadReferenceSets loads the reference annotation and ontology over the genes of view.
func LoadReferenceSets(t testing.TB, view *query.View) *geneset.Sets {
	t.Helper()
	source := geneset.Source{
		Annotation: fixture.Path(t, referenceDirectory+"in_annotation.gaf.gz"),
		Ontology:   fixture.Path(t, referenceDirectory+"in_go.obo.gz"),
	}
	sets, _, err := geneset.Load(t.Context(), source, view.Genes, view.Path)
	return testutil.Must(sets, err)
}

// ReadReference returns the rows of the reference table called name, which must not be empty.
func ReadReference(t testing.TB, name string) []map[string]string {
	t.Helper()
	rows := fixture.Rows(t, referenceDirectory+name)
	if len(rows) == 0 {
		t.Fatalf("%s is empty", name)
	}
	return rows
}

// CheckFields compares actual values with the fields of a reference row, by column name.
// A float64 must be within tolerance as in fixture.Near, and any other value must format identically.
func CheckFields(t testing.TB, reference map[string]string, tolerance float64, actual map[string]any) {
	t.Helper()
	for column, value := range actual {
		isEqual := fmt.Sprint(value) == reference[column]
		if number, isNumber := value.(float64); isNumber {
			isEqual = fixture.Near(number, fixture.Number(t, reference[column]), tolerance)
		}
		if !isEqual {
			t.Fatalf("%s = %v, expected the value in %v", column, value, reference)
		}
	}
}

// CheckRelative is CheckFields with a purely relative tolerance, for values far below 1.
func CheckRelative(t testing.TB, reference map[string]string, tolerance float64, actual map[string]float64) {
	t.Helper()
	for column, value := range actual {
		if expected := fixture.Number(t, reference[column]); !(math.Abs(value-expected) <= tolerance*math.Abs(expected)) {
			t.Fatalf("%s = %v, expected the value in %v", column, value, reference)
		}
	}
}

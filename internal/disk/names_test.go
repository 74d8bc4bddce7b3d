package disk

import (
	"slices"
	"strings"
	"testing"
)

func TestMakeFileNamesAreSafeAndDistinct(t *testing.T) {
	labels := []string{"CD4+/CD25", "CD4+_CD25", "../x", "-rf", "B cell", "b cell", "NUL", "tier=1", "γδ T", strings.Repeat("a", 300)}
	expected := []string{
		"CD4+_CD25-2",
		"CD4+_CD25",
		"_._x",
		"_rf",
		"B cell",
		"b cell-2",
		"_NUL",
		"tier_1",
		"γδ T",
		strings.Repeat("a", 100),
	}
	if actual := MakeFileNames(labels); !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

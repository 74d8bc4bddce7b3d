package geneset

import (
	"reflect"
	"slices"
	"testing"
)

func TestRestrictDropsExcludedGenesAndEmptyTerms(t *testing.T) {
	sets := newIndexedSets([]string{"a", "b", "c"}, []Term{
		{ID: "emptied", Members: []int32{1}, Direct: []int32{1}, Parents: []int32{2}, Ancestors: []int32{2}},
		{ID: "leaf", Members: []int32{1, 2}, Direct: []int32{1, 2}, Parents: []int32{2}, Ancestors: []int32{2}},
		{ID: "root", Members: []int32{0, 1, 2}, Direct: []int32{0}},
	})
	reasons := []string{"", "constant", ""}
	restricted := sets.Restrict(reasons)
	expected := []Term{
		{ID: "leaf", Members: []int32{2}, Direct: []int32{2}, Parents: []int32{1}, Ancestors: []int32{1}},
		{ID: "root", Members: []int32{0, 2}, Direct: []int32{0}},
	}
	if !reflect.DeepEqual(restricted.Terms, expected) || !slices.Equal(restricted.Annotated(), []int32{0, 2}) {
		t.Errorf("terms = %+v, expected %+v", restricted.Terms, expected)
	}
	if !slices.Equal(sets.Terms[2].Members, []int32{0, 1, 2}) {
		t.Errorf("Restrict modified its receiver: %+v", sets.Terms)
	}
	if restricted.Restrict(reasons) != restricted {
		t.Error("a second Restrict copied the sets")
	}
}

package wgcna

import (
	"fmt"
	"testing"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/testutil"
)

func TestReadTraitsAveragesSummedCells(t *testing.T) {
	const content = "cell,age,type\na,1,x\nb,4,y\nc,NA,y\nd,NA,y\ne,NA,x\n"
	sheet := testutil.Must(annotation.ReadSheet(t.Context(), testutil.WriteFile(t, "cells.csv", content)))
	summedCells := map[string][]string{"first": {"a", "b", "c", "d"}, "second": {"e"}}
	traits := testutil.Must(ReadTraits(sheet, []string{"age", "type"}, []string{"second", "first"}, summedCells, event.Listener{}))
	const expected = "[{age [NaN 2.5]} {type=x [1 0.25]} {type=y [0 0.75]}]"
	if actual := fmt.Sprint(traits); actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

func TestReadTraitsMatchesSumsIfSheetListsNoCell(t *testing.T) {
	const content = "donor;age\nfirst;30,5\nsecond;40\n"
	sheet := testutil.Must(annotation.ReadSheet(t.Context(), testutil.WriteFile(t, "donors.csv", content)))
	cellTable := annotation.NewSampleSheet("cells", []string{"a", "b", "c"}, []string{"score"},
		func(int) []string { return []string{"1.5", "2.5", "7"} })
	summedCells := map[string][]string{"first": {"a", "b"}, "second": {"c"}}
	traits := testutil.Must(ReadTraits(
		preprocess.CombineSheets(sheet, cellTable), []string{"age", "score"}, []string{"second", "first"}, summedCells, event.Listener{}))
	const expected = "[{age [40 30.5]} {score [7 2]}]"
	if actual := fmt.Sprint(traits); actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

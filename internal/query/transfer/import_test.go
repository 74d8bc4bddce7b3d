package transfer

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/testutil"
)

func TestImportFollowsAdvice(t *testing.T) {
	path := testutil.WriteFile(t, "edges", "from\tto\tevalue\na\tb\t0.5\nb\ta\t0.25\na\tc\t0.125\n")
	target := disk.Target{Path: filepath.Join(t.TempDir(), "imported.net")}
	var options ImportOptions
	expectAdvice := func(field string) {
		t.Helper()
		_, err := Import(t.Context(), path, target, options)
		if advice, ok := errors.AsType[*option.Error](err); !ok || !slices.Equal(slices.Compact(advice.Fields), []string{field}) {
			t.Fatalf("error %v, expected advice to set only %s", err, field)
		}
	}
	expectAdvice("LowerIsBetter")
	options.LowerIsBetter = new(true)
	expectAdvice("MergeDirections")
	options.MergeDirections = true
	manifest := testutil.Must(Import(t.Context(), path, target, options))
	if manifest.Counts.Edges != 2 || !manifest.Scoring.LowerIsBetter {
		t.Errorf("%d edges with the scoring %+v, expected 2 with the lowest first", manifest.Counts.Edges, manifest.Scoring)
	}
}

func TestMergePairsIndependentOfRowOrder(t *testing.T) {
	rows := []edgeRow{{b: 1, score: 2, value: 0.5}, {b: 1, score: 2, value: -0.75}, {b: 1, score: 1, value: 0.25}}
	for lowerIsBetter, expected := range map[bool]string{false: "2 -0.75;", true: "1 0.25;"} {
		for offset := range rows {
			merger := pairMerger{rows: slices.Concat(rows[offset:], rows[:offset])}
			var actual strings.Builder
			for _, edge := range merger.mergePairs([]int32{0, 1}, lowerIsBetter) {
				fmt.Fprint(&actual, edge.Score, edge.Value, ";")
			}
			if actual.String() != expected {
				t.Errorf("offset %d gives %s, expected %s", offset, actual.String(), expected)
			}
		}
	}
}

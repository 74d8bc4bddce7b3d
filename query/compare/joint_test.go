package compare_test

import (
	"maps"
	"path/filepath"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/comparisondir"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query/compare"
)

func TestRunJointNetworksMatchBuilds(t *testing.T) {
	ctx := t.Context()
	directory := filepath.Join(t.TempDir(), "out")
	options := newGridOptions(directory)
	options.Ranks = []engine.Rank{engine.HRR}
	options.Matrices = []compare.Matrix{newMatrix("array.tsv", false, 1), newMatrix("other.tsv", false, 2)}
	jointCount := 0
	for _, n := range testutil.Must(compare.Run(ctx, options)).Networks {
		if n.StudyPaths == nil {
			continue
		}
		jointCount++
		var readers []*matrix.Reader
		for _, source := range options.Matrices {
			readers = append(readers, testutil.Must(source.Open()))
		}
		build := engine.Options{Normalize: n.Normalize, Cut: network.Cut{Top: "900"}}
		path := filepath.Join(t.TempDir(), "joint.net")
		testutil.Must(engine.BuildFrom(ctx, testutil.Must(engine.JoinFrom(ctx, readers, build)), path, build))
		if !maps.Equal(readPairs(t, path), readPairs(t, comparisondir.NetworkPath(directory, n.Name))) {
			t.Errorf("%s differs from a build of its recipe", n.Name)
		}
	}
	if jointCount != 2 {
		t.Errorf("got %d joint networks, expected one for default and one for auto", jointCount)
	}
}

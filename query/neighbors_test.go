package query

import (
	"iter"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/engine/simulation"
	"github.com/corank/corank/internal/testutil"
)

func collectValues[T any](values iter.Seq2[T, error]) (all []T) {
	for value, err := range values {
		all = append(all, testutil.Must(value, err))
	}
	return all
}

func TestMatrixNeighborsMatchCompleteNetwork(t *testing.T) {
	study := simulation.Study{Genes: 150, Samples: 12}
	genes := []int32{7, 3, 90}
	path := filepath.Join(t.TempDir(), "net")
	testutil.Must(engine.BuildFrom(t.Context(), testutil.Must(study.Matrix(0)), path, engine.Options{Cut: network.Cut{Top: "100%"}}))
	view := testutil.Must(Open(t.Context(), path, network.Cut{}, 0))
	defer view.Close()
	matrix := matrixNeighbors{Rows: testutil.Must(engine.OpenRows(t.Context(), testutil.Must(study.Matrix(0)), engine.Options{}))}
	defer matrix.Close()
	for _, options := range []NeighborOptions{{Limit: 120}, {With: []int32{3, 149, 20}}, {Negative: true, Limit: 5}} {
		var expected []Neighbor
		for _, gene := range genes {
			all := collectValues(
				view.NeighborsOf(t.Context(), []int32{gene}, NeighborOptions{With: options.With, Negative: options.Negative}),
			)
			slices.SortFunc(all, func(a, b Neighbor) int { return int(a.Rank - b.Rank) })
			if options.Negative {
				slices.Reverse(all)
			}
			expected = append(expected, all[:min(len(all), max(options.Limit, len(options.With)))]...)
		}
		actual := collectValues(matrix.listNeighbors(t.Context(), genes, options))
		if len(actual) == 0 || !slices.EqualFunc(actual, expected, func(a, b Neighbor) bool {
			isClose := math.Abs(float64(a.Value-b.Value)) < 1e-6
			a.Value = b.Value
			return isClose && a == b
		}) {
			t.Errorf("%+v gave %v, expected %v", options, actual, expected)
		}
	}

	sums := map[string]float64{}
	for _, n := range collectValues(view.NeighborsOf(t.Context(), genes, NeighborOptions{})) {
		sums[n.Partner] += float64(n.Rank)
	}
	combined := collectValues(matrix.combineNeighbors(t.Context(), genes, NeighborOptions{}))
	for i, c := range combined {
		if len(combined) != 147 || c.edgeCount != 3 || c.Score != sums[c.neighborID]/3 || i > 0 && c.Score < combined[i-1].Score {
			t.Fatalf("row %d of %d is %+v, expected the mean rank %v", i, len(combined), c, sums[c.neighborID]/3)
		}
	}
}

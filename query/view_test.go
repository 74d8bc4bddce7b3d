package query_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/engine/simulation"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
)

func buildSimulated(t *testing.T, study simulation.Study, options engine.Options) string {
	path := filepath.Join(t.TempDir(), "net")
	testutil.Must(engine.BuildFrom(t.Context(), testutil.Must(study.Matrix(0)), path, options))
	return path
}

func openView(t *testing.T, path string, cut network.Cut) *query.View {
	view := testutil.Must(query.Open(t.Context(), path, cut, 0))
	t.Cleanup(view.Close)
	return view
}

func allEdges(t *testing.T, view *query.View) (edges []network.Edge) {
	for edge, err := range view.Edges(t.Context()) {
		edges = append(edges, testutil.Must(edge, err))
	}
	return edges
}

func TestCutMatchesBruteForce(t *testing.T) {
	for _, rank := range []engine.Rank{engine.HRR, engine.MR, engine.Unranked} {
		path := buildSimulated(
			t,
			simulation.Study{Genes: 200, Samples: 12},
			engine.Options{Rank: rank, Absolute: true, Cut: network.Cut{Top: "100%"}},
		)
		stored := allEdges(t, openView(t, path, network.Cut{}))
		for _, cut := range []network.Cut{
			{Top: "1"}, {Top: "5%"}, {Top: "777"}, {Top: "1M"}, {MinValue: new(0.6)}, {MinValue: new(2.0)}, {MinValue: new(0.7), Top: "900"},
			{MaxRank: 1}, {MaxRank: 17.5}, {MaxRank: 30, MinValue: new(0.8)}, {MaxRank: 9, Top: "100"}, {MaxRank: 9, Top: "99%"},
		} {
			if rank == engine.Unranked && cut.MaxRank > 0 {
				continue
			}
			expected := slices.DeleteFunc(slices.Clone(stored), func(e network.Edge) bool {
				return cut.MaxRank > 0 && float64(e.Score) > cut.MaxRank ||
					cut.MinValue != nil && max(e.Value, -e.Value) < float32(*cut.MinValue)
			})
			if cut.Top != "" {
				expected = expected[:min(int64(len(expected)), netfile.ResolveAmount(cut.Top, int64(len(stored))))]
			}
			view := openView(t, path, cut)
			if actual := allEdges(t, view); !slices.Equal(actual, expected) {
				t.Fatalf("%s, %+v: %d edges, expected %d", rank, cut, len(actual), len(expected))
			}
			for gene := range int32(20) {
				incident := slices.DeleteFunc(slices.Clone(expected), func(e network.Edge) bool { return e.A != gene && e.B != gene })
				if limit := int(gene % 4); limit > 0 {
					incident = incident[:min(limit, len(incident))]
				}
				if actual := testutil.Must(view.ReadGeneEdges(gene, int(gene%4))); !slices.Equal(actual, incident) {
					t.Fatalf("%s, %+v: gene %d has %v, expected %v", rank, cut, gene, actual, incident)
				}
			}
		}
	}
}

func TestOpenRejectsCutPastStoredEdges(t *testing.T) {
	study := simulation.Study{Genes: 200, Samples: 12}
	ranked := buildSimulated(t, study, engine.Options{Cut: network.Cut{MaxRank: 30}})
	unranked := buildSimulated(t, study, engine.Options{Rank: engine.Unranked, Cut: network.Cut{MinValue: new(0.8)}})
	filtered := buildSimulated(t, study, engine.Options{Cut: network.Cut{MinValue: new(0.8)}})
	for i, test := range []struct {
		path       string
		cut        network.Cut
		isRejected bool
	}{
		{ranked, network.Cut{MaxRank: 30.9}, false},
		{ranked, network.Cut{MaxRank: 31}, true},
		{ranked, network.Cut{MaxRank: 500, Top: "10"}, false},
		{ranked, network.Cut{MaxRank: 10, Top: "1M"}, false},
		{ranked, network.Cut{Top: "100%"}, false},
		{ranked, network.Cut{Top: "1M"}, true},
		{ranked, network.Cut{MinValue: new(-1.0)}, false},
		{filtered, network.Cut{MinValue: new(0.8)}, false},
		{filtered, network.Cut{MinValue: new(0.7)}, true},
		{unranked, network.Cut{MinValue: new(0.8)}, false},
		{unranked, network.Cut{MinValue: new(0.79)}, true},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			view, err := query.Open(t.Context(), test.path, test.cut, 0)
			if err == nil {
				view.Close()
			}
			if test.isRejected != errors.Is(err, query.ErrPastStored) || !test.isRejected && err != nil {
				t.Errorf("%+v gave %v", test.cut, err)
			}
		})
	}
}

func TestBestEdgesRecoverPlantedModules(t *testing.T) {
	for _, counts := range []bool{false, true} {
		study := simulation.Study{Genes: 1000, Samples: 80, Counts: counts}
		within, planted := 0, 0
		for _, edge := range allEdges(t, openView(t, buildSimulated(t, study, engine.Options{}), network.Cut{MaxRank: 10})) {
			if module := study.Module(int(edge.A)); module > 0 {
				planted++
				if module == study.Module(int(edge.B)) {
					within++
				}
			}
		}
		if planted < 1000 || within < planted*95/100 {
			t.Errorf("counts %v: %d of %d edges lie within a module", counts, within, planted)
		}
	}
}

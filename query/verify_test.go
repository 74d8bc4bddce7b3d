package query_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/query/verification"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
)

func newRandomMatrix() *matrix.Reader {
	random := rand.New(rand.NewPCG(1, 1))
	genes := make([]string, 30)
	rows := make([][]float64, 30)
	for g := range rows {
		for genes[g] = fmt.Sprintf("g%02d", g); len(rows[g]) < 6; {
			rows[g] = append(rows[g], random.NormFloat64())
		}
	}
	return testutil.Must(matrix.FromRows(genes, strings.Split("abcdef", ""), rows))
}

// A network can pass its checksums and still be wrong, as after a memory fault.
func TestVerifyDetectsMismatch(t *testing.T) {
	deleteEdge := func(edges []network.Edge) []network.Edge { return slices.Delete(edges, 3, 4) }
	shiftValue := func(edges []network.Edge) []network.Edge {
		edges[3].Value += 3e-6
		return edges
	}
	for _, c := range []struct {
		options    engine.Options
		alterEdges func([]network.Edge) []network.Edge
		expected   string
	}{
		{engine.Options{}, shiftValue, "have the value"},
		{engine.Options{}, deleteEdge, "but no edge"},
		{engine.Options{Rank: engine.MR}, func(edges []network.Edge) []network.Edge {
			edges[3].RankBA++
			edges[3].Score = netfile.ComputeRankScore(network.Scoring{Name: network.MR}, edges[3].RankAB, edges[3].RankBA)
			return edges
		}, "have the rank"},
		{engine.Options{Rank: engine.Unranked}, deleteEdge, "but no edge"},
		{engine.Options{Measure: engine.TOM, Power: 2}, shiftValue, "have the value"},
		{engine.Options{Measure: engine.TOM, Power: 2, Rank: engine.Unranked}, deleteEdge, "but no edge"},
	} {
		originalPath := filepath.Join(t.TempDir(), "originalPath")
		alteredPath := filepath.Join(t.TempDir(), "wrong")
		c.options.Cut.Top = "60"
		testutil.Must(engine.BuildFrom(t.Context(), newRandomMatrix(), originalPath, c.options))
		view := testutil.Must(query.Open(t.Context(), originalPath, network.Cut{}, 0))
		defer view.Close()
		result, err := verification.Run(t.Context(), view, verification.Options{Matrix: newRandomMatrix()})
		if err != nil || getProperty(result, "matching_values").(int64) < 60 {
			t.Fatalf("%+v: %+v, %v", c.options, result, err)
		}
		var edges []network.Edge
		for edge, err := range view.Edges(t.Context()) {
			edges = append(edges, testutil.Must(edge, err))
		}
		writer := testutil.Must(netfile.NewWriter(t.Context(), disk.Target{Path: alteredPath}, resource.Limits{}, 0))
		defer writer.Discard()
		testutil.Must(0, writer.Edges.Add(0, c.alterEdges(edges), nil))
		testutil.Must(writer.Finish(t.Context(), view.Description, view.Genes, nil))
		altered := testutil.Must(query.Open(t.Context(), alteredPath, network.Cut{}, 0))
		defer altered.Close()
		_, err = verification.Run(t.Context(), altered, verification.Options{Matrix: newRandomMatrix()})
		if !errors.Is(err, verification.ErrMismatch) || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%+v: got %v, expected %q", c.options, err, c.expected)
		}
	}
}

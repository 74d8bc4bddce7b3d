package netfile_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/testutil"
)

func TestReadCellsReusesOffsetsInAnyOrder(t *testing.T) {
	const geneCount = 900
	var networks []*netfile.Network
	for _, edgeCount := range []int{20_000, 150_000} {
		path, _ := writeRandomNetwork(t, network.Scoring{Name: network.Value}, geneCount, edgeCount)
		n := testutil.Must(netfile.Open(path))
		defer n.Close()
		networks = append(networks, n)
	}
	random := rand.New(rand.NewPCG(1, 2))
	var reused netfile.IndexCells
	for range 200 {
		n := networks[random.IntN(len(networks))]
		group := random.IntN(len(n.Groups))
		for range 20 {
			from := random.Int32N(geneCount)
			to := min(geneCount, from+1+random.Int32N(300))
			var fresh netfile.IndexCells
			testutil.Must(0, n.ReadCells(group, from, to, &reused))
			testutil.Must(0, n.ReadCells(group, to-1, to, &fresh))
			if actual, expected := reused.Append(nil, to-1, 0), fresh.Append(nil, to-1, 0); !slices.Equal(actual, expected) {
				t.Fatalf("group %d, genes [%d, %d): got %v, expected %v", group, from, to, actual, expected)
			}
		}
	}
}

func TestReadNearbyCellsMatchesReadCells(t *testing.T) {
	const geneCount = 900
	path, _ := writeRandomNetwork(t, network.Scoring{Name: network.Value}, geneCount, 150_000)
	n := testutil.Must(netfile.Open(path))
	defer n.Close()
	random := rand.New(rand.NewPCG(1, 2))
	var nearby, single netfile.IndexCells
	for round := range 40 {
		group := random.IntN(len(n.Groups))
		isMember := make([]bool, geneCount)
		var pending []int32
		for _, gene := range random.Perm(geneCount)[:1+random.IntN(200)] {
			isMember[gene] = true
			pending = append(pending, int32(gene))
		}
		if round%2 == 0 {
			slices.Sort(pending)
		}
		for len(pending) > 0 {
			loaded := testutil.Must(n.ReadNearbyCells(group, pending, &nearby))
			for _, gene := range loaded {
				testutil.Must(0, n.ReadCells(group, gene, gene+1, &single))
				expected := slices.DeleteFunc(
					single.Append(nil, gene, 0),
					func(e network.Edge) bool { return e.A != gene || !isMember[e.B] },
				)
				if actual := nearby.AppendMembers(nil, gene, gene+1, isMember); !slices.Equal(actual, expected) {
					t.Fatalf("group %d, gene %d: got %v, expected %v", group, gene, actual, expected)
				}
			}
			pending = pending[len(loaded):]
		}
	}
}

package netfile_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/internal/testutil"
)

// writeRandomNetwork stores random edges, whose extra column is A+B, and returns them in edge order.
func writeRandomNetwork(t *testing.T, scoring network.Scoring, genes, count int) (path string, edges []network.Edge) {
	random := rand.New(rand.NewPCG(1, uint64(count)))
	request := netfile.WriteRequest{Keep: netfile.KeepAll, Threads: 3, Memory: 1 << 30,
		Scoring: scoring,
		Extra:   []string{"sum"}}
	for gene := range genes {
		request.Genes = append(request.Genes, fmt.Sprintf("g%06d", gene))
	}
	pool := scratch.NewPool(t.Context(), t.TempDir(), 1<<20, 100)
	defer pool.Close()
	request.Edges = netfile.NewCollector(pool, 2, 1)
	var sums []float32
	for seen := map[[2]int32]bool{}; len(edges) < count; {
		e := network.Edge{A: random.Int32N(int32(genes)), B: random.Int32N(int32(genes)), RankAB: network.NoRank, RankBA: network.NoRank}
		if e.A >= e.B || seen[[2]int32{e.A, e.B}] {
			continue
		}
		seen[[2]int32{e.A, e.B}] = true
		e.Value = float32(random.IntN(2001)-1000) / 1000
		e.Score = float32(random.IntN(3))
		if scoring.IsRanked() {
			e.RankAB = 1 + random.Int32N(int32(genes-1))
			e.RankBA = 1 + random.Int32N(9)
			e.Score = netfile.ComputeRankScore(scoring, e.RankAB, e.RankBA)
		} else if scoring.Name == network.Value {
			e.Score = netfile.GetSortKey(scoring, e.Value)
		}
		edges = append(edges, e)
		sums = append(sums, float32(e.A+e.B))
	}
	path = filepath.Join(t.TempDir(), "net")
	output := testutil.Must(netfile.Stage(t.Context(), disk.Target{Path: path}))
	defer output.Discard()
	testutil.Must(0, errors.Join(request.Edges.Add(0, edges[:count/3], sums), request.Edges.Add(1, edges[count/3:], sums[count/3:])))
	testutil.Must(netfile.Write(t.Context(), output, request))
	slices.SortFunc(edges, func(a, b network.Edge) int { return netfile.CompareEdges(scoring, a, b) })
	return path, edges
}

// readAllEdges returns every edge, having checked the index and the degrees of some genes against them.
func readAllEdges(path string) ([]network.Edge, error) {
	n, err := netfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer n.Close()
	degrees, _, err := n.ReadGeneTable()
	var edges []network.Edge
	var block network.Block
	for group := 0; group < len(n.Groups) && err == nil; group++ {
		err = n.ReadGroup(group, n.Groups[group].Edges, &block)
		for i := 0; i < block.Len() && err == nil; i++ {
			edges = append(edges, block.Edge(i))
			if block.Extra[0][i] != float32(block.A[i]+block.B[i]) {
				err = fmt.Errorf("%+v has the extra value %v", block.Edge(i), block.Extra[0][i])
			}
		}
	}
	for gene := int32(len(n.Genes) - 1); gene >= 0 && err == nil; gene -= int32(1 + len(n.Genes)/10) {
		var indexed []network.Edge
		for group := 0; group < len(n.Groups) && err == nil; group++ {
			var cells netfile.IndexCells
			err = n.ReadCells(group, gene, gene+1, &cells)
			if err == nil {
				indexed = cells.Append(indexed, gene, 0)
			}
		}
		expected := slices.DeleteFunc(slices.Clone(edges), func(e network.Edge) bool { return e.A != gene && e.B != gene })
		if err == nil && (!slices.Equal(indexed, expected) || int(degrees[gene]) != len(expected)) {
			err = fmt.Errorf("gene %d has the degree %d and the index %v, expected %v", gene, degrees[gene], indexed, expected)
		}
	}
	return edges, err
}

func TestWriteReadRoundTrip(t *testing.T) {
	for _, c := range []struct {
		scoring      network.Scoring
		genes, edges int
	}{
		{network.Scoring{Name: network.HRR, LowerIsBetter: true}, 2, 0},
		{network.Scoring{Name: network.HRR, LowerIsBetter: true}, 65535, 150_000},
		{network.Scoring{Name: network.MR, LowerIsBetter: true, Absolute: true}, 70_000, 400_000},
		{network.Scoring{Name: network.Value, Absolute: true}, 50, 7},
		{network.Scoring{Name: network.Value}, 900, 100_000},
		{network.Scoring{Name: "votes"}, 66_000, 90_000},
	} {
		path, expected := writeRandomNetwork(t, c.scoring, c.genes, c.edges)
		if actual := testutil.Must(readAllEdges(path)); !slices.Equal(actual, expected) {
			t.Errorf("%+v: the edges differ", c)
		}
		n := testutil.Must(netfile.Open(path))
		for _, group := range n.Groups {
			if end := group.Start + int64(group.Edges); end != int64(c.edges*group.Tier/100) {
				t.Errorf("%+v: tier %d ends at %d", c, group.Tier, end)
			}
		}
		n.Close()
		if tiers := testutil.Must(filepath.Glob(filepath.Join(path, "edges", "tier=*", "part-0.parquet"))); len(tiers) != 8 {
			t.Errorf("%+v: %d tiers", c, len(tiers))
		}
	}
}

func verifyNetwork(t *testing.T, path string) error {
	stored, err := netfile.Open(path)
	if err != nil {
		return err
	}
	defer stored.Close()
	return stored.Verify(t.Context(), nil)
}

func TestVerifyDetectsInvariantViolations(t *testing.T) {
	first := network.Edge{A: 0, B: 1, RankAB: 1, RankBA: 1, Value: 1, Score: 1}
	for violation, second := range map[string]network.Edge{
		"occurs twice":    {A: 0, B: 1, RankAB: 1, RankBA: 2, Score: 2},
		"wrong order":     {A: 2, B: 1, RankAB: 1, RankBA: 2, Score: 2},
		"impossible rank": {A: 1, B: 2, RankAB: 0, RankBA: 2, Score: 2},
		"does not follow": {A: 1, B: 2, RankAB: 1, RankBA: 1, Score: 2},
	} {
		path := filepath.Join(t.TempDir(), "net")
		writer := testutil.Must(netfile.NewWriter(t.Context(), disk.Target{Path: path}, resource.Limits{}, 0))
		testutil.Must(0, writer.Edges.Add(0, []network.Edge{first, second}, nil))
		testutil.Must(
			writer.Finish(
				t.Context(),
				network.Description{Scoring: network.Scoring{Name: network.HRR, LowerIsBetter: true}},
				[]string{"a", "b", "c"},
				nil,
			),
		)
		writer.Discard()
		if err := verifyNetwork(t, path); !errors.Is(err, disk.ErrCorrupt) || !strings.Contains(err.Error(), violation) {
			t.Errorf("%s: got %v", violation, err)
		}
	}
}

func TestReadDetectsCorruption(t *testing.T) {
	testutil.SkipIfShort(t)
	path, expected := writeRandomNetwork(t, network.Scoring{Name: network.HRR, LowerIsBetter: true}, 9, 20)
	testutil.Must(0, verifyNetwork(t, path))
	random := rand.New(rand.NewPCG(2, 2))
	for _, file := range append(testutil.Must(filepath.Glob(path+"/*.*")), testutil.Must(filepath.Glob(path+"/edges/*/*"))...) {
		original := testutil.Must(os.ReadFile(file))
		detectedCount := 0
		for trial := range 150 {
			corrupt := slices.Clone(original)
			if trial%10 == 0 {
				corrupt = corrupt[:random.IntN(len(corrupt))]
			} else {
				corrupt[random.IntN(len(corrupt))] ^= 1 << random.IntN(8)
			}
			testutil.Must(0, os.WriteFile(file, corrupt, 0o666))
			if verifyNetwork(t, path) == nil {
				t.Fatalf("%s, trial %d: the corruption was not detected", file, trial)
			}
			actual, err := readAllEdges(path)
			if err != nil {
				detectedCount++
			}
			// One flip turns the format version into a newer one.
			if err == nil && !slices.Equal(actual, expected) ||
				err != nil && !errors.Is(err, disk.ErrCorrupt) && !strings.Contains(err.Error(), "format version") {
				t.Fatalf("%s, trial %d: error %v", file, trial, err)
			}
		}
		testutil.Must(0, os.WriteFile(file, original, 0o666))
		if detectedCount < 15 {
			t.Errorf("%s: only %d of the truncations were detected", file, detectedCount)
		}
	}
}

func TestParseAmount(t *testing.T) {
	for text, expected := range map[string]int64{"7": 7, "1.5k": 1500, "10M": 10_000_000, "1e6": 1_000_000, "29%": 29, ".5%": 0, "100%": 100} {
		if actual := netfile.ResolveAmount(testutil.Must(netfile.ParseAmount(text)), 100); actual != expected {
			t.Errorf("%s of 100 is %d, expected %d", text, actual, expected)
		}
	}
	for _, text := range []string{"", "0", "-1", "1.5", "101%", "ten", "1e99", "0x10", "1/2"} {
		if _, err := netfile.ParseAmount(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestReadFailsOnFilesTruncatedWhileOpen(t *testing.T) {
	path, _ := writeRandomNetwork(t, network.Scoring{Name: network.Value}, 900, 50_000)
	n := testutil.Must(netfile.Open(path))
	defer n.Close()
	for _, name := range []string{"index.arrow", "edges/tier=100/part-0.parquet"} {
		testutil.Must(0, os.Truncate(filepath.Join(path, name), 5000))
	}
	lastGroup := len(n.Groups) - 1
	for name, err := range map[string]error{
		"part-0.parquet": n.ReadGroup(lastGroup, n.Groups[lastGroup].Edges, new(network.Block)),
		"index.arrow":    n.ReadCells(lastGroup, 0, 900, new(netfile.IndexCells)),
	} {
		if !errors.Is(err, disk.ErrCorrupt) || !strings.Contains(err.Error(), name) || !strings.Contains(err.Error(), "shrank") {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}

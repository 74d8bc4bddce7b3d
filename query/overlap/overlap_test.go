package overlap

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/query/join"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
	"gonum.org/v1/gonum/stat"
)

// randomNetwork has most of 300 genes, of which one in 20 is left out.
func randomNetwork(t *testing.T, random *rand.Rand, prefix string, scoring network.Scoring) string {
	var genes, exclusionReasons []string
	for gene := range 300 {
		if random.IntN(5) > 0 {
			genes = append(genes, fmt.Sprintf("%s%03d", prefix, gene))
			exclusionReasons = append(exclusionReasons, [20]string{"constant"}[random.IntN(20)])
		}
	}
	var edges []network.Edge
	for a := range int32(len(genes)) {
		for b := a + 1; b < int32(len(genes)); b++ {
			if exclusionReasons[a]+exclusionReasons[b] != "" || random.IntN(len(genes)) < int(a+b)/2 {
				continue
			}
			e := network.Edge{A: a, B: b, RankAB: network.NoRank, RankBA: network.NoRank, Value: random.Float32() - float32(a)/200}
			e.Score = e.Value
			if scoring.IsRanked() {
				e.RankAB = 1 + a/8 + random.Int32N(9)
				e.RankBA = 1 + random.Int32N(9)
				e.Score = netfile.ComputeRankScore(scoring, e.RankAB, e.RankBA)
			}
			edges = append(edges, e)
		}
	}
	path := filepath.Join(t.TempDir(), "net")
	writer := testutil.Must(netfile.NewWriter(t.Context(), disk.Target{Path: path}, resource.Limits{}, 0))
	defer writer.Discard()
	if err := writer.Edges.Add(0, edges, nil); err != nil {
		t.Fatal(err)
	}
	description := network.Description{Scoring: scoring}
	if prefix == "g" { // The HRRs of two built networks take countingSpearman, and all other scores take spearman.
		description.Origin = netfile.Built
	}
	testutil.Must(writer.Finish(t.Context(), description, genes, exclusionReasons))
	return path
}

// referenceNetwork is a network as maps of names.
type referenceNetwork struct {
	edges              map[[2]string]network.Edge
	measured, vertices map[string]bool
}

func newReferenceNetwork(t *testing.T, view *query.View, ids map[string]string) referenceNetwork {
	p := referenceNetwork{map[[2]string]network.Edge{}, map[string]bool{}, map[string]bool{}}
	name := func(gene int32) string { return cmp.Or(ids[view.Genes[gene]], view.Genes[gene]) }
	for gene, reason := range testutil.Must(view.ExclusionReasons()) {
		if reason == "" {
			p.measured[name(int32(gene))] = true
		}
	}
	for edge, err := range view.Edges(t.Context()) {
		a := name(testutil.Must(edge, err).A)
		b := name(edge.B)
		if _, repeated := p.edges[[2]string{min(a, b), max(a, b)}]; !repeated && a != b {
			p.edges[[2]string{min(a, b), max(a, b)}] = edge
			p.vertices[a] = true
			p.vertices[b] = true
		}
	}
	return p
}

func countCommon(a, b map[string]bool) (n int64) {
	for gene := range a {
		if b[gene] {
			n++
		}
	}
	return n
}

func (p referenceNetwork) side(view *query.View, other referenceNetwork) side {
	buildSide := side{Path: view.Path, Vertices: int64(len(p.vertices)), Edges: int64(len(p.edges))}
	for pair := range p.edges {
		if other.measured[pair[0]] && other.measured[pair[1]] {
			buildSide.Comparable++
		}
	}
	return buildSide
}

func checkPair(t *testing.T, actual Pair, x, y *query.View, a, b referenceNetwork) {
	ends := map[string]bool{}
	var values, scores [2][]float64
	for pair, inA := range a.edges {
		if inB, shared := b.edges[pair]; shared {
			ends[pair[0]] = true
			ends[pair[1]] = true
			for i, e := range []network.Edge{inA, inB} {
				values[i] = append(values[i], float64(e.Value))
				scores[i] = append(scores[i], float64(e.Score))
			}
		}
	}
	new(stats.Ranker).Rank(scores[0])
	new(stats.Ranker).Rank(scores[1])
	rho := stat.Correlation(scores[0], scores[1], nil)
	if x.Scoring.LowerIsBetter != y.Scoring.LowerIsBetter {
		rho = -rho
	}
	if r := stat.Correlation(
		values[0],
		values[1],
		nil,
	); !(math.Abs(actual.ValueCorrelation-r) < 1e-12 && math.Abs(actual.RankCorrelation-rho) < 1e-12) {
		t.Errorf("correlations %v and %v, expected %v and %v", actual.ValueCorrelation, actual.RankCorrelation, r, rho)
	}
	expected := Pair{
		A:                a.side(x, b),
		B:                b.side(y, a),
		CommonGenes:      countCommon(a.measured, b.measured),
		SharedVertices:   countCommon(a.vertices, b.vertices),
		SharedEnds:       int64(len(ends)),
		SharedEdges:      int64(len(values[0])),
		ValueCorrelation: actual.ValueCorrelation,
		RankCorrelation:  actual.RankCorrelation,
	}
	// These are estimates, which TestCompareCalibratedPAllowsForHubs covers.
	expected.A.adjacentPairs = actual.A.adjacentPairs
	expected.B.adjacentPairs = actual.B.adjacentPairs
	if actual != expected {
		t.Errorf("got %+v\nexpected %+v", actual, expected)
	}
}

func checkWritten(t *testing.T, path string, sources []referenceNetwork, support int, hasCommonScoring bool) {
	view := testutil.Must(query.Open(t.Context(), path, network.Cut{}, 0))
	defer view.Close()
	count := map[[2]string]int{}
	for _, source := range sources {
		for pair := range source.edges {
			count[pair]++
		}
	}
	for block, err := range view.Blocks(t.Context()) {
		for i := range testutil.Must(block, err).Len() {
			pair := [2]string{view.Genes[block.A[i]], view.Genes[block.B[i]]}
			var scores []float32
			sum := 0.0
			for s, source := range sources {
				edge, has := source.edges[pair]
				if stored := block.Extra[1+s][i]; has && stored != edge.Score || !has && !math.IsNaN(float64(stored)) {
					t.Fatalf("%v has the score %v in network %d, expected %v", pair, stored, s, edge)
				} else if has {
					scores = append(scores, edge.Score)
					sum = sum + float64(edge.Value)
				}
			}
			slices.Sort(scores)
			score := map[bool]float32{true: scores[support-1], false: float32(len(scores))}[hasCommonScoring]
			if block.Extra[0][i] != float32(count[pair]) || block.Score[i] != score || block.Value[i] != float32(sum/float64(len(scores))) {
				t.Fatalf("%v is %v, from the scores %v", pair, block.Edge(i), scores)
			}
			delete(count, pair)
		}
	}
	for pair, n := range count {
		if n >= support {
			t.Fatalf("%v is missing", pair)
		}
	}
}

var (
	hrr     = network.Scoring{Name: network.HRR, LowerIsBetter: true}
	mr      = network.Scoring{Name: network.MR, LowerIsBetter: true}
	byValue = network.Scoring{Name: network.Value}
)

func TestCompareMatchesBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	probes := map[string]string{}
	for probe := range 280 {
		probes[fmt.Sprintf("p%03d", probe)] = fmt.Sprintf("g%03d", random.IntN(300))
	}
	for _, c := range []struct {
		scorings    []network.Scoring
		cut         network.Cut
		firstPrefix string
		support     int
	}{
		{[]network.Scoring{hrr, hrr}, network.Cut{}, "g", 2},
		{[]network.Scoring{hrr, mr, byValue}, network.Cut{Top: "70%"}, "g", 2},
		{[]network.Scoring{hrr, hrr, hrr}, network.Cut{MaxRank: 20, MinValue: new(0.0)}, "p", 2},
		{[]network.Scoring{byValue, mr}, network.Cut{}, "p", 1},
	} {
		var views []*query.View
		var references []referenceNetwork
		for i, scoring := range c.scorings {
			path := randomNetwork(t, random, []string{c.firstPrefix, "g", "g"}[i], scoring)
			views = append(views, testutil.Must(query.Open(t.Context(), path, c.cut, 0)))
			references = append(references, newReferenceNetwork(t, views[i], probes))
			defer views[i].Close()
		}
		options := Options{IDs: probes, MinSupport: c.support, Threads: 1, Memory: 128 << 20}
		spilled := testutil.Must(Compare(t.Context(), views, options)).Pairs
		options.Output.Path = filepath.Join(t.TempDir(), "shared")
		options.Limits = resource.Limits{Threads: 3}
		pairs := testutil.Must(Compare(t.Context(), views, options)).Pairs
		if !slices.Equal(pairs, spilled) {
			t.Errorf("the budget changed %v to %v", pairs, spilled)
		}
		for a := range views {
			for b := a + 1; b < len(views); b, pairs = b+1, pairs[1:] {
				checkPair(t, pairs[0], views[a], views[b], references[a], references[b])
			}
		}
		checkWritten(t, options.Output.Path, references, c.support, c.scorings[0] == c.scorings[1])
		if _, err := Compare(t.Context(), views, Options{}); errors.Is(err, join.ErrNoCommonGene) != (c.firstPrefix == "p") {
			t.Errorf("without the map: %v", err)
		}
	}
}

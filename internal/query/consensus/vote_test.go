package consensus_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/query/consensus"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
)

type pair [2]string

// study is a network, with its genes and edges by ID.
type study struct {
	view     *query.View
	measured map[string]bool
	scores   map[pair]float64
}

// newStudy returns a network of mutual ranks with many ties, among most of 90 genes. aliases
// renames some of them to others.
func newStudy(t *testing.T, random *rand.Rand, cut network.Cut, aliases map[string]string) study {
	s := study{measured: map[string]bool{}, scores: map[pair]float64{}}
	var genes, leftOut []string
	for gene := range 90 {
		if random.IntN(5) > 0 {
			genes = append(genes, fmt.Sprintf("g%02d", gene))
			leftOut = append(leftOut, [15]string{"constant"}[random.IntN(15)])
		}
	}
	scoring := network.Scoring{Name: network.MR, LowerIsBetter: true}
	pending := testutil.Must(netfile.NewWriter(t.Context(), disk.Target{Path: filepath.Join(t.TempDir(), "net")}, resource.Limits{}, 0))
	defer pending.Discard()
	var edges []network.Edge
	for b := range int32(len(genes)) {
		for a := range b {
			if leftOut[a]+leftOut[b] == "" && random.IntN(2) == 0 {
				ab := 1 + random.Int32N(6)
				ba := 1 + random.Int32N(9)
				edges = append(
					edges,
					network.Edge{A: a, B: b, RankAB: ab, RankBA: ba, Value: random.Float32(),
						Score: netfile.ComputeRankScore(scoring, ab, ba)},
				)
			}
		}
	}
	if err := pending.Edges.Add(0, edges, nil); err != nil {
		t.Fatal(err)
	}
	testutil.Must(pending.Finish(t.Context(), network.Description{Scoring: scoring}, genes, leftOut))
	s.view = testutil.Must(query.Open(t.Context(), filepath.Join(pending.Limits.TempDir, "net"), cut, 0))
	t.Cleanup(s.view.Close)
	name := func(gene int32) string { return cmp.Or(aliases[genes[gene]], genes[gene]) }
	for gene, reason := range leftOut {
		if reason == "" {
			s.measured[name(int32(gene))] = true
		}
	}
	for edge, err := range s.view.Edges(t.Context()) {
		a := name(testutil.Must(edge, err).A)
		b := name(edge.B)
		if p := (pair{min(a, b), max(a, b)}); a != b && s.scores[p] == 0 {
			s.scores[p] = float64(edge.Score)
		}
	}
	return s
}

// points returns the contribution of the study to each pair, by the definitions.
func (s study) points(options consensus.VoteOptions, allGenes int) func(p pair) float64 {
	sorted := slices.Sorted(maps.Values(s.scores))
	genes := float64(len(s.measured))
	best := sorted[0]
	worst := sorted[len(sorted)-1]
	pairs := genes * (genes - 1) / 2
	return func(p pair) float64 {
		score, has := s.scores[p]
		switch method := options.Method; {
		case method == "mean-rank" || method == "rank-fusion" && has:
			rank := (float64(len(sorted)) + 1 + pairs) / 2
			if has {
				better, _ := slices.BinarySearch(sorted, score)
				through, _ := slices.BinarySearch(sorted, score+1e-9)
				rank = float64(better+1+through) / 2
			}
			if method == "rank-fusion" {
				return 5 * genes / (5*genes + rank)
			}
			return rank / pairs * float64(stats.CountPairs(allGenes))
		case method == "mean-logit":
			score = cmp.Or(score, (worst+genes)/2)
			return math.Log2((genes - score) / score)
		case method == "mean-score" && !options.Rescale:
			return cmp.Or(score, worst)
		case !has:
			return 0
		case method == "votes":
			return 1
		}
		return (worst - score) / (worst - best)
	}
}

// oracle returns each edge's score and then its extra columns.
func oracle(studies []study, options consensus.VoteOptions) map[pair][]float64 {
	genes := map[string]bool{}
	expected := map[pair][]float64{}
	for _, s := range studies {
		maps.Copy(genes, s.measured)
		for p := range s.scores {
			expected[p] = nil
		}
	}
	var points []func(pair) float64
	for _, s := range studies {
		points = append(points, s.points(options, len(genes)))
	}
	for p := range expected {
		var sum, support, measured, weightedSum, totalWeight float64
		groups := map[string][3]float64{} // networks, support and points
		for i, s := range studies {
			has := min(1, s.scores[p])
			weight := 1.0
			if options.Weights != nil {
				weight = options.Weights[i]
			}
			weightedSum += weight * points[i](p)
			totalWeight += weight
			if s.measured[p[0]] && s.measured[p[1]] {
				sum = sum + points[i](p)
				support = support + has
				measured = measured + 1
			}
			if options.Groups != nil {
				g := groups[options.Groups[i]]
				groups[options.Groups[i]] = [3]float64{g[0] + 1, g[1] + has, g[2] + points[i](p)}
			}
		}
		var confidence, methods float64
		for _, g := range groups {
			if 2*g[1] >= g[0] {
				confidence = confidence + g[2]/g[0]/float64(len(groups))
				methods = methods + 1
			}
		}
		switch {
		case int(support) < options.MinSupport || options.Method == "two-step" && 2*int(methods) <= len(groups):
			delete(expected, p)
		case options.Method == "two-step":
			expected[p] = []float64{confidence, support, methods}
		case options.Method == "rank-fusion":
			expected[p] = []float64{weightedSum / totalWeight, support}
		case options.Method == "votes":
			expected[p] = []float64{sum, support}
		default:
			expected[p] = []float64{sum / measured, support, measured}
		}
	}
	return expected
}

func viewsOf(studies []study) (views []*query.View) {
	for _, s := range studies {
		views = append(views, s.view)
	}
	return views
}

func checkVote(t *testing.T, studies []study, options consensus.VoteOptions) {
	t.Helper()
	dir := t.TempDir()
	options.Output.Path = filepath.Join(dir, "out")
	options.Limits = resource.Limits{Threads: 3}
	manifest := testutil.Must(consensus.Vote(t.Context(), viewsOf(studies), options))
	expected := oracle(studies, options)
	view := testutil.Must(query.Open(t.Context(), options.Output.Path, network.Cut{}, 0))
	defer view.Close()
	if len(expected) < 100 || view.Counts.Edges != int64(len(expected)) {
		t.Fatalf("%s: %d edges, expected %d", options.Method, view.Counts.Edges, len(expected))
	}
	for block, err := range view.Blocks(t.Context()) {
		for i := range testutil.Must(block, err).Len() {
			p := pair{view.Genes[block.A[i]], view.Genes[block.B[i]]}
			actual := []float32{block.Score[i]}
			for _, column := range block.Extra {
				actual = append(actual, column[i])
			}
			if !slices.EqualFunc(
				actual,
				expected[p],
				func(a float32, b float64) bool { return math.Abs(float64(a)-b) <= 1e-6*max(1, math.Abs(b)) },
			) {
				t.Fatalf("%s: %v has %v, expected %v", options.Method, p, actual, expected[p])
			}
		}
	}
	if entries := testutil.Must(os.ReadDir(dir)); len(entries) != 1 {
		t.Errorf("%s left %v", options.Method, entries)
	}
	options.Output.Force = true
	options.Limits = resource.Limits{Threads: 1, Memory: 132 << 20}
	if again := testutil.Must(consensus.Vote(t.Context(), viewsOf(studies), options)); again.Checksum != manifest.Checksum {
		t.Errorf("%s depends on the budget", options.Method)
	}
}

func newStudies(t *testing.T, n int, cut network.Cut, aliases map[string]string) (studies []study) {
	random := rand.New(rand.NewPCG(7, uint64(n)))
	for range n {
		studies = append(studies, newStudy(t, random, cut, aliases))
	}
	return studies
}

func TestVoteMatchesDefinitions(t *testing.T) {
	for _, cut := range []network.Cut{{}, {Top: "70%"}} {
		studies := newStudies(t, 7, cut, nil)
		for _, options := range []consensus.VoteOptions{
			{Method: "votes", MinSupport: 2}, {Method: "mean-score"}, {Method: "mean-score", Rescale: true},
			{Method: "mean-rank"}, {Method: "mean-logit", MinSupport: 2},
			{Method: "rank-fusion"}, {Method: "rank-fusion", Weights: []float64{4, 1, 1, 0.5, 2, 1, 3}},
			{Method: "two-step", Groups: []string{"a", "b", "a", "c", "b", "a", "c"}},
		} {
			checkVote(t, studies, options)
		}
	}
}

func TestVoteCountsRenamedGenesOnce(t *testing.T) {
	aliases := map[string]string{"g03": "g80", "g40": "g80", "g77": "g10"}
	studies := newStudies(t, 3, network.Cut{}, aliases)
	checkVote(t, studies, consensus.VoteOptions{Method: "votes", IDMap: aliases})
	checkVote(t, studies, consensus.VoteOptions{Method: "mean-score", IDMap: aliases})
}

func TestVoteReportsSufficientMemory(t *testing.T) {
	views := viewsOf(newStudies(t, 2, network.Cut{}, nil))
	options := consensus.VoteOptions{Output: disk.Target{Path: filepath.Join(t.TempDir(), "out")}, Memory: 1 << 20}
	_, err := consensus.Vote(t.Context(), views, options)
	memoryError, isMemoryError := errors.AsType[*resource.MemoryError](err)
	if !isMemoryError || memoryError.Limit != 1<<20 {
		t.Fatal(err)
	}
	options.Memory = memoryError.Required
	testutil.Must(consensus.Vote(t.Context(), views, options))
}

func TestVoteExcludesGenesThatCannotHaveEdges(t *testing.T) {
	studies := newStudies(t, 4, network.Cut{}, nil)
	for _, c := range []struct {
		options consensus.VoteOptions
		// isEligible receives whether each network measured a gene.
		isEligible func(a, b, c, d bool) bool
	}{
		{consensus.VoteOptions{}, func(a, b, c, d bool) bool { return a || b || c || d }},
		{consensus.VoteOptions{MinSupport: 4}, func(a, b, c, d bool) bool { return a && b && c && d }},
		{
			consensus.VoteOptions{Method: "two-step", Groups: []string{"x", "x", "x", "y"}},
			func(a, b, c, d bool) bool { return (a && b || a && c || b && c) && d },
		},
	} {
		c.options.Output.Path = filepath.Join(t.TempDir(), "out")
		testutil.Must(consensus.Vote(t.Context(), viewsOf(studies), c.options))
		view := testutil.Must(query.Open(t.Context(), c.options.Output.Path, network.Cut{}, 0))
		t.Cleanup(view.Close)
		for gene, reason := range testutil.Must(view.ExclusionReasons()) {
			id := view.Genes[gene]
			expected := c.isEligible(studies[0].measured[id], studies[1].measured[id], studies[2].measured[id], studies[3].measured[id])
			if (reason == "") != expected {
				t.Errorf("%+v: %s has the exclusion reason %q, expected eligibility %v", c.options, id, reason, expected)
			}
		}
	}
}

package consensus_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/query/consensus"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
	"gonum.org/v1/gonum/floats"
)

// newModularCounts returns geneCount genes in modules of 10, in 30 samples. A factor that all genes
// have makes most pairs pass the cut-off of TOM. The last gene fails the filters.
func newModularCounts(geneCount int) (c counts) {
	random := rand.New(rand.NewPCG(7, 8))
	global := make([]float64, 30)
	activity := make([]float64, len(global))
	for s := range global {
		c.samples = append(c.samples, fmt.Sprint("s", s))
		global[s] = random.NormFloat64()
	}
	for gene := range geneCount {
		row := make([]float64, len(global))
		for s := range row {
			if gene%10 == 0 {
				activity[s] = random.NormFloat64()
			}
			row[s] = math.Round(300 * math.Exp(0.8*global[s]+0.5*activity[s]+0.3*random.NormFloat64()))
		}
		c.genes = append(c.genes, fmt.Sprintf("g%03d", gene))
		c.rows = append(c.rows, row)
	}
	c.genes = append(c.genes, "rare")
	c.rows = append(c.rows, make([]float64, len(global)))
	return c
}

func newFusionOptions() consensus.Options {
	options := fastOptions()
	options.Method = "rank-fusion"
	return options
}

// readEdges returns the edges of the network at path, best first, as pairs of IDs and their scores.
func readEdges(t *testing.T, path string) (pairs []pair, scores []float64) {
	view := openView(t, path)
	for edge, err := range view.Edges(t.Context()) {
		pairs = append(pairs, pair{view.Genes[testutil.Must(edge, err).A], view.Genes[edge.B]})
		scores = append(scores, float64(edge.Score))
	}
	return pairs, scores
}

// computeReferenceVotes returns the fused rank and the support of each pair among the best 50·geneCount
// edges of any of initials.
func computeReferenceVotes(t *testing.T, initials []consensus.Initial, geneCount int) (ranks, supports map[pair]float64) {
	ranks = map[pair]float64{}
	supports = map[pair]float64{}
	for _, n := range initials {
		weight := 0.5
		if n.Measure != engine.Pearson {
			weight /= float64(len(initials) - 1)
		}
		pairs, scores := readEdges(t, n.Path)
		scores = scores[:min(len(scores), 50*geneCount)]
		for i, score := range scores {
			first := slices.Index(scores, score)
			tieCount := floats.Count(func(other float64) bool { return other == score }, scores)
			position := float64(first) + float64(tieCount+1)/2
			ranks[pairs[i]] += weight / (1 + position/float64(5*geneCount))
			supports[pairs[i]]++
		}
	}
	return ranks, supports
}

func TestRunRankFusionMatchesBruteForce(t *testing.T) {
	const geneCount = 150
	c := newModularCounts(geneCount)
	path := filepath.Join(t.TempDir(), "net")
	result := testutil.Must(consensus.Run(t.Context(), c.reader(), path, newFusionOptions()))
	ranks, supports := computeReferenceVotes(t, result.Initial, geneCount)
	pairs, scores := readEdges(t, path)
	if len(pairs) != 50*geneCount || len(ranks) <= len(pairs) || result.Initial[1].Edges <= 50*geneCount {
		t.Fatalf("%d of %d pairs are edges, and TOM has %d; expected both to be cut to %d",
			len(pairs), len(ranks), result.Initial[1].Edges, 50*geneCount)
	}

	var weights [geneCount][geneCount]float64
	minRank := 1.0
	for _, p := range pairs {
		a, b := slices.Index(c.genes, p[0]), slices.Index(c.genes, p[1])
		weights[a][b] = ranks[p]
		weights[b][a] = ranks[p]
		minRank = min(minRank, ranks[p])
		delete(ranks, p)
	}
	for p, rank := range ranks {
		if rank > minRank+1e-7 {
			t.Fatalf("%v has the fused rank %v but no edge, and an edge has %v", p, rank, minRank)
		}
	}
	var actualSupports []float32
	for block, err := range openView(t, path).Blocks(t.Context()) {
		actualSupports = append(actualSupports, testutil.Must(block, err).Extra[0]...)
	}
	for i, p := range pairs {
		a, b := slices.Index(c.genes, p[0]), slices.Index(c.genes, p[1])
		meanConnectivity := (floats.Sum(weights[a][:]) + floats.Sum(weights[b][:])) / 2
		overlap := (weights[a][b] + floats.Dot(weights[a][:], weights[b][:])) / (meanConnectivity + 1 - weights[a][b])
		expected := math.Sqrt(weights[a][b] * overlap)
		if math.Abs(scores[i]-expected) > 1e-6 || float64(actualSupports[i]) != supports[p] {
			t.Fatalf("%v has the score %v and the support %v, expected %v and %v",
				p, scores[i], actualSupports[i], expected, supports[p])
		}
	}
	if reasons := testutil.Must(openView(t, path).ExclusionReasons()); reasons[geneCount] == "" {
		t.Error("the filtered gene has no exclusion reason")
	}
}

func TestRunRankFusionWhitensAsAuto(t *testing.T) {
	c := newModularCounts(60)
	options := newFusionOptions()
	options.Scales = []string{"raw"}
	result := testutil.Must(consensus.Run(t.Context(), c.reader(), filepath.Join(t.TempDir(), "net"), options))
	path := filepath.Join(t.TempDir(), "auto")
	testutil.Must(engine.BuildFrom(t.Context(), c.reader(), path, engine.Options{
		Rank: engine.Unranked, Cut: network.Cut{MinValue: new(0.0)},
		Normalize: normalize.Recipe{Steps: []string{"low-count", "low-variation", "auto"}},
	}))
	expectedPairs, expectedScores := readEdges(t, path)
	pairs, scores := readEdges(t, result.Initial[0].Path)
	if len(pairs) == 0 || !slices.Equal(pairs, expectedPairs) || !floats.EqualApprox(scores, expectedScores, 1e-6) {
		t.Errorf("the %d whitened edges differ from the %d positive ones of auto", len(pairs), len(expectedPairs))
	}
}

func TestRunRankFusionDeterministic(t *testing.T) {
	testutil.SkipIfShort(t)
	c := newModularCounts(150)
	options := newFusionOptions()
	options.Scales = []string{"raw"}
	options.Threads = 1
	expected := testutil.Must(consensus.Run(t.Context(), c.reader(), filepath.Join(t.TempDir(), "net"), options))

	slices.Reverse(c.genes)
	slices.Reverse(c.rows)
	options.Limits = resource.Limits{Threads: 5, Memory: 192 << 20}
	path := filepath.Join(t.TempDir(), "net")
	for _, reused := range []string{"----", "rrrr"} {
		actual := testutil.Must(consensus.Run(t.Context(), c.reader(), path, options))
		if actual.Checksum != expected.Checksum || formatReused(actual) != reused || actual.Initial[0].Limited {
			t.Errorf("checksum %s, reused %s and limited %v; expected %s, %s and false",
				actual.Checksum, formatReused(actual), actual.Initial[0].Limited, expected.Checksum, reused)
		}
	}
}

func TestRunRankFusionAppliesInitialTop(t *testing.T) {
	options := newFusionOptions()
	options.Scales = []string{"raw"}
	options.InitialTop = "30"
	result := testutil.Must(consensus.Run(t.Context(), newCounts().reader(), filepath.Join(t.TempDir(), "net"), options))
	if whitened := result.Initial[0]; whitened.Edges != 30 || !whitened.Limited {
		t.Errorf("the whitened network is %+v, expected a limit of 30 edges", whitened)
	}
}

func TestRunRankFusionNotLimitedByNegativeCorrelations(t *testing.T) {
	options := newFusionOptions()
	options.Scales = []string{"raw"}
	options.InitialTop = "100%"
	result := testutil.Must(consensus.Run(t.Context(), newModularCounts(60).reader(), filepath.Join(t.TempDir(), "net"), options))
	if whitened := result.Initial[0]; whitened.Limited || result.Parameters["limited_networks"] != nil {
		t.Errorf("the whitened network is %+v and limited_networks is %v, expected no limit",
			whitened, result.Parameters["limited_networks"])
	}
}

func TestRunRankFusionChecksMemoryBeforeBuilds(t *testing.T) {
	testutil.SkipIfShort(t)
	genes := make([]string, 200_000)
	for gene := range genes {
		genes[gene] = fmt.Sprint("g", gene)
	}
	rows := slices.Repeat([][]float64{{20, 400, 30, 900, 50, 70}}, len(genes))
	reader := testutil.Must(matrix.FromRows(genes, []string{"a", "b", "c", "d", "e", "f"}, rows))
	options := newFusionOptions()
	options.Memory = 256 << 20
	_, err := consensus.Run(t.Context(), reader, filepath.Join(t.TempDir(), "net"), options)
	const graphBytes = 24 * 50 * 200_000
	memoryError, ok := errors.AsType[*resource.MemoryError](err)
	if !ok || memoryError.Required < resource.ProcessBytes+graphBytes {
		t.Errorf("got %v, expected a memory error for the graph of 10 million edges", err)
	}
}

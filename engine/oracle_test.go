package engine_test

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"sort"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/query"
	"gonum.org/v1/gonum/floats"
)

// testMatrix is a matrix in memory, with its genes in ID order.
type testMatrix [][]float64

func (s testMatrix) openReader(t testing.TB, order []int) *matrix.Reader {
	genes := make([]string, len(s))
	rows := make([][]float64, len(s))
	samples := make([]string, len(s[0]))
	for i := range s {
		gene := i
		if order != nil {
			gene = order[i]
		}
		genes[i] = fmt.Sprintf("g%06d", gene)
		rows[i] = s[gene]
	}
	for i := range samples {
		samples[i] = fmt.Sprint("s", i)
	}
	reader, err := matrix.FromRows(genes, samples, rows)
	if err != nil {
		t.Fatal(err)
	}
	return reader
}

func (s testMatrix) build(t testing.TB, order []int, options engine.Options) string {
	t.Helper()
	if options.Normalize.Steps == nil {
		options.Normalize.Steps = []string{"none"}
	}
	path := filepath.Join(t.TempDir(), "net")
	if _, err := engine.BuildFrom(t.Context(), s.openReader(t, order), path, options); err != nil {
		t.Fatal(err)
	}
	return path
}

func readEdges(t testing.TB, path string) (*query.View, []network.Edge) {
	t.Helper()
	view, err := query.Open(t.Context(), path, network.Cut{}, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(view.Close)
	var edges []network.Edge
	for edge, err := range view.Edges(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		edges = append(edges, edge)
	}
	return view, edges
}

// oracle holds every value and rank, computed straight from the definitions.
type oracle struct {
	options engine.Options
	genes   []int // those that vary
	values  [][]float64
	ranks   [][]int32
}

func computeUnitVector(row []float64, spearman bool) []float64 {
	x := slices.Clone(row)
	if spearman {
		sorted := slices.Sorted(slices.Values(row))
		for s, value := range row {
			below := sort.SearchFloat64s(sorted, value)
			atMost := sort.SearchFloat64s(sorted, math.Nextafter(value, math.Inf(1)))
			x[s] = float64(below+1+atMost) / 2
		}
	}
	// The second pass removes what rounding left of a huge mean.
	for range 2 {
		mean := 0.0
		for _, value := range x {
			mean += value / float64(len(x))
		}
		for s := range x {
			x[s] -= mean
		}
	}
	norm := 0.0
	for _, value := range x {
		norm = math.Hypot(norm, value)
	}
	for s := range x {
		x[s] /= norm
	}
	return x
}

// correlate is over the samples that both genes have. It is NaN if they are too few, or either is constant there.
func correlate(a, b []float64, options engine.Options) float64 {
	var x, y []float64
	for s := range a {
		if !math.IsNaN(a[s]) && !math.IsNaN(b[s]) {
			x = append(x, a[s])
			y = append(y, b[s])
		}
	}
	if len(x) < cmp.Or(int(options.MinOverlap), max(3, (len(a)+1)/2)) || slices.Min(x) == slices.Max(x) || slices.Min(y) == slices.Max(y) {
		return math.NaN()
	}
	return floats.Dot(computeUnitVector(x, options.Measure == engine.Spearman), computeUnitVector(y, options.Measure == engine.Spearman))
}

func newOracle(s testMatrix, options engine.Options) *oracle {
	o := &oracle{options: options, values: make([][]float64, len(s)), ranks: make([][]int32, len(s))}
	units := make([][]float64, len(s)) // of complete genes, to save time
	for gene, row := range s {
		if !math.IsNaN(correlate(row, row, options)) {
			o.genes = append(o.genes, gene)
			o.values[gene] = make([]float64, len(s))
			o.ranks[gene] = make([]int32, len(s))
		}
		if !floats.HasNaN(row) {
			units[gene] = computeUnitVector(row, options.Measure == engine.Spearman)
		}
	}
	for i, a := range o.genes {
		for _, b := range o.genes[:i] {
			if units[a] != nil && units[b] != nil {
				o.values[a][b] = floats.Dot(units[a], units[b])
			} else {
				o.values[a][b] = correlate(s[a], s[b], options)
			}
			o.values[b][a] = o.values[a][b]
		}
	}
	return o.computeRanks()
}

// computeRanks sets the ranks of the values.
func (o *oracle) computeRanks() *oracle {
	for _, a := range o.genes {
		var sortKeys []float64
		for _, b := range o.genes {
			if b != a && !math.IsNaN(o.values[a][b]) {
				sortKeys = append(sortKeys, o.getSortKey(a, b))
			}
		}
		slices.Sort(sortKeys)
		for _, b := range o.genes {
			if o.options.Ties == engine.TiesMin {
				o.ranks[a][b] = int32(1 + len(sortKeys) - sort.SearchFloat64s(sortKeys, math.Nextafter(o.getSortKey(a, b)+1e-8, 2)))
			} else {
				o.ranks[a][b] = int32(len(sortKeys) - sort.SearchFloat64s(sortKeys, o.getSortKey(a, b)-1e-8))
			}
		}
	}
	return o
}

func (o *oracle) getSortKey(a, b int) float64 {
	if o.options.Absolute {
		return math.Abs(o.values[a][b])
	}
	return o.values[a][b]
}

// getCost returns a pair's score, turned so that lower is better.
func (o *oracle) getCost(a, b int) float64 {
	switch o.options.Rank {
	case engine.Unranked:
		return -o.getSortKey(a, b)
	case engine.MR:
		return float64(float32(math.Sqrt(float64(o.ranks[a][b]) * float64(o.ranks[b][a]))))
	}
	return float64(max(o.ranks[a][b], o.ranks[b][a]))
}

const valueTolerance = 1e-6

// check compares a network with the oracle. Ranks must be equal. Stored values
// may be off by 1e-6, so only a pair that close to a boundary may fall either side.
func (o *oracle) check(t testing.TB, path string) {
	t.Helper()
	view, edges := readEdges(t, path)
	cut := o.options.Cut
	stored := map[[2]int]bool{}
	for i, edge := range edges {
		a := int(edge.A)
		b := int(edge.B)
		stored[[2]int{a, b}] = true
		expected := network.Edge{
			A:      edge.A,
			B:      edge.B,
			RankAB: o.ranks[a][b],
			RankBA: o.ranks[b][a],
			Value:  edge.Value,
			Score:  float32(o.getCost(a, b)),
		}
		if o.options.Rank == engine.Unranked {
			expected.RankAB = network.NoRank
			expected.RankBA = network.NoRank
			expected.Score = netfile.GetSortKey(view.Scoring, edge.Value)
		}
		switch {
		case a >= b || edge != expected || !(math.Abs(float64(edge.Value)-o.values[a][b]) <= valueTolerance):
			t.Fatalf("actual %+v, expected %+v with the value %v", edge, expected, o.values[a][b])
		case i > 0 && !isInEdgeOrder(edges[i-1], edge, view.Scoring):
			t.Fatalf("%+v comes before %+v", edges[i-1], edge)
		case cut.MaxRank > 0 && edge.Score > float32(cut.MaxRank),
			cut.MinValue != nil && netfile.GetSortKey(view.Scoring, edge.Value) < float32(*cut.MinValue):
			t.Fatalf("%+v is outside the cut", edge)
		}
	}
	pairs := int64(len(o.genes) * (len(o.genes) - 1) / 2)
	top := max(10_000, pairs/50)
	if cut.Top != "" {
		top = netfile.ResolveAmount(cut.Top, pairs)
	} else if cut.MaxRank > 0 || cut.MinValue != nil && o.options.Rank == engine.Unranked {
		top = pairs
	}
	if int64(len(edges)) > top || len(stored) != len(edges) || view.Counts.Excluded != len(o.values)-len(o.genes) {
		t.Fatalf(
			"%d edges of %d pairs and %d genes left out; expected the top %d of %d genes",
			len(edges),
			len(stored),
			view.Counts.Excluded,
			top,
			len(o.genes),
		)
	}
	for i, b := range o.genes {
		for _, a := range o.genes[:i] {
			if stored[[2]int{a, b}] || math.IsNaN(o.values[a][b]) ||
				cut.MinValue != nil && o.getSortKey(a, b) < *cut.MinValue+valueTolerance {
				continue
			}
			if o.isCertainlyWithin(a, b, view.CompleteTo) {
				t.Fatalf(
					"the pair %d, %d (ranks %d, %d; value %v) is missing, though the network claims to be complete that far",
					a,
					b,
					o.ranks[a][b],
					o.ranks[b][a],
					o.values[a][b],
				)
			}
			outside := cut.MaxRank > 0 && float32(o.getCost(a, b)) > float32(cut.MaxRank)
			if !outside && (int64(len(edges)) < top || top > 0 && o.isCertainlyBefore(a, b, edges[top-1])) {
				t.Fatalf("the pair %d, %d (ranks %d, %d; value %v) is missing", a, b, o.ranks[a][b], o.ranks[b][a], o.values[a][b])
			}
		}
	}
}

func (o *oracle) isCertainlyWithin(a, b int, score *float32) bool {
	if score != nil && o.options.Rank == engine.Unranked {
		return o.getSortKey(a, b) > float64(*score)+valueTolerance
	}
	return score == nil || o.getCost(a, b) <= float64(*score)
}

func (o *oracle) isCertainlyBefore(a, b int, last network.Edge) bool {
	c := int(last.A)
	d := int(last.B)
	if o.options.Rank != engine.Unranked && o.getCost(a, b) != o.getCost(c, d) {
		return o.getCost(a, b) < o.getCost(c, d)
	}
	return o.getSortKey(a, b) > o.getSortKey(c, d)+2*valueTolerance
}

func isInEdgeOrder(first, second network.Edge, scoring network.Scoring) bool {
	switch {
	case first.Score != second.Score:
		return first.Score < second.Score == scoring.LowerIsBetter
	case netfile.GetSortKey(scoring, first.Value) != netfile.GetSortKey(scoring, second.Value):
		return netfile.GetSortKey(scoring, first.Value) > netfile.GetSortKey(scoring, second.Value)
	}
	return first.A < second.A || first.A == second.A && first.B < second.B
}

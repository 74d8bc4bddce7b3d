package engine_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
)

// applyPCIT removes the oracle's edges by the definition of PCIT.
func applyPCIT(reference *oracle, tolerance string) *oracle {
	r := make(testMatrix, len(reference.values))
	for _, gene := range reference.genes {
		r[gene] = append(r[gene], reference.values[gene]...)
	}
	undefined := func(r float64) bool { return math.Abs(r) <= 1e-12 || math.Abs(r) >= 1-1e-12 }
	ratio := func(x, y, z float64) float64 { return math.Abs((x - y*z) / math.Sqrt((1-y*y)*(1-z*z)) / x) }
	return reference.setValues(func(a, b int) float64 {
		x := r[a][b]
		if math.Abs(x) <= 1e-12 {
			return math.NaN()
		}
		for _, k := range reference.genes {
			y, z := r[a][k], r[b][k]
			if k == a || k == b || undefined(x) || undefined(y) || undefined(z) {
				continue
			}
			p := ratio(x, y, z)
			q := ratio(y, x, z)
			s := ratio(z, x, y)
			epsilon := (p + q + s) / 3
			switch tolerance {
			case "min":
				epsilon = min(p, q, s)
			case "max":
				epsilon = max(p, q, s)
			}
			if math.Abs(x) < epsilon*math.Abs(y) && math.Abs(x) < epsilon*math.Abs(z) {
				return math.NaN()
			}
		}
		return x
	})
}

// requireSameEdges checks that a network holds just the pairs that have a value.
func (o *oracle) requireSameEdges(t *testing.T, path string) {
	t.Helper()
	expected := 0
	for i, a := range o.genes {
		for _, b := range o.genes[:i] {
			if !math.IsNaN(o.values[a][b]) {
				expected++
			}
		}
	}
	view, edges := readEdges(t, path)
	if len(edges) != expected {
		t.Fatalf("%d edges, expected %d", len(edges), expected)
	}
	for _, e := range edges {
		if !(math.Abs(float64(e.Value)-o.values[e.A][e.B]) < valueTolerance) || e.Score != netfile.GetSortKey(view.Scoring, e.Value) {
			t.Fatalf("the edge %+v should have the value %v", e, o.values[e.A][e.B])
		}
	}
}

func TestPCITEqualsOracle(t *testing.T) {
	for seed := range 24 {
		if testing.Short() && seed >= 6 {
			break
		}
		random := rand.New(rand.NewPCG(uint64(seed), 21))
		genes := chooseOne(random, 2, 3, 17, 70, 150, 330)
		samples := chooseOne(random, 4, 5, 30, 200)
		options := engine.Options{Measure: engine.PCIT, Tolerance: []string{"mean", "min", "max"}[seed%3], Absolute: true}
		t.Run(fmt.Sprintf("seed %d %s %dx%d", seed, options.Tolerance, genes, samples), func(t *testing.T) {
			t.Parallel()
			rows := generateShaped(random, chooseOne(random, 0, 0, 1, 5), genes, samples)
			if seed%4 == 3 {
				// Float32 cannot decide the trios of nearly equal genes.
				for gene := 5; gene < min(genes, 60); gene++ {
					for s := range samples {
						rows[gene][s] = rows[gene%5][s] * (1 + 0.003*random.NormFloat64())
					}
				}
			}
			if genes > 3 {
				clear(rows[3])
			}
			path := rows.build(t, nil, options)
			applyPCIT(newOracle(rows, options), options.Tolerance).requireSameEdges(t, path)
			options.Kernel = chooseOne(random, listKernels()...)
			options.Threads = 1
			options.Memory = findMinMemory(t, rows, options)
			requireSameFiles(t, "in the minimum memory", readFiles(t, rows.build(t, random.Perm(genes), options)), readFiles(t, path))
		})
	}
}

// TestPCITResolvesBorderlineTrios genes are adjusted until their weakest edge is within about 1e-9 of removal, on either side.
func TestPCITResolvesBorderlineTrios(t *testing.T) {
	for seed := range 12 {
		random := rand.New(rand.NewPCG(uint64(seed), 22))
		options := engine.Options{Measure: engine.PCIT, Tolerance: []string{"mean", "min", "max"}[seed%3]}
		noise := make(testMatrix, 3)
		for range 300 {
			for gene := range noise {
				noise[gene] = append(noise[gene], random.NormFloat64())
			}
		}
		generateTrio := func(hub float64) testMatrix {
			rows := testMatrix{nil, nil, nil}
			for s := range noise[0] {
				x := noise[0][s] + 0.5*noise[1][s]
				y := noise[1][s] + 0.5*noise[0][s]*float64(seed%2)
				rows[0], rows[1], rows[2] = append(rows[0], x), append(rows[1], y), append(rows[2], hub*(x+y)+noise[2][s])
			}
			return rows
		}
		removed := func(hub float64) bool {
			return math.IsNaN(applyPCIT(newOracle(generateTrio(hub), options), options.Tolerance).values[0][1])
		}
		low, high := 0.1, 50.0
		if removed(low) || !removed(high) {
			t.Fatalf("seed %d has no border", seed)
		}
		for high-low > 1e-12 {
			if middle := (low + high) / 2; removed(middle) {
				high = middle
			} else {
				low = middle
			}
		}
		for _, hub := range []float64{low - 1e-9, high + 1e-9} {
			rows := generateTrio(hub)
			applyPCIT(newOracle(rows, options), options.Tolerance).requireSameEdges(t, rows.build(t, nil, options))
		}
	}
}

func TestPCITPerfectAndOrthogonalPairs(t *testing.T) {
	rows := testMatrix{{1, 1, -1, -1}, {3, 3, 7, 7}, {1, -1, 1, -1}}
	if _, edges := readEdges(
		t,
		rows.build(t, nil, engine.Options{Measure: engine.PCIT}),
	); len(edges) != 1 || edges[0].B != 1 ||
		edges[0].Value != -1 {
		t.Fatalf("actual %+v", edges)
	}
}

func TestPCITRanksRetainedEdges(t *testing.T) {
	rows := generateModular(rand.New(rand.NewPCG(3, 23)), 120, 20)
	for _, rank := range []engine.Rank{engine.HRR, engine.MR} {
		options := engine.Options{Measure: engine.PCIT, Rank: rank, Absolute: true, Cut: network.Cut{MaxRank: 6}}
		applyPCIT(newOracle(rows, options), "mean").check(t, rows.build(t, nil, options))
	}
}

func TestARACNEEqualsOracle(t *testing.T) {
	for seed, genes := range []int{2, 3, 40, 70, 150, 330} {
		if testing.Short() && genes > 70 {
			break
		}
		random := rand.New(rand.NewPCG(uint64(seed), 24))
		rows := generateShaped(random, seed%2, genes, 30)
		epsilon := []float64{0.05, 0, 0.2}[seed%3]
		_, all := readEdges(t, rows.build(t, nil, engine.Options{Measure: engine.MI, Rank: engine.Unranked, Cut: network.Cut{Top: "100%"}}))
		information := make(testMatrix, genes)
		for gene := range information {
			information[gene] = make([]float64, genes)
		}
		for _, e := range all {
			information[e.A][e.B] = float64(e.Value)
			information[e.B][e.A] = float64(e.Value)
		}
		options := engine.Options{Measure: engine.ARACNE, Epsilon: &epsilon}
		path := rows.build(t, nil, options)
		newOracle(rows, options).setValues(func(a, b int) float64 {
			for k := range genes {
				if k != a && k != b && information[a][b] < min(information[a][k], information[b][k])-epsilon {
					return math.NaN()
				}
			}
			return information[a][b]
		}).requireSameEdges(t, path)
		options.Kernel = "portable"
		options.Threads = 1
		options.Memory = findMinMemory(t, rows, options)
		requireSameFiles(t, "in the minimum memory", readFiles(t, rows.build(t, random.Perm(genes), options)), readFiles(t, path))
	}
}

func TestTrioMeasuresRejectInvalidInput(t *testing.T) {
	complete := testMatrix{{1, 2, 4}, {3, 1, 2}}
	withMissing := testMatrix{{1, 2, 4, 8}, {3, 1, 2, math.NaN()}}
	for _, c := range []struct {
		rows     testMatrix
		options  engine.Options
		expected string
	}{
		{complete, engine.Options{Measure: engine.PCIT, Tolerance: "median"}, "Tolerance must be one of max, mean, min"},
		{complete, engine.Options{Measure: engine.PCIT, Rank: engine.CLR}, "retains only some"},
		{complete, engine.Options{Tolerance: "min"}, "Tolerance requires Measure=pcit"},
		{complete, engine.Options{Measure: engine.ARACNE, Epsilon: new(-0.1)}, "Epsilon must be"},
		{complete, engine.Options{Measure: engine.ARACNE}, "needs at least 4"},
		{withMissing, engine.Options{Measure: engine.PCIT}, "values are missing"},
		{withMissing, engine.Options{Measure: engine.ARACNE}, "values are missing"},
	} {
		_, err := engine.BuildFrom(t.Context(), c.rows.openReader(t, nil), filepath.Join(t.TempDir(), "net"), c.options)
		if err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("actual %v, expected %q", err, c.expected)
		}
	}
}

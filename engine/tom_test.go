package engine_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/network"
	"gonum.org/v1/gonum/floats"
)

func TestTopologicalOverlapEqualsOracle(t *testing.T) {
	for seed, genes := range []int{2, 70, 215} {
		random := rand.New(rand.NewPCG(uint64(seed), 11))
		rows := generateShaped(random, 6*(seed%2), genes, 20)
		if seed == 1 {
			insertMissingValues(random, rows)
		}
		options := engine.Options{
			Measure: engine.TOM,
			Power:   3 + seed,
			Signed:  seed == 1,
			Rank:    []engine.Rank{engine.MR, engine.HRR, engine.Unranked}[seed],
			Cut:     network.Cut{Top: "100%"},
		}
		reference := newOracle(rows, options)
		for _, a := range reference.genes {
			for b, r := range reference.values[a] {
				r = math.Abs(r)
				if options.Signed {
					r = (1 + reference.values[a][b]) / 2
				}
				reference.values[a][b] = math.Pow(r, float64(options.Power))
				if a == b || reference.values[b] == nil || math.IsNaN(r) {
					reference.values[a][b] = 0
				}
			}
		}
		path := rows.build(t, nil, options)
		_, edges := readEdges(t, path)
		if n := len(reference.genes); len(edges) != n*(n-1)/2 {
			t.Fatalf("%d edges among %d genes", len(edges), n)
		}
		for _, edge := range edges {
			a := reference.values[edge.A]
			b := reference.values[edge.B]
			expected := (a[edge.B] + floats.Dot(a, b)) / (min(floats.Sum(a), floats.Sum(b)) + 1 - a[edge.B])
			if !(math.Abs(float64(edge.Value)-expected) <= valueTolerance) {
				t.Fatalf("%d genes: actual %+v, expected the value %v", genes, edge, expected)
			}
		}
		options.Memory = findMinMemory(t, rows, options)
		options.Kernel = "portable"
		requireSameFiles(t, "on disk", readFiles(t, rows.build(t, random.Perm(genes), options)), readFiles(t, path))
	}
}

// An unranked build screens its pairs, and must store the best edges of a build of all pairs.
func TestTopologicalOverlapScreenRetainsBestEdges(t *testing.T) {
	const geneCount = 420
	for seed, options := range []engine.Options{{Power: 6}, {Power: 2, KeepSign: true}, {Power: 12, Signed: true}, {Power: 30}} {
		random := rand.New(rand.NewPCG(uint64(seed), 12))
		rows := generateModular(random, geneCount, 24)
		options.Measure = engine.TOM
		options.Rank = engine.Unranked
		options.Cut = network.Cut{Top: "100%"}
		_, allEdges := readEdges(t, rows.build(t, nil, options))
		for _, edgeCount := range []int{1, 300, 5000} {
			if edgeCount == 300 {
				options.Cut = network.Cut{Top: "100%", MinValue: new(float64(allEdges[edgeCount-1].Value))}
			} else {
				options.Cut = network.Cut{Top: network.Amount(strconv.Itoa(edgeCount))}
			}
			path := rows.build(t, nil, options)
			_, actual := readEdges(t, path)
			isSameEdge := func(a, b network.Edge) bool { return a.A == b.A && a.B == b.B && a.Value == b.Value }
			if len(actual) < edgeCount || !slices.EqualFunc(actual, allEdges[:len(actual)], isSameEdge) {
				t.Fatalf("%+v: the %d stored edges are not the best %d", options, len(actual), edgeCount)
			}
			if edgeCount != 5000 {
				continue
			}
			onDisk := options
			onDisk.Memory = findMinMemory(t, rows, options)
			requireSameFiles(t, "on disk", readFiles(t, rows.build(t, random.Perm(geneCount), onDisk)), readFiles(t, path))
		}
	}
}

// At a high power most adjacencies are 0. The screen must pass those pairs while it has no threshold.
func TestTopologicalOverlapScreenRetainsPairsWithoutAdjacency(t *testing.T) {
	const geneCount = 200
	rows := generateModular(rand.New(rand.NewPCG(1, 13)), geneCount, 300)
	options := engine.Options{Measure: engine.TOM, Power: 50, Rank: engine.Unranked, Cut: network.Cut{Top: "100%"}}
	_, edges := readEdges(t, rows.build(t, nil, options))
	if expected := geneCount * (geneCount - 1) / 2; len(edges) != expected {
		t.Errorf("stored %d edges, expected all %d pairs", len(edges), expected)
	}
}

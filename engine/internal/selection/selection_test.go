package selection

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/scratch"
)

// denseSource is an in-memory Source with the largest errors that the interface allows.
type denseSource struct {
	values    [][]float64
	tolerance float64
	// distort returns the sketched form of a value.
	distort func(gene, neighbor int32, value float64) float64
}

func (d *denseSource) MaxSampleSize() int { return 64 }
func (d *denseSource) Tolerance() float64 { return d.tolerance }

func (d *denseSource) Sketch(_ context.Context, genes, sample []int32, visit func(int, int32, []float32, float64)) error {
	for _, gene := range genes {
		var keys []float32
		for _, neighbor := range sample {
			keys = append(keys, float32(d.distort(gene, neighbor, d.values[gene][neighbor])))
		}
		visit(0, gene, keys, 0)
	}
	return nil
}

// approximate returns the value of a pair with an error of plus or minus the tolerance.
func (d *denseSource) approximate(a, b int32) float64 {
	return d.values[a][b] + d.tolerance*float64((a+b)%2*2-1)
}

func (d *denseSource) Sweep(_ context.Context, sweep Sweep) error {
	if sweep.NeighborIndexes == nil {
		sweep.NeighborIndexes = sweep.GeneIndexes
	}
	for _, a := range sweep.GeneIndexes {
		var pairs []Pair
		for _, b := range sweep.NeighborIndexes {
			known := sweep.KnownThresholds
			isOmitted := known != nil && (a+b)%3 != 0 && d.approximate(a, b) >= min(known[a], known[b])
			if a != b && d.approximate(a, b) >= sweep.Thresholds[a] && !isOmitted {
				pairs = append(pairs, Pair{A: a, B: b, Value: d.approximate(a, b)})
			}
		}
		if err := sweep.Emit(int(a%2), pairs, 0); err != nil {
			return err
		}
	}
	return nil
}

func (d *denseSource) Exact(_ int, gene int32, neighbors []int32, out []float64) error {
	for i, neighbor := range neighbors {
		out[i] = d.values[gene][neighbor]
	}
	return nil
}

type edgeSink struct {
	sync.Mutex
	edges map[[2]int32]network.Edge
}

func (s *edgeSink) Add(_ int, edges []network.Edge, _ []float32) error {
	s.Lock()
	defer s.Unlock()
	for _, edge := range edges {
		s.edges[[2]int32{edge.A, edge.B}] = edge
	}
	return nil
}

func (s *edgeSink) Len() int64 { return int64(len(s.edges)) }
func (s *edgeSink) Reset()     { clear(s.edges) }

func TestRunIndependentOfSketchError(t *testing.T) {
	const n = 300
	random := rand.New(rand.NewPCG(1, 1))
	genes := make([]int32, n)
	values := make([][]float64, n)
	for g := range genes {
		genes[g] = int32(g)
		values[g] = make([]float64, n)
	}
	sampled := sampleGenes(genes, 64, 1)
	for a := range genes {
		for b := range a {
			// Values have coarse levels, offsets near the tie width, and hubs that make ranks
			// asymmetric.
			value := float64(random.IntN(40))/100 + float64(random.IntN(9))*0.7e-8 + 0.3*float64(numeric.BoolToInt(b%10 == 2))
			// Gene 0's neighbors are all outside the first sample, and gene 1's all inside.
			if inside := slices.Contains(sampled, int32(a)); b == 0 && inside || b == 1 && !inside {
				value--
			}
			values[a][b] = value
			values[b][a] = value
		}
	}
	rank := func(a, b int32) (rank int32) {
		for c := range genes {
			rank += int32(numeric.BoolToInt(c != int(a) && values[a][c] >= values[a][b]-TieWidth))
		}
		return rank
	}
	for name, distort := range map[string]func(gene, neighbor int32, value float64) float64{
		"true":         func(_, _ int32, value float64) float64 { return value },
		"all too high": func(_, _ int32, _ float64) float64 { return 1 },
		"all too low":  func(_, _ int32, _ float64) float64 { return -1 },
		"some too high": func(gene, _ int32, value float64) float64 {
			return value + 0.2*float64(numeric.BoolToInt(gene%7 == 0))
		},
	} {
		for _, score := range []string{network.HRR, network.MR} {
			pool := scratch.NewPool(t.Context(), t.TempDir(), 100<<10, 1)
			job := Job{
				Source: &denseSource{values, 3e-8, distort}, GeneIndexes: genes, Universe: n,
				Scoring: network.Scoring{Name: score, LowerIsBetter: true}, MaxRank: 20, Top: netfile.KeepAll, Workers: 2, Pool: pool,
			}
			sink := &edgeSink{edges: map[[2]int32]network.Edge{}}
			_, err := Run(t.Context(), job, sink)
			pool.Close()
			if err != nil || sink.Len() == 0 {
				t.Fatalf("%s, %s: %d edges, error %v", name, score, sink.Len(), err)
			}
			for _, b := range genes {
				for _, a := range genes[:b] {
					expected := network.Edge{RankAB: rank(a, b), RankBA: rank(b, a)}
					actual, found := sink.edges[[2]int32{a, b}]
					if found != (netfile.ComputeRankScore(job.Scoring, expected.RankAB, expected.RankBA) <= 20) ||
						found && (actual.RankAB != expected.RankAB || actual.RankBA != expected.RankBA) {
						t.Fatalf("%s, %s: pair %d, %d: got %+v, expected %+v", name, score, a, b, actual, expected)
					}
				}
			}
		}
	}
}

func TestFindRankedDistanceIsWithinNoiseOfSortedKeys(t *testing.T) {
	const noise = 1e-3
	random := rand.New(rand.NewPCG(2, 2))
	for range 2000 {
		keys := make([]float32, 1+random.IntN(300))
		levelCount := 1 + random.IntN(400)
		for i := range keys {
			keys[i] = float32(random.IntN(levelCount)-200) / 256
		}
		rank := 1 + random.IntN(len(keys))
		expected := float64(slices.Sorted(slices.Values(keys))[len(keys)-rank])
		actual := distanceToKey(geneSketch{keys: keys, noise: noise}.findRankedDistance(rank, unlimitedDistance))
		if float32(actual) > float32(expected) || actual < expected-noise {
			t.Fatalf("rank %d of %v: got %v, expected %v", rank, keys, actual, expected)
		}
	}
}

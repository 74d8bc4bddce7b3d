package correlation

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/corank/corank/engine/internal/selection"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/testutil"
	"gonum.org/v1/gonum/floats"
)

// prepareRandom returns a source whose genes share a factor. Every tenth gene repeats the one
// before it, and gene 5 is constant.
func prepareRandom(t *testing.T, geneCount, sampleCount int, config Config) *Source {
	random := rand.New(rand.NewPCG(uint64(geneCount), uint64(sampleCount)))
	formatNames := func(count int) (names []string) {
		for i := range count {
			names = append(names, fmt.Sprintf("n%05d", i))
		}
		return names
	}
	rows := make([][]float64, geneCount)
	for gene := range rows {
		loading := random.NormFloat64()
		for sample := range sampleCount {
			rows[gene] = append(rows[gene], loading*math.Sin(float64(sample))+random.NormFloat64())
		}
		if gene%10 == 9 {
			copy(rows[gene], rows[gene-1])
		}
	}
	clear(rows[5])
	reader := testutil.Must(matrix.FromRows(formatNames(geneCount), formatNames(sampleCount), rows))
	m := testutil.Must(workmatrix.Load(t.Context(), reader, 1<<30, t.TempDir()))
	t.Cleanup(m.Close)
	if config.Lengths != nil {
		m.ExclusionReasons[5] = constantReason // Rows with lengths are directions, which cannot be zero.
	}
	config.Sweeps = true
	config.TempDir = t.TempDir()
	config.Progress = func(float64) {}
	source := testutil.Must(Prepare(t.Context(), m, config))
	t.Cleanup(source.Close)
	return source
}

// The margins assume that the errors of the two genes are independent and uniform over one step.
func TestCoarseErrorMatchesModel(t *testing.T) {
	for _, kernels := range kernel.Available() {
		for _, sampleCount := range []int{minDitherSamples, 143, 700} {
			s := prepareRandom(t, 200, sampleCount, Config{Kernels: kernels, Workers: 1, Memory: 1 << 30})
			genes := s.GeneIndexes
			exact := make([]float64, len(genes))
			var sumSquares float64
			err := s.Sketch(t.Context(), genes, genes, func(worker int, gene int32, keys []float32, _ float64) {
				if err := s.Exact(worker, gene, genes, exact); err != nil {
					t.Error(err)
				}
				for i, key := range keys {
					a, b := s.scales[gene], s.scales[genes[i]]
					coarseError := float64(key) - exact[i]
					if margin := float64(a.margin + b.margin); math.Abs(coarseError) > margin {
						t.Errorf("%s, %d samples: an error of %g exceeds the margin %g", kernels.Name, sampleCount, coarseError, margin)
					}
					sumSquares += coarseError * coarseError / ((a.step*a.step + b.step*b.step) / 12)
				}
			})
			if err != nil {
				t.Fatal(err)
			}
			if ratio := sumSquares / float64(len(genes)*len(genes)); math.Abs(ratio-1) > 0.15 {
				t.Errorf("%s, %d samples: the error has %.2f times the modelled variance", kernels.Name, sampleCount, ratio)
			}
		}
	}
}

// countPairs returns how many times sweep emits each pair.
func countPairs(t *testing.T, s *Source, sweep selection.Sweep) map[selection.Pair]int {
	var mutex sync.Mutex
	counts := map[selection.Pair]int{}
	sweep.Emit = func(_ int, pairs []selection.Pair, _ float64) error {
		mutex.Lock()
		defer mutex.Unlock()
		for _, pair := range pairs {
			counts[pair]++
		}
		return nil
	}
	if err := s.Sweep(t.Context(), sweep); err != nil {
		t.Fatal(err)
	}
	return counts
}

// A resumed build has no prescreen, so every part must emit the same pairs with and without one.
func TestPrescreenRetainsPairsOfEachPart(t *testing.T) {
	const geneCount, rank = 600, 9
	kernels := kernel.Available()[0]
	for _, test := range []struct {
		name                   string
		sampleCount, partCount int
		config                 Config
	}{
		{"short rows", 20, 1, Config{Memory: 1 << 30}},
		{"parts", 200, 7, Config{Memory: 1 << 30}},
		{"absolute", 60, 3, Config{Memory: 1 << 30, Absolute: true}},
		{"opposite", 60, 3, Config{Memory: 1 << 30, Opposite: true}},
		{"spilled", 400, 3, Config{Memory: NewLayout(400, false, kernels).MinBytes(3)}},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.config.Kernels = kernels
			test.config.Workers = 3
			s := prepareRandom(t, geneCount, test.sampleCount, test.config)
			plain := prepareRandom(t, geneCount, test.sampleCount, test.config)
			sample := slices.DeleteFunc(slices.Clone(s.GeneIndexes), func(gene int32) bool { return gene%4 != 2 })
			thresholds := make([]float64, geneCount)
			request := selection.Prescreen{GeneIndexes: s.GeneIndexes, Sample: sample}
			request.ChooseThreshold = func(_ int, gene int32, keys []float32, noise float64) float64 {
				selfCount := numeric.BoolToInt(gene%4 == 2)
				thresholds[gene] = float64(slices.Sorted(slices.Values(keys))[len(keys)-rank-selfCount]) - noise
				return thresholds[gene]
			}
			if err := s.Prescreen(t.Context(), request); err != nil {
				t.Fatal(err)
			}
			sampleNeighborCounts := make([]int, geneCount)
			for index := range test.partCount {
				if !s.prescreen.covers(selection.Sweep{GeneIndexes: s.GeneIndexes, Thresholds: thresholds}) {
					t.Fatalf("part %d does not use the prescreen", index)
				}
				sweep := selection.Sweep{
					GeneIndexes: s.GeneIndexes,
					Thresholds:  thresholds,
					Part:        checkpoint.All.Split(index, test.partCount),
				}
				actual, expected := countPairs(t, s, sweep), countPairs(t, plain, sweep)
				if !maps.Equal(actual, expected) {
					t.Fatalf("part %d emitted %d distinct pairs, expected %d", index, len(actual), len(expected))
				}
				for pair := range actual {
					if pair.B%4 == 2 {
						sampleNeighborCounts[pair.A]++
					}
				}
			}
			slices.Sort(sampleNeighborCounts)
			if median := sampleNeighborCounts[geneCount/2]; median < rank || median > rank+1 {
				t.Errorf("the median gene has %d neighbors in the sample, expected %d", median, rank)
			}
		})
	}
}

func TestSweepOmitsOnlyKnownPairs(t *testing.T) {
	const geneCount, sampleCount = 300, 200
	for _, config := range []Config{{}, {Absolute: true}, {Opposite: true}} {
		config.Kernels = kernel.Available()[0]
		config.Workers = 3
		config.Memory = 1 << 30
		s := prepareRandom(t, geneCount, sampleCount, config)
		sweep := selection.Sweep{GeneIndexes: s.GeneIndexes, Thresholds: slices.Repeat([]float64{0.01}, geneCount)}
		allPairs := countPairs(t, s, sweep)
		for gene := range geneCount {
			sweep.KnownThresholds = append(sweep.KnownThresholds, 0.05+float64(gene%5)/50)
		}
		emittedPairs := countPairs(t, s, sweep)
		for pair := range allPairs {
			sortKey := pair.Value
			if config.Absolute {
				sortKey = math.Abs(sortKey)
			}
			excess := sortKey - min(sweep.KnownThresholds[pair.A], sweep.KnownThresholds[pair.B])
			if count := emittedPairs[pair]; excess < 0 && count != 1 || excess > 0.05 && count != 0 {
				t.Fatalf("%+v exceeds the known thresholds by %v, and was emitted %d times", pair, excess, count)
			}
		}
	}
}

func TestReplacedRowsGiveFloat64Products(t *testing.T) {
	const geneCount = 100
	for _, kernels := range kernel.Available() {
		for _, sampleCount := range []int{maxFloat64Samples + 1, 256, 700} {
			for _, memory := range []int64{1 << 30, 0} {
				config := Config{Kernels: kernels, Workers: 2, Memory: max(memory, NewLayout(sampleCount, false, kernels).MinBytes(2))}
				reference := prepareRandom(t, geneCount, sampleCount, config)
				config.ReplacesRows = true
				s := prepareRandom(t, geneCount, sampleCount, config)
				genes := s.GeneIndexes
				actual := make([]float64, len(genes)*len(genes))
				expected := slices.Clone(actual)
				if err := errors.Join(s.Tile(0, genes, genes, actual), reference.Tile(0, genes, genes, expected)); err != nil {
					t.Fatal(err)
				}
				if difference := floats.Distance(actual, expected, math.Inf(1)); s.remainders == nil || difference > 1e-15 {
					t.Errorf("%s, %d samples: the products differ by %g", kernels.Name, sampleCount, difference)
				}
				// Rows whose limbs are too imprecise are refined from their remainders.
				s.useLimbs = false
				s.truncationBias = 0
				pairs := countPairs(t, s, selection.Sweep{GeneIndexes: genes, Thresholds: slices.Repeat([]float64{-1}, geneCount)})
				for i, value := range actual {
					pair := selection.Pair{A: genes[i/len(genes)], B: genes[i%len(genes)], Value: value}
					if pair.A != pair.B && pairs[pair] != 1 {
						t.Fatalf("%s, %d samples: %+v was emitted %d times", kernels.Name, sampleCount, pair, pairs[pair])
					}
				}
			}
		}
	}
}

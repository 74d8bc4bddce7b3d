package engine

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/engine/simulation"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
	"gonum.org/v1/gonum/stat"
)

func loadSimulatedMatrix(t *testing.T, genes, samples int) *workmatrix.Matrix {
	reader, err := simulation.Study{Genes: genes, Samples: samples, Seed: 3}.Matrix(1)
	if err != nil {
		t.Fatal(err)
	}
	m, err := workmatrix.Load(t.Context(), reader, 1<<30, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	return m
}

func computeCutoffs(t *testing.T, null Null, reader *matrix.Reader, options Options) Cutoffs {
	cutoffs, err := null.ComputeCutoffs(t.Context(), reader, options)
	if err != nil {
		t.Fatal(err)
	}
	return *cutoffs
}

func computePercentile(values []float64, percent float64) float64 {
	slices.Sort(values)
	at := float64(len(values)-1) * percent / 100
	return values[int(at)] + (at-math.Floor(at))*(values[int(math.Ceil(at))]-values[int(at)])
}

// computeReferenceCutoffs computes every pair of each permutation, and takes the percentiles of those that count.
func computeReferenceCutoffs(
	t *testing.T,
	null Null,
	m *workmatrix.Matrix,
	options Options,
	counts func(a, b int32) bool,
) (cutoffs [2]float64) {
	options.Normalize.Steps = []string{normalize.None}
	for round := range null.Permutations {
		reader, _ := (&permuter{Null: null, matrix: m}).openPermutation(round)
		rows, err := OpenRows(t.Context(), reader, options)
		if err != nil {
			t.Fatal(err)
		}
		var mutex sync.Mutex
		sides := map[bool][]float64{}
		err = rows.ForEachTile(t.Context(), nil, func(_ int, genes, neighbors []int32, values []float64) error {
			var own [2][]float64
			for i, value := range values {
				if a, b := genes[i/len(neighbors)], neighbors[i%len(neighbors)]; a < b && counts(a, b) {
					side := math.Float64bits(value) >> 63
					own[side] = append(own[side], math.Abs(value))
				}
			}
			mutex.Lock()
			defer mutex.Unlock()
			sides[true], sides[false] = append(sides[true], own[0]...), append(sides[false], own[1]...)
			return nil
		})
		rows.Close()
		if err != nil {
			t.Fatal(err)
		}
		cutoffs[0] += computePercentile(sides[true], null.Percentile) / float64(null.Permutations)
		cutoffs[1] = -1
		if options.Measure == Partial {
			cutoffs[1] = -computePercentile(sides[false], null.Percentile)
		}
	}
	return cutoffs
}

func TestComputeCutoffsEqualsOracle(t *testing.T) {
	tom := Options{Measure: TOM, Power: 6}
	partial := Options{Measure: Partial, Shrinkage: 0.2}
	for _, c := range []struct {
		genes   int
		null    Null
		options Options
		counts  func(a, b int32) bool
	}{
		{150, Null{3, 99, 1}, tom, func(_, _ int32) bool { return true }},
		{150, Null{1, 99.99, 2}, partial, func(_, _ int32) bool { return true }},
		{1700, Null{1, 99.99, 3}, tom, func(_, b int32) bool { return b < minSampledGenes }},
		{1700, Null{1, 99.9, 4}, partial, func(a, _ int32) bool { return a < minSampledGenes }},
	} {
		if testing.Short() && c.genes > minSampledGenes {
			continue
		}
		m := loadSimulatedMatrix(t, c.genes, 20)
		reader, _ := m.Reader(1)
		actual := computeCutoffs(t, c.null, reader, c.options)
		expected := computeReferenceCutoffs(t, c.null, m, c.options, c.counts)
		if !(math.Abs(actual.Above-expected[0]) < 1e-9 && math.Abs(actual.Below-expected[1]) < 1e-9) {
			t.Errorf("%s of %d genes: %v, expected %v", c.options.Measure, c.genes, actual, expected)
		}
	}
}

func TestComputeCutoffsIndependentOfOrder(t *testing.T) {
	m := loadSimulatedMatrix(t, 120, 15)
	null := Null{2, 99, 1}
	random := rand.New(rand.NewPCG(1, 2))
	geneOrder := random.Perm(len(m.Genes))
	sampleOrder := random.Perm(len(m.Samples))
	var genes, samples []string
	var rows [][]float64
	for _, s := range sampleOrder {
		samples = append(samples, m.Samples[s])
	}
	for _, gene := range geneOrder {
		values, _ := m.Row(gene, nil)
		var row []float64
		for _, s := range sampleOrder {
			row = append(row, values[s])
		}
		genes = append(genes, m.Genes[gene])
		rows = append(rows, row)
	}
	compute := func(null Null, limits resource.Limits) Cutoffs {
		reader, _ := matrix.FromRows(genes, samples, rows)
		return computeCutoffs(t, null, reader, Options{Measure: TOM, Power: 4, Limits: limits})
	}
	reader, _ := m.Reader(1)
	expected := computeCutoffs(t, null, reader, Options{Measure: TOM, Power: 4, Threads: 1})
	if actual := compute(null, resource.Limits{Threads: 3, Memory: 90 << 20}); actual != expected {
		t.Errorf("reordered: %v, expected %v", actual, expected)
	}
	null.Seed++
	if compute(null, resource.Limits{}).Above == expected.Above {
		t.Error("the seed changes nothing")
	}
}

func TestOpenPermutationShufflesRows(t *testing.T) {
	values := make([]float64, 400)
	var samples []string
	for s := range values {
		values[s] = float64(s)
		samples = append(samples, string(rune('Ā'+s)))
	}
	reader, _ := matrix.FromRows([]string{"a", "b"}, samples, [][]float64{values, values})
	m, err := workmatrix.Load(t.Context(), reader, 1<<20, "")
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	var rows [][]float64
	for round := range 2 {
		reader, _ = (&permuter{matrix: m}).openPermutation(round)
		err := reader.Scan(t.Context(), make([]float64, reader.Stride()), func(_ string, row []float64) error {
			rows = append(rows, slices.Clone(row))
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	for i, row := range rows {
		if !slices.Equal(slices.Sorted(slices.Values(row)), values) {
			t.Fatalf("row %d has other values", i)
		}
		for _, other := range rows[:i] {
			if r := stat.Correlation(row, other, nil); math.Abs(r) > 0.2 {
				t.Errorf("shuffled rows have r = %v", r)
			}
		}
	}
}

// Among independent genes, the fraction of pairs beyond a cut-off must be that of its percentile.
func TestComputeCutoffsCalibratedUnderNull(t *testing.T) {
	testutil.SkipIfEmulated(t)
	const geneCount, sampleCount = 300, 30
	random := rand.New(rand.NewPCG(1, 41))
	var geneIDs, sampleNames []string
	for sample := range sampleCount {
		sampleNames = append(sampleNames, fmt.Sprint("s", sample))
	}
	values := make([][]float64, geneCount)
	for gene := range values {
		geneIDs = append(geneIDs, fmt.Sprint("g", gene))
		for range sampleCount {
			values[gene] = append(values[gene], math.Exp(random.NormFloat64()))
		}
	}
	openMatrix := func() *matrix.Reader { return testutil.Must(matrix.FromRows(geneIDs, sampleNames, values)) }
	for _, options := range []Options{{Measure: TOM, Power: 4}, {Measure: Partial, Shrinkage: 0.3, Absolute: true}} {
		options.Cutoffs = testutil.Must(Null{Permutations: 5, Percentile: 99, Seed: 1}.ComputeCutoffs(t.Context(), openMatrix(), options))
		options.Rank = Unranked
		options.Normalize.Steps = []string{normalize.None}
		manifest := testutil.Must(BuildFrom(t.Context(), openMatrix(), filepath.Join(t.TempDir(), "net"), options))
		if fraction := float64(manifest.Counts.Edges) / float64(countPairs(geneCount)); fraction < 0.007 || fraction > 0.013 {
			t.Errorf("%s: %.4f of the pairs pass the cut-offs, expected 0.01", options.Measure, fraction)
		}
	}
}

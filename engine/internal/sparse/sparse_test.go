package sparse

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/corank/corank/engine/internal/selection"
	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/testutil"
	"gonum.org/v1/gonum/stat"
)

type testMatrix struct {
	rows        []Row
	sampleCount int
	isResident  bool
}

func (m *testMatrix) SampleCount() int            { return m.sampleCount }
func (m *testMatrix) NonZeroCount(gene int32) int { return len(m.rows[gene].Values) }
func (m *testMatrix) IsResident() bool            { return m.isResident }

func (m *testMatrix) ReadRow(gene int32, buffer Row) (Row, error) {
	if m.isResident {
		return m.rows[gene], nil
	}
	copy(buffer.SampleIndexes, m.rows[gene].SampleIndexes)
	copy(buffer.Values, m.rows[gene].Values)
	return buffer, nil
}

// simulateMatrix returns genes with log-normal densities, as in droplet data, and their indexes.
func simulateMatrix(geneCount, sampleCount int, logMedian float64) (m *testMatrix, genes []int32) {
	random := rand.New(rand.NewPCG(1, 1))
	m = &testMatrix{rows: make([]Row, geneCount), sampleCount: sampleCount, isResident: true}
	for gene := range m.rows {
		row := &m.rows[gene]
		rate := max(0.002, math.Exp(logMedian+1.7*random.NormFloat64()))
		for sample := int(random.ExpFloat64() / rate); sample < sampleCount; sample += 1 + int(random.ExpFloat64()/rate) {
			row.SampleIndexes = append(row.SampleIndexes, int32(sample))
			row.Values = append(row.Values, 0.5+random.ExpFloat64())
		}
		genes = append(genes, int32(gene))
	}
	return m, genes
}

func exactValue(s *Source, a, b int32) float64 {
	var out [1]float64
	if err := s.Exact(0, a, []int32{b}, out[:]); err != nil {
		panic(err)
	}
	return out[0]
}

func TestExactMatchesDensePearson(t *testing.T) {
	m, genes := simulateMatrix(40, 300, -2)
	config := Config{Kernels: kernel.Available()[0], Workers: 2, Offsets: make([]float64, len(genes))}
	var constant, proportional Row
	for sample := range m.sampleCount {
		config.Basis = append(config.Basis, math.Sqrt(float64(1+sample%17)))
		constant.SampleIndexes = append(constant.SampleIndexes, int32(sample))
		constant.Values = append(constant.Values, 0.1)
		proportional.Values = append(proportional.Values, 3*config.Basis[sample])
	}
	proportional.SampleIndexes = constant.SampleIndexes
	copy(m.rows, []Row{{}, constant, proportional})
	config.Offsets[2] = 3
	profiles := make([][]float64, len(genes))
	for gene := 3; gene < len(genes); gene++ {
		config.Offsets[gene] = float64(gene) / 100
		for _, value := range config.Basis {
			profiles[gene] = append(profiles[gene], -config.Offsets[gene]*value)
		}
		for i, sample := range m.rows[gene].SampleIndexes {
			profiles[gene][sample] += m.rows[gene].Values[i]
		}
	}
	s := testutil.Must(Prepare(t.Context(), m, genes, config))
	if !slices.Equal(s.GeneIndexes, genes[3:]) {
		t.Fatalf("got the genes %v, expected all but the three constant ones", s.GeneIndexes)
	}
	for _, a := range s.GeneIndexes {
		for _, b := range s.GeneIndexes {
			if actual, expected := exactValue(s, a, b), stat.Correlation(profiles[a], profiles[b], nil); math.Abs(actual-expected) > 1e-13 {
				t.Fatalf("genes %d and %d: got %v, expected %v", a, b, actual, expected)
			}
		}
	}
}

// checkSweep compares the union of three parts of sweep with the pairs that Exact gives.
func checkSweep(t *testing.T, s *Source, sweep selection.Sweep) {
	t.Helper()
	var mutex sync.Mutex
	counts := map[selection.Pair]int{}
	sweep.Emit = func(_ int, pairs []selection.Pair, _ float64) error {
		mutex.Lock()
		defer mutex.Unlock()
		for _, pair := range pairs {
			counts[pair]++
			if sweep.OneWay {
				counts[selection.Pair{A: pair.B, B: pair.A, Value: pair.Value}]++
			}
		}
		return nil
	}
	for i := range 3 {
		sweep.Part = checkpoint.All.Split(i, 3)
		if err := s.Sweep(t.Context(), sweep); err != nil {
			t.Fatal(err)
		}
	}
	expectedCount := 0
	for _, a := range sweep.GeneIndexes {
		for _, b := range s.GeneIndexes {
			pair := selection.Pair{A: a, B: b, Value: exactValue(s, a, b)}
			if a == b || s.sortKey(pair.Value) < sweep.Thresholds[a] {
				continue
			}
			expectedCount++
			if counts[pair] != 1 {
				t.Fatalf("%+v was emitted %d times", pair, counts[pair])
			}
		}
	}
	if len(counts) != expectedCount || expectedCount == 0 {
		t.Fatalf("got %d pairs, expected %d", len(counts), expectedCount)
	}
}

func TestSweepSketchAndTileMatchExact(t *testing.T) {
	for i, dimensions := range [][2]int{{150, 2500}, {60, 17000}, {2200, 30}} {
		m, genes := simulateMatrix(dimensions[0], dimensions[1], -2.5)
		for j, set := range kernel.Available() {
			m.isResident = (i+j)%2 == 0
			config := Config{Kernels: set, Workers: 1 + j, Absolute: i == 1}
			config.Memory, _ = Bytes(len(genes), m.sampleCount, 1, config.Workers)
			config.Memory += 100 << 10
			s := testutil.Must(Prepare(t.Context(), m, genes, config))
			thresholds := make([]float64, len(genes))
			for gene := range thresholds {
				thresholds[gene] = float64(1+gene%3) / math.Sqrt(float64(m.sampleCount))
			}
			subset := s.GeneIndexes[5:25]
			checkSweep(t, s, selection.Sweep{GeneIndexes: s.GeneIndexes, Thresholds: thresholds})
			checkSweep(t, s, selection.Sweep{GeneIndexes: subset, NeighborIndexes: s.GeneIndexes, Thresholds: thresholds})
			checkSweep(
				t,
				s,
				selection.Sweep{GeneIndexes: s.GeneIndexes, OneWay: true, Thresholds: slices.Repeat(thresholds[1:2], len(genes))},
			)

			tile := make([]float64, len(subset)*len(s.GeneIndexes))
			if err := s.Tile(0, subset, s.GeneIndexes, tile); err != nil {
				t.Fatal(err)
			}
			for i, actual := range tile {
				a := subset[i/len(s.GeneIndexes)]
				b := s.GeneIndexes[i%len(s.GeneIndexes)]
				if expected := exactValue(s, a, b); actual != expected {
					t.Fatalf("%s: the tile has %v for genes %d and %d, expected %v", set.Name, actual, a, b, expected)
				}
			}

			sketches := make([][]float32, len(genes))
			err := s.Sketch(t.Context(), s.GeneIndexes, subset, func(_ int, gene int32, keys []float32, _ float64) {
				sketches[gene] = slices.Clone(keys)
			})
			if err != nil {
				t.Fatal(err)
			}
			for _, gene := range s.GeneIndexes {
				for position, other := range subset {
					if expected := float32(s.sortKey(exactValue(s, gene, other))); sketches[gene][position] != expected {
						t.Fatalf(
							"%s: the sketch of genes %d and %d is %v, expected %v",
							set.Name,
							gene,
							other,
							sketches[gene][position],
							expected,
						)
					}
				}
			}
		}
	}
}

func BenchmarkSweep(b *testing.B) {
	m, genes := simulateMatrix(20000, 50000, -4.15)
	s := testutil.Must(Prepare(b.Context(), m, genes, Config{Kernels: kernel.Available()[0], Workers: 2}))
	b.Logf("%.0f non-zero values", s.sumNonZeroCounts(genes))
	for b.Loop() {
		err := s.Sweep(b.Context(), selection.Sweep{
			GeneIndexes: s.GeneIndexes, Thresholds: slices.Repeat([]float64{0.013}, len(genes)),
			Emit: func(int, []selection.Pair, float64) error { return nil },
		})
		if err != nil {
			b.Fatal(err)
		}
	}
}

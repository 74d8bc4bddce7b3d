package significance

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/corank/corank/internal/kernel"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"
)

func TestStudentRatiosMatchIncompleteBeta(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, degrees := range []float64{1, 2.5, 10, 98, 101, 1000, 250_000} {
		table := newScoreTable(degrees+2, 1, false)
		for range 2000 {
			// The largest exponents reach the asymptotic series, but do not underflow.
			x := math.Exp(-random.Float64() * min(1300/degrees, -math.Log(table.studentRatios.minArgument)))
			expected := convertToZScore(mathext.RegIncBeta(degrees/2, 0.5, x))
			actual := math.Sqrt((1 - x) * table.studentRatios.evaluate(x))
			if !(math.Abs(actual-expected) <= 1e-8*max(1, expected)) {
				t.Fatalf("%v degrees, 1 − r² = %v: got z = %v, expected %v", degrees, x, actual, expected)
			}
		}
	}
}

func TestGammaRatiosMatchDefinition(t *testing.T) {
	table := getGammaRatios()
	for y := 1e-5; y < 1e9; y *= 1.01 {
		expected := math.Sqrt(2*(y-math.Log1p(y))) / y
		if actual := table.evaluate(1 + y); !(math.Abs(actual/expected-1) <= 1e-8) {
			t.Fatalf("y = %v: got %v, expected %v", y, actual, expected)
		}
	}
}

func TestKernelsMatchPortableScores(t *testing.T) {
	const geneCount, sampleCount = 300, 30
	random := rand.New(rand.NewPCG(3, 4))
	vectors := make([][]float64, geneCount)
	for gene := range vectors {
		vector := make([]float64, sampleCount)
		for sample := range vector {
			vector[sample] = math.Pow(random.NormFloat64()*float64(1+sample%3), float64(1+gene%5))
		}
		floats.AddConst(-stat.Mean(vector, nil), vector)
		floats.Scale(1/floats.Norm(vector, 2), vector)
		vectors[gene] = vector
	}
	depths := make([]float64, sampleCount)
	for sample := range depths {
		depths[sample] = 1000 * random.ExpFloat64()
	}
	batches := slices.Repeat([]string{"a", "b"}, sampleCount/2)
	for _, input := range []Input{{}, {IsRanked: true, CenteredBatches: batches}, {Depths: depths}} {
		input.GeneCount = geneCount
		input.SampleCount = sampleCount
		input.ReadVector = func(gene int) ([]float64, error) { return slices.Clone(vectors[gene]), nil }
		input.CountSharedSamples = func(_, _ int) int { return sampleCount }
		for _, set := range kernel.Available() {
			tests, err := New(t.Context(), input, set, 1)
			if err != nil {
				t.Fatal(err)
			}
			for gene := range geneCount - 1 {
				correlations := make([]float64, min(batchSize, geneCount-gene-1))
				for i := range correlations {
					correlations[i] = []float64{0, 1, -1, 2*random.Float64() - 1}[min(3, random.IntN(30))]
				}
				for i, actual := range tests.computeBins(&tests.batches[0], gene, gene+1, correlations) {
					if expected := findBin(tests.computeZScore(gene, gene+1+i, correlations[i])); int(actual) != expected {
						t.Fatalf("%s, r = %v: got bin %d, expected %d", set.Name, correlations[i], actual, expected)
					}
				}
				neighbors := make([]int32, len(correlations))
				for i := range neighbors {
					neighbors[i] = random.Int32N(geneCount)
				}
				for i, actual := range tests.computeZScores(&tests.batches[0], gene, neighbors, correlations) {
					if expected := tests.computeZScore(gene, int(neighbors[i]), correlations[i]); actual != expected {
						t.Fatalf("%s, r = %v: got z = %v, expected %v", set.Name, correlations[i], actual, expected)
					}
				}
			}
			tests.Close()
		}
	}
}

func TestHistogramMergesWorkers(t *testing.T) {
	h := newHistogram(4)
	defer h.arena.Free()
	expected := map[uint32]int64{0: 255, 1: 256, 70_000: 1000, binCount - 1: 100_000}
	for bin, count := range expected {
		for i := range count {
			h.add(1+int(i%2)*2, []uint32{bin})
		}
	}
	if total, err := h.merge(t.Context()); err != nil || total != 101_511 {
		t.Errorf("the total is %d, with the error %v", total, err)
	}
	for bin, count := range expected {
		if actual := h.getCount(int(bin)); actual != count {
			t.Errorf("bin %d has the count %d, expected %d", bin, actual, count)
		}
	}
}

package differential

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/internal/testutil"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

func listNames(prefix string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

func TestPermutedDesignDrawsSamplesUniformly(t *testing.T) {
	const batchCount = 400
	for _, sizes := range [][2]int{{5, 5}, {19, 24}, {7, 100}, {100, 130}} {
		names := listNames("s", sizes[0]+sizes[1])
		counts := make([]float64, len(names))
		for batch := range batchCount {
			d := newPermutedDesign(names, sizes[0], 1, 1, batch)
			if !slices.Equal(slices.Sorted(slices.Values(slices.Concat(d.blocks...))), listIndexes(len(names))) {
				t.Fatalf("%v: the blocks %v do not partition the samples", sizes, d.blocks)
			}
			for _, block := range d.labelings[0] {
				for _, sample := range d.blocks[block] {
					counts[sample]++
				}
			}
		}
		expected := batchCount * float64(sizes[0]) / float64(len(names))
		maxDeviation := max(floats.Max(counts)-expected, expected-floats.Min(counts))
		if floats.Sum(counts) != float64(batchCount*sizes[0]) || maxDeviation > 4*math.Sqrt(expected) {
			t.Errorf("%v: the samples were drawn %v times, expected about %v", sizes, counts, expected)
		}
	}
}

func TestPermuteMatchesBruteForce(t *testing.T) {
	const geneCount = 139
	const threshold = 0.15
	for _, sizes := range [][2]int{{21, 30}, {150, 9}} {
		random := rand.New(rand.NewPCG(1, 1))
		config := Config{
			GeneCount: geneCount, SampleNames: [2][]string{listNames("a", sizes[0]), listNames("b", sizes[1])},
			Permutations: 3, Seed: 7, Threads: 2, Memory: 1 << 30, Progress: func(string, float64) {},
		}
		vectors := make([][2][]float64, geneCount)
		standardized := make([][]float64, geneCount)
		for gene := range vectors {
			for condition, size := range sizes {
				vector := make([]float64, size)
				for i := range vector {
					vector[i] = random.ExpFloat64()
				}
				stats.NormalizeToUnitLength(vector)
				vectors[gene][condition] = vector
				standardized[gene] = append(standardized[gene], floats.ScaleTo(make([]float64, size), math.Sqrt(float64(size)), vector)...)
			}
		}

		d := newPermutedDesign(slices.Concat(config.SampleNames[:]...), min(sizes[0], sizes[1]), 3, 7, 0)
		var expectedSums []float64
		var expectedCount int64
		for _, blocks := range d.labelings {
			weights := [2][]float64{make([]float64, sizes[0]+sizes[1]), slices.Repeat([]float64{1}, sizes[0]+sizes[1])}
			for _, block := range blocks {
				for _, sample := range d.blocks[block] {
					weights[0][sample] = 1
					weights[1][sample] = 0
				}
			}
			sums := make([]float64, geneCount)
			for a := range geneCount {
				for b := range a {
					first := stat.Correlation(standardized[a], standardized[b], weights[0])
					second := stat.Correlation(standardized[a], standardized[b], weights[1])
					sums[a] += (first - second) * (first - second)
					sums[b] += (first - second) * (first - second)
					if math.Abs(math.Atanh(first)-math.Atanh(second)) >= math.Atanh(threshold) {
						expectedCount++
					}
				}
			}
			expectedSums = append(expectedSums, sums...)
		}

		var previousSums []float64
		for _, config.Kernels = range kernel.Available() {
			a := testutil.Must(New(t.Context(), config))
			defer a.Close()
			for gene := range int32(geneCount) {
				testutil.Must(0, a.SetGene(0, int(gene), vectors[gene]))
				a.genes = append(a.genes, gene)
			}
			a.vectorRows = a.genes
			sums := slices.Concat(testutil.Must(a.permute(t.Context(), threshold))...)
			if count := a.drainHistograms()[0]; count != expectedCount || !floats.EqualApprox(sums, expectedSums, 2e-6) {
				t.Errorf(
					"%v, %s: %d pairs and sums %v, expected %d and %v",
					sizes,
					config.Kernels.Name,
					count,
					sums[:3],
					expectedCount,
					expectedSums[:3],
				)
			}
			if previousSums != nil && !slices.Equal(sums, previousSums) {
				t.Errorf("%v: %s differs from the previous kernels", sizes, config.Kernels.Name)
			}
			previousSums = sums
		}
	}
}

func TestNewSpillsRowsBeyondMemory(t *testing.T) {
	const geneCount = 70
	var results [][][]float64
	for _, extraBytes := range []int64{0, 1 << 30} {
		config := Config{
			GeneCount: geneCount, SampleNames: [2][]string{listNames("a", 8), listNames("b", 8)}, Permutations: 2,
			Kernels: kernel.Available()[0], Threads: 3, TempDir: t.TempDir(), Progress: func(string, float64) {},
		}
		config.Memory = config.MinBytes() + extraBytes
		a := testutil.Must(New(t.Context(), config))
		defer a.Close()
		if isResident := a.vectors.Resident() || a.packed.Resident(); isResident != (extraBytes > 0) {
			t.Fatalf("with %d extra bytes, resident = %v", extraBytes, isResident)
		}
		random := rand.New(rand.NewPCG(1, 1))
		pool := scratch.NewPool(t.Context(), config.TempDir, extraBytes, 1)
		defer pool.Close()
		job := Job{Top: 100, Pool: pool, Edges: netfile.NewCollector(pool, 1, len(Columns))}
		for gene := range geneCount {
			values := make([]float64, 16)
			for i := range values {
				values[i] = random.NormFloat64()
			}
			stats.NormalizeToUnitLength(values[:8])
			stats.NormalizeToUnitLength(values[8:])
			testutil.Must(0, a.SetGene(0, gene, [2][]float64{values[:8], values[8:]}))
			job.Genes = append(job.Genes, int32(gene))
		}
		result := testutil.Must(a.Run(t.Context(), job))
		results = append(results, [][]float64{result.Rewiring, result.PValues, {float64(job.Edges.Len())}})
	}
	if !slices.EqualFunc(results[0], results[1], slices.Equal) {
		t.Errorf("spilled rows give %v, expected %v", results[0], results[1])
	}
}

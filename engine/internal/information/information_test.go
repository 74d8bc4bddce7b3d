package information

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/testutil"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// shapes turn a normal variable into values of several kinds.
var shapes = map[string]func(random *rand.Rand, gene int, z float64) float64{
	"normal": func(_ *rand.Rand, _ int, z float64) float64 { return z },
	"skewed": func(_ *rand.Rand, gene int, z float64) float64 { return math.Exp(z * float64(1+gene%3)) },
	"sparse": func(random *rand.Rand, gene int, z float64) float64 {
		return distuv.Poisson{Lambda: math.Exp(z + float64(gene%7) - 3), Src: random}.Rand()
	},
	// clumped has the ties of sparse counts, parted widely enough that no two distances are equal.
	"clumped": func(random *rand.Rand, gene int, z float64) float64 {
		return math.Floor(math.Exp(z+float64(gene%5)-2)) + 1e-5*random.Float64()
	},
}

// simulateStudy returns unit vectors that share one factor to varying degrees.
func simulateStudy(shape string, genes, samples int) []float64 {
	random := rand.New(rand.NewPCG(1, uint64(samples)))
	values := make([]float64, genes*samples)
	factor := make([]float64, samples)
	for s := range factor {
		factor[s] = random.NormFloat64()
	}
	for gene := range genes {
		row := values[gene*samples:][:samples]
		loading := 2*random.Float64() - 1
		for floats.Min(row) == floats.Max(row) {
			for s := range row {
				row[s] = shapes[shape](random, gene, loading*factor[s]+math.Sqrt(1-loading*loading)*random.NormFloat64())
			}
		}
		toUnit(row)
	}
	return values
}

func toUnit(row []float64) {
	floats.AddConst(-stat.Mean(row, nil), row)
	floats.Scale(1/floats.Norm(row, 2), row)
}

func makeNames(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

func configFor(genes, samples, k int) Config {
	return Config{
		Genes: makeNames("g", genes), Samples: makeNames("s", samples), Neighbors: k,
		Workers: 2, Memory: 1 << 40, Progress: func(float64) {},
	}
}

// estimateAll returns the upper triangle, computed in row blocks of height rows.
func estimateAll(t testing.TB, values []float64, config Config, height int) []float64 {
	t.Helper()
	e, err := Prepare(t.Context(), linalg.RowsOf(values, len(config.Samples)), config)
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	n := len(config.Genes)
	all := make([]float64, n*n)
	for from := 0; from < n; from += height {
		err := e.Tiles(t.Context(), linalg.RowBlock{From: from, To: min(n, from+height)}, func(_ int, tile *linalg.Tile) error {
			for r := range tile.Rows {
				for c, value := range tile.RowValues(r) {
					if tile.Column+c >= tile.Row+r {
						all[(tile.Row+r)*n+tile.Column+c] += value
					}
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return all
}

// bruteForce is the estimator as Kraskov et al. define it.
func bruteForce(x, y []float64, k int) float64 {
	sum := 0.0
	for s := range x {
		var others [][2]float64
		for other := range x {
			if other != s {
				others = append(others, [2]float64{math.Abs(x[s] - x[other]), math.Abs(y[s] - y[other])})
			}
		}
		slices.SortFunc(others, func(a, b [2]float64) int { return cmp.Compare(max(a[0], a[1]), max(b[0], b[1])) })
		for axis := range 2 {
			radius, within := 0.0, 0.0
			for _, neighbour := range others[:k] {
				radius = max(radius, neighbour[axis])
			}
			for _, other := range others {
				if other[axis] <= radius {
					within++
				}
			}
			sum += mathext.Digamma(within)
		}
	}
	return mathext.Digamma(float64(k)) - 1/float64(k) + mathext.Digamma(float64(len(x))) - sum/float64(len(x))
}

func TestEstimatorMatchesDefinition(t *testing.T) {
	sizes := [][3]int{{2, 3, 2}, {35, 4, 3}, {4, 47, 4}, {34, 17, 3}, {9, 32, 2}, {5, 65, 9}, {3, 101, MaxNeighbors}, {3, 257, 3}}
	if testing.Short() {
		sizes = sizes[:3]
	}
	for _, shape := range []string{"normal", "skewed", "clumped"} {
		for _, size := range sizes {
			genes := size[0]
			samples := size[1]
			k := size[2]
			values := simulateStudy(shape, genes, samples)
			actual := estimateAll(t, values, configFor(genes, samples, k), genes)
			for b := range genes {
				for a := range b {
					if expected := bruteForce(
						values[a*samples:][:samples],
						values[b*samples:][:samples],
						k,
					); !(math.Abs(actual[a*genes+b]-expected) < 1e-8) {
						t.Fatalf("%s %v: genes %d and %d have %v, expected %v", shape, size, a, b, actual[a*genes+b], expected)
					}
				}
			}
		}
	}
}

func TestEstimatorDeterministicAcrossConfigurations(t *testing.T) {
	sizes := [][3]int{{70, 5, 3}, {37, 30, 3}, {33, 64, 2}, {40, 33, 6}, {9, 300, 3}, {3, 4200, 3}}
	if testing.Short() {
		sizes = sizes[:2]
	}
	for shape := range shapes {
		for _, size := range sizes {
			values := simulateStudy(shape, size[0], size[1])
			config := configFor(size[0], size[1], size[2])
			config.Kernel = "portable"
			expected := estimateAll(t, values, config, size[0])
			for i, set := range kernel.Available() {
				config.Kernel = set.Name
				config.Workers = 1 + i
				config.Memory = int64(i%2) << 40
				config.TempDir = t.TempDir()
				if !slices.Equal(estimateAll(t, values, config, 41-13*i), expected) {
					t.Errorf("%s %v: %s differs", shape, size, set.Name)
				}
			}
		}
	}
}

func TestJitterDependsOnNamesAndSeed(t *testing.T) {
	const genes, samples = 12, 60
	values := simulateStudy("sparse", genes, samples)
	config := configFor(genes, samples, 3)
	expected := estimateAll(t, values, config, genes)
	slices.Reverse(values)
	slices.Reverse(config.Genes)
	slices.Reverse(config.Samples)
	actual := estimateAll(t, values, config, genes)
	for b := range genes {
		for a := range b {
			if reversed := actual[(genes-1-b)*genes+genes-1-a]; reversed != expected[a*genes+b] {
				t.Fatalf("genes %d and %d have %v, but %v with rows and columns reversed", a, b, expected[a*genes+b], reversed)
			}
		}
	}
	config.Seed++
	if slices.Equal(estimateAll(t, values, config, genes), actual) {
		t.Error("the seed changes nothing")
	}
}

func TestEstimatorOnTiedCounts(t *testing.T) {
	testutil.SkipIfShort(t)
	const samples, zeros = 20_000, 0.9
	random := rand.New(rand.NewPCG(1, 1))
	values := make([]float64, 3*samples)
	for i := range 2 * samples {
		if random.Float64() > zeros {
			values[i] = 1
		}
	}
	copy(values[2*samples:], values[:samples])
	for row := range slices.Chunk(values, samples) {
		toUnit(row)
	}
	actual := estimateAll(t, values, configFor(3, samples, 3), 3)
	if entropy := stat.Entropy([]float64{zeros, 1 - zeros}); math.Abs(actual[1]) > 0.02 || math.Abs(actual[2]-entropy) > 0.02 {
		t.Errorf("independent genes have %v, expected 0; equal ones have %v, expected %v", actual[1], actual[2], entropy)
	}
}

func BenchmarkPairs(b *testing.B) {
	for _, shape := range []string{"normal", "skewed", "sparse"} {
		for _, size := range [][2]int{{256, 143}, {64, 1676}, {32, 20_000}} {
			values := simulateStudy(shape, size[0], size[1])
			config := configFor(size[0], size[1], 3)
			for _, set := range kernel.Available() {
				b.Run(fmt.Sprint(shape, "/", size[1], "/", set.Name), func(b *testing.B) {
					config.Workers = 1
					config.Kernel = set.Name
					for b.Loop() {
						estimateAll(b, values, config, size[0])
					}
					b.ReportMetric(float64(b.Elapsed())/float64(b.N*size[0]*(size[0]-1)/2*size[1]), "ns/sample")
				})
			}
		}
	}
}

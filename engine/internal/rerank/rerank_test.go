package rerank

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/stats"
	"gonum.org/v1/gonum/stat"
)

// rankShared returns the average ranks of x among the samples that are NaN in neither x nor y.
func rankShared(x, y []float64) (ranks []float64) {
	for sample, value := range x {
		if !math.IsNaN(value + y[sample]) {
			ranks = append(ranks, value)
		}
	}
	new(stats.Ranker).Rank(ranks)
	return ranks
}

func newRankVector(values []float64) kernel.RankVector {
	vector := kernel.RankVector{Values: make([]float64, len(values)), Missing: make([]uint64, (len(values)+63)/64)}
	ranks := rankShared(values, values)
	presentCount := len(ranks)
	for sample, value := range values {
		if math.IsNaN(value) {
			vector.Missing[sample/64] |= 1 << (sample % 64)
			continue
		}
		vector.Values[sample] = 2*ranks[0] - float64(presentCount+1)
		ranks = ranks[1:]
	}
	return vector
}

func TestTileMatchesRanksOfSharedSamples(t *testing.T) {
	const geneCount, rowCount, minOverlap = 21, 11, 3
	random := rand.New(rand.NewPCG(3, 4))
	for _, sampleCount := range []int{3, 6, 64, 101, 1024, 1025, 2500, MaxSampleCount} {
		values := make([][]float64, geneCount)
		genes := make([]int32, geneCount)
		for gene := range values {
			genes[gene] = int32(gene)
			levelCount := []int{2, 9, 1 << 50}[gene%3]
			missingFraction := []float64{0, 0.02, 0.1, 0.7}[gene%4]
			for range sampleCount {
				value := float64(random.IntN(levelCount))
				if random.Float64() < missingFraction {
					value = math.NaN()
				}
				values[gene] = append(values[gene], value)
			}
		}
		read := func(gene int32) (kernel.RankVector, error) { return newRankVector(values[gene]), nil }
		var expected []float64
		for _, x := range values[:rowCount] {
			for _, y := range values {
				r := math.NaN()
				if ranks := rankShared(x, y); len(ranks) >= minOverlap {
					r = stat.Correlation(ranks, rankShared(y, x), nil)
				}
				expected = append(expected, r)
			}
		}
		for _, set := range kernel.Available() {
			tiler := NewTiler(set, sampleCount, minOverlap)
			actual := make([]float64, len(expected))
			// The first tile leaves stale buffers, and the last reuses the rows of the second.
			for _, rows := range [][]int32{genes[rowCount:], genes[:rowCount], genes[:rowCount]} {
				if err := tiler.Tile(rows, genes, read, actual); err != nil {
					t.Fatal(err)
				}
			}
			for i, r := range expected {
				if math.IsNaN(r) != math.IsNaN(actual[i]) || math.Abs(actual[i]-r) > 1e-12 {
					t.Fatalf("%s, %d samples, pair %d: got %v, expected %v", set.Name, sampleCount, i, actual[i], r)
				}
			}
		}
	}
}

package correlation

import (
	"maps"
	"slices"
	"testing"

	"github.com/corank/corank/engine/internal/selection"
	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/testutil"
)

// sweepParts prescreens s with one threshold for all genes, and returns the pairs of the parts from firstPart on.
func sweepParts(t *testing.T, s *Source, threshold float64, firstPart, partCount int) map[selection.Pair]int {
	testutil.Must(0, s.Prescreen(t.Context(), selection.Prescreen{
		GeneIndexes:     s.GeneIndexes,
		Sample:          slices.DeleteFunc(slices.Clone(s.GeneIndexes), func(gene int32) bool { return gene%4 != 1 }),
		ChooseThreshold: func(int, int32, []float32, float64) float64 { return threshold },
	}))
	sweep := selection.Sweep{GeneIndexes: s.GeneIndexes, Thresholds: slices.Repeat([]float64{threshold}, len(s.scales))}
	counts := map[selection.Pair]int{}
	for index := firstPart; index < partCount; index++ {
		sweep.Part = checkpoint.All.Split(index, partCount)
		maps.Copy(counts, countPairs(t, s, sweep))
	}
	return counts
}

func TestCachedProductsRetainEveryPair(t *testing.T) {
	const geneCount, sampleCount = 400, minCachedSamples
	lengths := make([]float64, geneCount)
	for gene := range lengths {
		lengths[gene] = 0.5 + float64(gene%6)/10
	}
	for _, test := range []struct {
		name string
		// firstPart is the part at which the first sweep resumes.
		firstPart int
		config    Config
	}{
		{"signed", 0, Config{}},
		{"absolute", 0, Config{Absolute: true}},
		{"opposite with lengths", 0, Config{Opposite: true, Lengths: lengths}},
		{"resumed", 2, Config{}},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.config.Workers = 3
			test.config.Memory = 1 << 30
			test.config.Kernels = kernel.Available()[0]
			expected := sweepParts(t, prepareRandom(t, geneCount, sampleCount, test.config), 0.2, 0, 1)

			kernels := *test.config.Kernels
			test.config.Kernels = &kernels
			test.config.CachesProducts = true
			s := prepareRandom(t, geneCount, sampleCount, test.config)
			sweepParts(t, s, 0.4, test.firstPart, 5)
			cache := &s.productCache
			size := len(cache.within.products) + len(cache.across.products) + len(cache.rest.products)
			if int64(size) > s.ProductCacheBytes(geneCount) {
				t.Errorf("the cache takes %d bytes, expected at most %d", size, s.ProductCacheBytes(geneCount))
			}
			if test.firstPart == 0 {
				kernels.Multiply = nil // The second sweep must not call it.
			}
			if actual := sweepParts(t, s, 0.2, 0, 3); len(expected) == 0 || !maps.Equal(actual, expected) {
				t.Errorf("the second sweep emitted %d pairs, expected %d", len(actual), len(expected))
			}
		})
	}
}

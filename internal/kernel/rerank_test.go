package kernel

import (
	"cmp"
	"math/rand/v2"
	"testing"
)

func TestRerankMatchesDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 9))
	balance := func(values []int, offset int, counts func(sample int) bool) (sum int64) {
		for sample, value := range values {
			if counts(sample) {
				sum += int64(cmp.Compare(values[offset], value))
			}
		}
		return sum
	}
	for _, sampleCount := range []int{3, 15, 16, 17, 64, 65, 100, 128, 400, 1856, 1857, 1900} {
		for _, missing := range []float64{0, 0.002, 0.05, 0.4} {
			var values [2][]int
			var genes [2]RankVector
			has := func(gene, sample int) bool { return genes[gene].Missing[sample/64]>>(sample%64)&1 == 0 }
			for gene := range genes {
				genes[gene] = RankVector{make([]float64, (sampleCount+DotLanes-1)/DotLanes*DotLanes), make([]uint64, (sampleCount+63)/64)}
				levels := []int{4, 1 << 30}[random.IntN(2)]
				for sample := range sampleCount {
					values[gene] = append(values[gene], random.IntN(levels))
					if random.Float64() < missing {
						genes[gene].Missing[sample/64] |= 1 << (sample % 64)
					}
				}
				for sample := range sampleCount {
					if has(gene, sample) {
						genes[gene].Values[sample] = float64(
							balance(values[gene], sample, func(sample int) bool { return has(gene, sample) }),
						)
					}
				}
			}
			var expected RankSums
			shared := func(sample int) bool { return has(0, sample) && has(1, sample) }
			for sample := range sampleCount {
				if shared(sample) {
					x := balance(values[0], sample, shared)
					y := balance(values[1], sample, shared)
					expected = RankSums{expected.XX + x*x, expected.XY + x*y, expected.YY + y*y}
				}
			}
			for _, set := range Available() {
				if actual := set.Rerank(new(RerankBuffer), &genes[0], &genes[1], sampleCount); actual != expected {
					t.Errorf("%s, %d samples, %v missing: got %v, expected %v", set.Name, sampleCount, missing, actual, expected)
				}
			}
		}
	}
}

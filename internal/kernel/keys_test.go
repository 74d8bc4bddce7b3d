package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestKeysMatchPortable(t *testing.T) {
	const sumStride = 3
	forEachSet(t, func(t *testing.T, set *Set, random *rand.Rand) {
		for panelCount := range 6 {
			keyCount := panelCount * PanelWidth
			sums := make([]Sums, panelCount*sumStride)
			steps := make([]float32, keyCount)
			for i := range steps {
				steps[i] = random.Float32()
				sums[i/PanelWidth*sumStride][i%PanelWidth] = random.Int32() - 1<<30
			}
			for _, signMask := range []uint32{KeepSign, DropSign} {
				actual := make([]float32, keyCount+1)
				expected := slices.Clone(actual)
				set.Keys.Compute(actual[:keyCount], steps, sums, sumStride, -0.3, signMask)
				computeKeysGo(expected[:keyCount], steps, sums, sumStride, -0.3, signMask)
				if !slices.Equal(actual, expected) {
					t.Fatalf("%d panels: got %v, expected %v", panelCount, actual, expected)
				}
				sorted := slices.Compact(slices.Sorted(slices.Values(actual[:keyCount])))
				for i, threshold := range sorted {
					if count := set.Keys.countAtLeast(actual[:keyCount], threshold); count != keyCount-i {
						t.Fatalf("%d panels: %d keys reach %v, expected %d", panelCount, count, threshold, keyCount-i)
					}
				}
			}
		}
	})
}

package kernel

import (
	"math"

	"github.com/corank/corank/internal/numeric"
)

// Keys holds the loops that estimate a row's threshold from its coarse products with a sample of the genes.
type Keys struct {
	// Compute writes one row's coarse sort keys with consecutive panels: sum·(step·rowStep), with its bits
	// ANDed with signMask. steps has PanelWidth elements for each panel, and so has keys. The row's
	// products with panel i are sums[i·sumStride].
	Compute func(keys, steps []float32, sums []Sums, sumStride int, rowStep float32, signMask uint32)
	// countAtLeast is CountAtLeast for a multiple of PanelWidth keys.
	countAtLeast func(keys []float32, threshold float32) int
}

var portableKeys = Keys{computeKeysGo, countAtLeastGo}

// CountAtLeast returns the number of keys that are at least threshold.
func CountAtLeast(keys []float32, threshold float32) int {
	tailStart := len(keys) - len(keys)%PanelWidth
	return fastest.Keys.countAtLeast(keys[:tailStart], threshold) + countAtLeastGo(keys[tailStart:], threshold)
}

func computeKeysGo(keys, steps []float32, sums []Sums, sumStride int, rowStep float32, signMask uint32) {
	for panel := range len(keys) / PanelWidth {
		panelKeys := (*[PanelWidth]float32)(keys[panel*PanelWidth:])
		panelSteps := (*[PanelWidth]float32)(steps[panel*PanelWidth:])
		for c, sum := range &sums[panel*sumStride] {
			panelKeys[c] = math.Float32frombits(math.Float32bits(float32(sum)*(panelSteps[c]*rowStep)) & signMask)
		}
	}
}

func countAtLeastGo(keys []float32, threshold float32) (count int) {
	for _, key := range keys {
		count += numeric.BoolToInt(key >= threshold)
	}
	return count
}

package kernel

import "math/bits"

const (
	// Up to this many samples, the sums fit 32 bits: they are at most samples³/3.
	rerankSamples = 1856
	// With more dropped samples than this, a lookup table is faster than comparisons.
	rerankDropped = 192
)

func rerankAVX2(buffer *RerankBuffer, x, y *RankVector, sampleCount int) RankSums {
	dropped := 0
	for word, missing := range x.Missing {
		dropped += bits.OnesCount64(missing ^ y.Missing[word])
	}
	if sampleCount > rerankSamples || dropped > rerankDropped {
		return rerankGo(buffer, x, y, sampleCount)
	}
	return rankSumsAVX2(x, y, sampleCount)
}

//go:noescape
func rankSumsAVX2(x, y *RankVector, sampleCount int) RankSums

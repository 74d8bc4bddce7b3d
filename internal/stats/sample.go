package stats

import (
	"math/rand/v2"
	"slices"
)

// Sampler draws from a population without replacement. It is not safe for concurrent use.
type Sampler[T any] struct {
	population []T
	// shuffled equals population between calls of Draw.
	shuffled    []T
	swapIndexes []int
	sample      []T
}

// NewSampler returns a Sampler of population, which must not change afterwards.
func NewSampler[T any](population []T) *Sampler[T] { return &Sampler[T]{population: population} }

// Draw returns sampleSize elements in random order, in O(sampleSize) time. The
// result depends only on the state of random, and is valid until the next call.
func (s *Sampler[T]) Draw(random *rand.Rand, sampleSize int) []T {
	if s.shuffled == nil {
		s.shuffled = slices.Clone(s.population)
	}
	s.swapIndexes = s.swapIndexes[:0]
	for i := range sampleSize {
		j := i + random.IntN(len(s.shuffled)-i)
		s.shuffled[i], s.shuffled[j] = s.shuffled[j], s.shuffled[i]
		s.swapIndexes = append(s.swapIndexes, j)
	}
	s.sample = append(s.sample[:0], s.shuffled[:sampleSize]...)
	for i, j := range s.swapIndexes {
		s.shuffled[i] = s.population[i]
		s.shuffled[j] = s.population[j]
	}
	return s.sample
}

// MonteCarloP returns the p-value (1 + extremeCount) / (1 + drawCount), where extremeCount
// of drawCount draws from the null distribution are at least as extreme as the observation.
func MonteCarloP(extremeCount, drawCount int) float64 {
	return float64(1+extremeCount) / float64(1+drawCount)
}

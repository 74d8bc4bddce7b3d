package evidence

import (
	"cmp"
	"math"
	"slices"

	"github.com/zeebo/xxh3"
)

// Sampler retains the rows of a stream whose hashes are lowest. The selection is independent of the order of the rows.
type Sampler struct {
	capacity int
	// entries is in ascending order of hash.
	entries []entry
}

type entry struct {
	hash   uint64
	values []float64
}

// NewSampler returns a sampler for rows of columnCount values.
func NewSampler(columnCount int) *Sampler {
	const maxValues, minRows, maxRows = 256 << 10, 4, 1000
	return &Sampler{capacity: min(maxRows, max(minRows, maxValues/max(1, columnCount)))}
}

// Add offers the row with the given ID. It copies values, which must not be empty.
func (s *Sampler) Add(id string, values []float64) {
	hash := xxh3.HashStringSeed(id, math.Float64bits(values[0])) // The seed separates the rows of a repeated ID.
	var buffer []float64
	if last := len(s.entries) - 1; last+1 == s.capacity {
		if hash >= s.entries[last].hash {
			return
		}
		buffer = s.entries[last].values[:0]
		s.entries = s.entries[:last]
	}
	index, _ := slices.BinarySearchFunc(s.entries, hash, func(e entry, hash uint64) int { return cmp.Compare(e.hash, hash) })
	s.entries = slices.Insert(s.entries, index, entry{hash, append(buffer, values...)})
}

// Rows returns the retained rows.
func (s *Sampler) Rows() [][]float64 {
	rows := make([][]float64, len(s.entries))
	for i, retained := range s.entries {
		rows[i] = retained.values
	}
	return rows
}

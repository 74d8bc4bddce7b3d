package stats

// Histogram counts values in equal bins from Low to High.
type Histogram struct {
	Low, High float64
	Counts    []int64
}

// NewHistogram returns an empty histogram. Low must be below high.
func NewHistogram(low, high float64, bins int) *Histogram {
	return &Histogram{low, high, make([]int64, bins)}
}

// Add counts a value, unless it is NaN or out of range. The last bin includes High.
func (h *Histogram) Add(value float64) {
	if h.Low <= value && value <= h.High {
		h.Counts[min(len(h.Counts)-1, int((value-h.Low)/(h.High-h.Low)*float64(len(h.Counts))))]++
	}
}

// BinStart returns the lower bound of bin. That of bin len(Counts) is High.
func (h *Histogram) BinStart(bin int) float64 {
	return h.Low + (h.High-h.Low)*float64(bin)/float64(len(h.Counts))
}

// Total returns the number of values counted.
func (h *Histogram) Total() (total int64) {
	for _, count := range h.Counts {
		total += count
	}
	return total
}

package engine

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/corank/corank/internal/linalg"
)

// signedTails holds the tail of the non-negative values, and that of the magnitudes of the negative ones.
type signedTails [2]upperTail

// The indexes of signedTails equal the sign bit.
const (
	positiveTail = 0
	negativeTail = 1
)

// addTile adds the values of tile that lie above the diagonal. It implements linalg.Visit.
func (t *signedTails) addTile(_ int, tile *linalg.Tile) error {
	var count, negativeCount int64
	var candidates [2][]float64
	thresholds := [2]float64{t[positiveTail].getThreshold(), t[negativeTail].getThreshold()}
	for row := range tile.Rows {
		values := tile.RowValues(row)[findFirstUpperColumn(tile, row):]
		for _, value := range values {
			sign := math.Float64bits(value+0) >> 63 // Adding 0 turns −0 into 0.
			if magnitude := math.Abs(value); magnitude >= thresholds[sign] {
				candidates[sign] = append(candidates[sign], magnitude)
			}
			negativeCount += int64(sign)
		}
		count += int64(len(values))
	}
	t[positiveTail].add(count-negativeCount, candidates[positiveTail])
	t[negativeTail].add(negativeCount, candidates[negativeTail])
	return nil
}

// upperTail retains at least the capacity largest of a stream of non-negative values. It is safe for concurrent use.
type upperTail struct {
	capacity int

	mutex sync.Mutex
	// count is the length of the stream.
	count   int64
	largest []float64
	// threshold is the minimum value that can still enter largest.
	threshold float64
}

func (t *upperTail) getThreshold() float64 {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.threshold
}

// add records count values. candidates must include those of them that reach the threshold.
func (t *upperTail) add(count int64, candidates []float64) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.count += count
	for _, value := range candidates {
		if value < t.threshold {
			continue
		}
		t.largest = append(t.largest, value)
		if len(t.largest) == 2*t.capacity {
			t.sortDescending()
			t.largest = t.largest[:t.capacity]
			t.threshold = math.Nextafter(t.largest[t.capacity-1], math.Inf(1))
		}
	}
}

func (t *upperTail) sortDescending() {
	slices.SortFunc(t.largest, func(a, b float64) int { return cmp.Compare(b, a) })
}

// computePercentile interpolates linearly between the two nearest values. It returns NaN for an empty stream.
func (t *upperTail) computePercentile(percent float64) float64 {
	if t.count == 0 {
		return math.NaN()
	}
	t.sortDescending()
	position := float64(float64(t.count-1) * (1 - percent/100))
	high := t.largest[int(position)]
	low := t.largest[int(math.Ceil(position))]
	return high - float64((position-math.Floor(position))*(high-low))
}

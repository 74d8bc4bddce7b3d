package bootstrap

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/stats"
	"github.com/zeebo/xxh3"
)

// minNullSize is the minimum size of the null distribution.
const minNullSize = 1e5

// nullDistribution is the distribution of |r| between genes whose samples are shuffled.
type nullDistribution struct {
	// shuffleCount is the number of shuffles of each gene. Pairing each with every shuffle of
	// every other gene gives size values.
	shuffleCount int
	size         int64
	// top holds the highest values, in descending order.
	top []magnitude
}

func newNullDistribution(genes int) *nullDistribution {
	pairs := stats.CountPairs(genes)
	shuffleCount := int(math.Ceil(math.Sqrt(minNullSize / float64(pairs))))
	return &nullDistribution{shuffleCount: shuffleCount, size: pairs * int64(shuffleCount*shuffleCount)}
}

// maxExceeding returns how many null values may exceed an edge that is significant among edgeCount
// tests.
func (n *nullDistribution) maxExceeding(edges int) int {
	return int(n.size / int64(inverseAlpha*edges))
}

// shuffled returns shuffleCount consecutive shuffles of each gene.
func (j *Job) shuffled(shuffleCount int) linalg.Rows[float64] {
	columns := j.columnsByName()
	width := j.Rows.Width
	return linalg.Rows[float64]{
		Len:    j.Rows.Len * shuffleCount,
		Width:  width,
		Buffer: width + j.Rows.Buffer,
		Get: func(i int, buffer []float64) ([]float64, error) {
			row, err := j.Rows.Get(i/shuffleCount, buffer[width:])
			if err != nil {
				return nil, err
			}
			for index, s := range columns {
				buffer[index] = row[s]
			}
			random := rand.New(rand.NewPCG(xxh3.HashStringSeed(j.Genes[i/shuffleCount], j.Seed), uint64(i%shuffleCount)))
			random.Shuffle(width, func(a, b int) { buffer[a], buffer[b] = buffer[b], buffer[a] })
			return buffer, nil
		},
	}
}

// collect stores the topCount highest values of the distribution in n.top. topCount is less
// than n.size.
func (n *nullDistribution) collect(ctx context.Context, j *Job, topCount int) error {
	var mutex sync.Mutex
	var threshold atomic.Uint32 // Values at or below it cannot enter n.top.
	n.top = make([]magnitude, topCount)
	trim := func() {
		slices.Sort(n.top)
		slices.Reverse(n.top)
		n.top = n.top[:topCount]
		threshold.Store(uint32(n.top[topCount-1]))
	}
	config := j.Config
	config.Memory -= tableBytes(len(j.Genes), len(j.Samples))
	err := linalg.Triangle(ctx, config, j.shuffled(n.shuffleCount), func(_ int, tile *linalg.Tile) error {
		for r := range tile.Rows {
			nextGene := ((tile.Row+r)/n.shuffleCount + 1) * n.shuffleCount
			lowerBound := magnitude(threshold.Load()).lowerBound()
			for _, value := range tile.RowValues(r)[min(tile.Columns, max(0, nextGene-tile.Column)):] {
				if math.Abs(value) < lowerBound || uint32(toMagnitude(value)) <= threshold.Load() {
					continue
				}
				mutex.Lock()
				n.top = append(n.top, toMagnitude(value))
				if len(n.top) == 2*topCount {
					trim()
				}
				mutex.Unlock()
			}
		}
		return nil
	})
	trim()
	return err
}

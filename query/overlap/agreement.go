package overlap

import (
	"context"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/radix"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/query"
)

// moments holds the count, the means and the centered sums of products of pairs (x, y).
type moments struct{ n, x, y, xx, yy, xy float64 }

func computeMoments(pairs [][2]float32) (m moments) {
	if len(pairs) == 0 {
		return m
	}
	var sumX, sumY, xx, yy, xy float64
	for _, p := range pairs {
		sumX = sumX + float64(p[0])
		sumY = sumY + float64(p[1])
	}
	n := float64(len(pairs))
	meanX := sumX / n
	meanY := sumY / n
	for _, p := range pairs {
		x := float64(p[0]) - meanX
		y := float64(p[1]) - meanY
		xx = xx + x*x
		yy = yy + y*y
		xy = xy + x*y
	}
	return moments{n, meanX, meanY, xx, yy, xy}
}

// merge adds other pairs, by the update of Chan, Golub and LeVeque.
func (m *moments) merge(o moments) {
	if o.n == 0 {
		return
	}
	fraction := o.n / (m.n + o.n)
	dx := o.x - m.x
	dy := o.y - m.y
	weight := m.n * fraction
	*m = moments{
		m.n + o.n,
		m.x + dx*fraction,
		m.y + dy*fraction,
		m.xx + o.xx + dx*dx*weight,
		m.yy + o.yy + dy*dy*weight,
		m.xy + o.xy + dx*dy*weight,
	}
}

func (m moments) computePearson() float64 { return computeCorrelation(m.xy, m.xx, m.yy) }

func computeCorrelation(xy, xx, yy float64) float64 {
	if xx == 0 || yy == 0 {
		return math.NaN()
	}
	return max(-1, min(1, xy/math.Sqrt(xx*yy)))
}

// spearman gives the exact rank correlation of two networks' scores, within a
// pool's memory. It ranks by one score and then by the other, carrying the
// other score and then the first rank along.
type spearman struct{ x, y *scoreRanker }

func newSpearman(pool *scratch.Pool, x, y *query.View) *spearman {
	return &spearman{newRanking(pool, x), newRanking(pool, y)}
}

func (s *spearman) add(_ int, scores [][2]float32) error {
	records := scratch.Cast[uint64](scores)
	for i, pair := range scores {
		records[i] = uint64(netfile.EncodeScore(s.x.Scoring, pair[0]))<<32 | uint64(netfile.EncodeScore(s.y.Scoring, pair[1]))
	}
	return s.x.add(records)
}

func (s *spearman) computeRho(ctx context.Context, workers int) (float64, error) {
	xx, err := s.x.rankBins(ctx, workers, func(records []uint64) error {
		for i, record := range records {
			records[i] = bits.RotateLeft64(record, 32)
		}
		return s.y.add(records)
	})
	if err != nil {
		return 0, err
	}
	// An integer sum does not depend on the order of its terms.
	var mutex sync.Mutex
	var differences uint128
	yy, err := s.y.rankBins(ctx, workers, func(records []uint64) error {
		var part uint128
		for _, record := range records {
			difference := int64(record>>32) - int64(uint32(record))
			part.add(0, uint64(difference*difference))
		}
		mutex.Lock()
		defer mutex.Unlock()
		differences.add(part.high, part.low)
		return nil
	})
	return computeRankCorrelation(xx, yy, differences), err
}

// computeRankCorrelation returns the correlation of two lists of ranks with the same mean, from
// their centred sums of squares and the sum of their squared differences.
func computeRankCorrelation(xx, yy float64, differences uint128) float64 {
	return computeCorrelation((xx+yy-differences.toFloat())/2, xx, yy)
}

// uint128 is an unsigned 128-bit accumulator.
type uint128 struct{ high, low uint64 }

func (s *uint128) add(high, low uint64) {
	var carry uint64
	s.low, carry = bits.Add64(s.low, low, 0)
	s.high += high + carry
}

func (s uint128) toFloat() float64 { return float64(s.high)*(1<<64) + float64(s.low) }

// scoreRanker ranks records by the score in their high half. The network's row
// groups divide the scores into bins that are small enough to rank in memory.
type scoreRanker struct {
	network.Scoring
	binLastKeys []uint32 // the last key of each bin, and then padding to a power of two
	bins        *scratch.Buckets[uint64]
}

func newRanking(pool *scratch.Pool, view *query.View) *scoreRanker {
	r := &scoreRanker{Scoring: view.Scoring}
	for _, group := range view.Groups {
		r.binLastKeys = append(r.binLastKeys, netfile.EncodeScore(r.Scoring, group.WorstScore))
	}
	r.bins = scratch.NewBuckets[uint64](pool, len(r.binLastKeys))
	r.binLastKeys = append(
		r.binLastKeys,
		slices.Repeat([]uint32{math.MaxUint32}, 1<<bits.Len(uint(len(r.binLastKeys)))-len(r.binLastKeys))...)
	return r
}

// findBins finds each record's bin by a binary search without branches. All take
// each step together, so that the processor overlaps them.
func (r *scoreRanker) findBins(bins []int32, records []uint64) {
	clear(bins)
	for step := int32(len(r.binLastKeys) / 2); step > 0; step /= 2 {
		limits := r.binLastKeys[step-1:]
		for i, record := range records[:len(bins)] {
			bins[i] += step & int32((int64(limits[bins[i]])-int64(record>>32))>>63)
		}
	}
}

// add partitions records into the bins. It is safe for concurrent use.
func (r *scoreRanker) add(records []uint64) error {
	const chunkSize = 2048
	var partitioned [chunkSize]uint64
	var bins [chunkSize]int32
	ends := make([]int, r.bins.Count()+1)
	for chunk := range slices.Chunk(records, chunkSize) {
		clear(ends)
		r.findBins(bins[:len(chunk)], chunk)
		for _, bin := range bins[:len(chunk)] {
			ends[bin+1]++
		}
		for bin := range r.bins.Count() {
			ends[bin+1] += ends[bin]
		}
		for i, record := range chunk {
			partitioned[ends[bins[i]]] = record
			ends[bins[i]]++
		}
		for bin, start := 0, 0; start < len(chunk); bin, start = bin+1, ends[bin] {
			if err := r.bins.Append(bin, partitioned[start:ends[bin]]); err != nil {
				return err
			}
		}
	}
	return nil
}

// rankBins empties the bins, and passes visit their records with twice the mean rank
// in place of the score. It returns the centred sum of squares of those.
func (r *scoreRanker) rankBins(ctx context.Context, workers int, visit func(records []uint64) error) (float64, error) {
	starts := make([]int, r.bins.Count()+1)
	for bin := range r.bins.Count() {
		starts[bin+1] = starts[bin] + r.bins.Len(bin)
	}
	rankers := make([]binRanker, workers)
	squares := make([]float64, r.bins.Count())
	err := parallel.For(ctx, workers, r.bins.Count(), func(worker, bin int) error {
		b := &rankers[worker]
		b.records = slices.Grow(b.records[:0], r.bins.Len(bin))[:r.bins.Len(bin)]
		if err := r.bins.Read(bin, 0, b.records); err != nil || len(b.records) == 0 {
			return err
		}
		r.bins.Drop(bin)
		b.rankedCount = starts[bin]
		b.totalCount = starts[len(starts)-1]
		b.sumOfSquares = 0
		b.rankRecords()
		squares[bin] = b.sumOfSquares
		return visit(b.records)
	})
	sum := 0.0
	for _, part := range squares {
		sum += part
	}
	return sum, err
}

// binRanker holds one worker's buffers for ranking a bin.
type binRanker struct {
	records, sortBuffer     []uint64
	rankedCount, totalCount int
	sumOfSquares            float64
}

// assignTieRank consumes the next tieCount ranks, and returns twice their mean in the high half of
// a record.
func (b *binRanker) assignTieRank(tieCount int) uint64 {
	doubled := 2*b.rankedCount + tieCount + 1
	centred := float64(doubled - b.totalCount - 1)
	b.rankedCount = b.rankedCount + tieCount
	b.sumOfSquares = b.sumOfSquares + float64(tieCount)*centred*centred
	return uint64(doubled) << 32
}

func (b *binRanker) rankRecords() {
	const payload = 1<<32 - 1
	records := b.records
	b.sortBuffer = slices.Grow(b.sortBuffer[:0], len(records))[:len(records)]
	low := records[0]
	high := records[0]
	varying := uint64(0)
	for _, record := range records {
		low = min(low, record)
		high = max(high, record)
		varying = varying | (record ^ records[0])
	}
	// Scores such as HRR take few values, so a counting sort is faster.
	shift := min(63, bits.TrailingZeros64(varying&^payload))
	if first := low >> shift; high>>shift-first < uint64(len(records)) {
		slots := b.sortBuffer[:high>>shift-first+1]
		clear(slots)
		for _, record := range records {
			slots[record>>shift-first]++
		}
		for i, tieCount := range slots {
			slots[i] = b.assignTieRank(int(tieCount))
		}
		for i, record := range records {
			records[i] = slots[record>>shift-first] | record&payload
		}
		return
	}
	radix.Sort(records, b.sortBuffer)
	for start, end := 0, 0; start < len(records); start = end {
		for end < len(records) && records[end]>>32 == records[start]>>32 {
			end++
		}
		rank := b.assignTieRank(end - start)
		for i := start; i < end; i++ {
			records[i] = rank | records[i]&payload
		}
	}
}

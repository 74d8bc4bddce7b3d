package information

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"math/rand/v2"
	"unsafe"

	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/radix"
	"github.com/corank/corank/internal/scratch"
	"github.com/zeebo/xxh3"
)

// point is one sample of one gene. A gene is stored as its points in ascending order of value,
// between two sentinels.
type point struct {
	value  int64
	sample uint32
	// spread is the float32 bits of the distance to about the √(kn)-th nearest point.
	spread uint32
}

const (
	pointBytes = int64(unsafe.Sizeof(point{}))

	// fixedOne is 1 in fixed point. The values of a unit vector differ by at most √2, so
	// maxDistance exceeds every distance between points, and no distance to a sentinel.
	fixedOne    = 1 << 61
	maxDistance = fixedOne * 3 / 2
	sentinel    = fixedOne + maxDistance

	// The width of the jitter is jitterLevels times the sample count, so that tied samples are
	// jitterLevels apart on average.
	jitterLevels = 1 << 11
)

// sorter holds one worker's buffers for sorting genes.
type sorter struct {
	row              []float64
	values           []int64
	keys, sortBuffer []uint64
	points           []point
}

func (e *Estimator) sortGenes(ctx context.Context, rows linalg.Rows[float64]) error {
	var arena scratch.Arena
	defer arena.Free()
	n := rows.Width
	samples := make([]uint64, n)
	sorters := make([]*sorter, e.Workers)
	for s, name := range e.Samples {
		samples[s] = xxh3.HashStringSeed(name, e.Seed)
	}
	return parallel.For(ctx, e.Workers, rows.Len, func(worker, gene int) error {
		if sorters[worker] == nil {
			sorters[worker] = &sorter{
				scratch.Make[float64](&arena, rows.Buffer), scratch.Make[int64](&arena, n),
				scratch.Make[uint64](&arena, n), scratch.Make[uint64](&arena, n), scratch.Make[point](&arena, n+2),
			}
		}
		s := sorters[worker]
		row, err := rows.Get(gene, s.row)
		if err != nil {
			return err
		}
		jitter(s.values, row, xxh3.HashString(e.Genes[gene]), samples)
		points := e.genes.Reserve(gene, n+2, s.points)
		s.sort(points)
		measureSpreads(points, e.Neighbors)
		return e.genes.Put(gene, points)
	})
}

// jitter converts row to fixed point in values, and adds noise that is a function of the
// hashes of the gene and the sample.
func jitter(values []int64, row []float64, gene uint64, samples []uint64) {
	for s, sample := range samples {
		noise, _ := bits.Mul64(rand.NewPCG(gene, sample).Uint64(), jitterLevels*uint64(len(samples)))
		values[s] = int64(row[s]*fixedOne) + int64(noise)
	}
}

// sort writes s.values to points in ascending order, between the sentinels.
func (s *sorter) sort(points []point) {
	indexBits := bits.Len(uint(len(s.values)))
	for sample, value := range s.values {
		s.keys[sample] = uint64(value+fixedOne)<<2>>indexBits<<indexBits | uint64(sample)
	}
	radix.Order(
		s.keys,
		s.sortBuffer,
		indexBits,
		func(i, j uint64) int { return cmp.Or(cmp.Compare(s.values[i], s.values[j]), cmp.Compare(i, j)) },
	)
	points[0], points[len(points)-1] = point{value: -sentinel}, point{value: sentinel}
	for index, sample := range s.keys {
		points[1+index] = point{value: s.values[sample], sample: uint32(sample)}
	}
}

// measureSpreads sets the spread of each point, by sliding a window of its nearest points.
func measureSpreads(points []point, k int) {
	n := len(points) - 2
	others := min(n-1, int(math.Sqrt(float64(k*n))))
	low := 1
	for at := 1; at <= n; at++ {
		value := points[at].value
		for low+others < at || low < at && points[low+others+1].value-value < value-points[low].value {
			low++
		}
		points[at].spread = math.Float32bits(float32(max(value-points[low].value, points[low+others].value-value)))
	}
}

// knnDistanceKey returns a key that orders genes by the k-NN distance of this sample. The gene
// index breaks ties.
func (p point) knnDistanceKey(gene int) int64 { return int64(p.spread)<<32 | int64(gene) }

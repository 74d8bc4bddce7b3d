package kmeans

import (
	"context"
	"math"
	"slices"

	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/query/clustering/internal/expression"
)

const (
	// screenRows is the number of genes that are multiplied with the centers at once.
	screenRows = 4096
	// costMargin bounds the error of a float32 cost: the magnitudes of its terms sum to at most 4,
	// and linalg rounds each term fewer than 200 times.
	costMargin = 4 * 200 * 0x1p-24
)

// costScreen holds the approximate costs of adding each of a block of genes to each center. With the
// triangle inequality they remain lower bounds while the centers move.
type costScreen struct {
	centers []center
	// costs is row-major, with a row for each gene.
	costs []float32
	// startDrifts holds each center's drift at the time of costs, and maxDrift the largest increase since.
	startDrifts []float64
	maxDrift    float64
	vectors     []float32
	selected    []int
}

// computeCosts fills s for genes. The cost a·(1 − 2x·m + m·m) of a profile x, for a center with the mean m and
// the addition factor a, is the product of (x, 1) and a·(−2m, 1 + m·m).
func (s *costScreen) computeCosts(ctx context.Context, profiles *expression.Profiles, genes []int32, centers []center) error {
	s.centers = centers
	s.maxDrift = 0
	s.startDrifts = s.startDrifts[:0]
	s.vectors = s.vectors[:0]
	for _, c := range centers {
		s.startDrifts = append(s.startDrifts, c.drift)
		for _, value := range c.mean {
			s.vectors = append(s.vectors, float32(-2*c.additionFactor*value))
		}
		s.vectors = append(s.vectors, float32(c.additionFactor*(1+c.squaredNorm)))
	}
	width := len(profiles.Samples) + 1
	rows := linalg.Rows[float32]{Len: len(genes), Width: width, Buffer: width, Get: func(i int, row []float32) ([]float32, error) {
		narrowValues(row, profiles.Get(genes[i]))
		row[width-1] = 1
		return row, nil
	}}
	s.costs = slices.Grow(s.costs[:0], len(genes)*len(centers))[:len(genes)*len(centers)]
	config := linalg.Config{Workers: profiles.WorkerCount, Memory: computeProductBytes(len(centers), width-1, profiles.WorkerCount)}
	return linalg.Products(ctx, config, rows, linalg.RowsOf(s.vectors, width), func(_ int, tile *linalg.Tile) error {
		for row := range tile.Rows {
			narrowValues(s.costs[(tile.Row+row)*len(centers)+tile.Column:], tile.RowValues(row))
		}
		return nil
	})
}

// computeProductBytes returns the memory of the rows of one product. It also suffices for a float64 product.
func computeProductBytes(clusterCount, sampleCount, workerCount int) int64 {
	return linalg.UsefulBytes(4*int64(sampleCount+1), max(clusterCount, kernel.PanelWidth), workerCount)
}

func narrowValues(narrowed []float32, values []float64) {
	narrowed = narrowed[:len(values)]
	for i, value := range values {
		narrowed[i] = float32(value)
	}
}

// updateDrift must be called after the center at centerIndex has moved.
func (s *costScreen) updateDrift(centerIndex int) {
	s.maxDrift = max(s.maxDrift, s.centers[centerIndex].drift-s.startDrifts[centerIndex])
}

// selectCenters returns, in ascending order, the centers other than those of a to which adding the gene
// at row may now cost less than maxCost. The result is valid until the next call.
func (s *costScreen) selectCenters(row int, a *assignment, maxCost float64) []int {
	costs := s.costs[row*len(s.centers):][:len(s.centers)]
	costs[a.current] = math.MaxFloat32
	costs[a.second] = math.MaxFloat32
	root := math.Sqrt(maxCost) + errorMargin
	computeThreshold := func(drift float64) float32 { return float32((root+drift)*(root+drift) + costMargin) }
	threshold := computeThreshold(s.maxDrift)
	s.selected = s.selected[:0]
	if kernel.CountAtLeast(costs, threshold) == len(costs) {
		return nil
	}
	for i, cost := range costs {
		if cost < threshold && cost < computeThreshold(s.centers[i].drift-s.startDrifts[i]) {
			s.selected = append(s.selected, i)
		}
	}
	return s.selected
}

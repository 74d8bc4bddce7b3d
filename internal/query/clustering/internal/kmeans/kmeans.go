// Package kmeans implements the k-means algorithm of Hartigan and Wong (1979) on unit-length profiles.
// It makes their transfers in their order; distance bounds only skip computations that cannot change one.
package kmeans

import (
	"context"
	"math"
	"runtime"
	"slices"

	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/query/clustering/internal/expression"
	"gonum.org/v1/gonum/floats"
)

// MaxRounds is the maximum number of optimal-transfer stages.
const MaxRounds = 100

const (
	// minGain prevents rounding errors from moving a gene back and forth indefinitely.
	minGain = 1e-12
	// errorMargin covers the rounding error of a distance that is the root of a difference.
	errorMargin = 1e-6
)

// ComputeBytes returns the memory that Run uses in addition to the profiles.
func ComputeBytes(clusterCount, sampleCount, workerCount int) int64 {
	rowBytes := 8 * int64(sampleCount)
	return 2*int64(clusterCount)*(rowBytes+4*screenRows) + computeProductBytes(clusterCount, sampleCount, workerCount)
}

// Result is the outcome of one run.
type Result struct {
	// Labels holds each item's 1-based cluster.
	Labels []int32
	// SumOfSquares is the within-cluster sum of squares of the z-scores.
	SumOfSquares float64
	Converged    bool
}

type center struct {
	mean              []float64
	squaredNorm, size float64
	// removalFactor and additionFactor convert a squared distance to the change in the sum of squares.
	removalFactor, additionFactor float64
	// drift bounds the total change so far of any gene's distance to mean, and of the root of its addition cost.
	drift float64
}

// updateFactors sets the fields that depend on mean and size.
func (c *center) updateFactors() {
	c.squaredNorm = floats.Dot(c.mean, c.mean)
	c.removalFactor = c.size / (c.size - 1)
	c.additionFactor = c.size / (c.size + 1)
}

// toSquaredDistance converts a profile's dot product with mean to its squared distance.
func (c *center) toSquaredDistance(product float64) float64 {
	return clampToPositive(1 - 2*product + c.squaredNorm)
}

// clampToPositive is max(0, x) without the built-in's slower handling of NaN and −0.
func clampToPositive(x float64) float64 {
	if x < 0 {
		return 0
	}
	return x
}

// boundAdditionCost returns a lower bound on the cost of adding a gene, given an earlier distance plus the drift at that time.
func (c *center) boundAdditionCost(lowerBound float64) float64 {
	distance := clampToPositive(lowerBound - c.drift - errorMargin)
	return distance * distance * c.additionFactor
}

// updateMean adds profile, which is at squaredDistance, if sign is 1, and removes it if sign is −1.
func (c *center) updateMean(profile []float64, squaredDistance, sign float64) {
	const maxDistance = 2
	previousFactor := c.additionFactor
	floats.Scale(c.size/(c.size+sign), c.mean)
	c.size += sign
	floats.AddScaled(c.mean, sign/c.size, profile)
	c.updateFactors()
	c.drift += math.Sqrt(squaredDistance)/c.size + maxDistance*math.Abs(math.Sqrt(c.additionFactor)-math.Sqrt(previousFactor))
}

// assignment holds a gene's current and second-best centers. Its distance to the first is at most
// upperBound plus that center's drift, and to the second at least lowerBound minus that center's drift.
type assignment struct {
	current, second        int
	upperBound, lowerBound float64
}

// state is the state of one run. An item is an index into genes.
type state struct {
	profiles    *expression.Profiles
	genes       []int32
	assignments []assignment
	centers     []center
	// stableCount counts the optimal-transfer steps since the last transfer.
	stableCount int
	screen      costScreen
}

// Run clusters the profiles of genes. Center i starts at the profile of genes[initialItems[i]].
func Run(ctx context.Context, profiles *expression.Profiles, genes []int32, initialItems []int) (Result, error) {
	s := &state{profiles: profiles, genes: genes, assignments: make([]assignment, len(genes))}
	if err := s.initialize(ctx, initialItems); err != nil {
		return Result{}, err
	}
	result := Result{Converged: len(s.centers) == 1}
	for round := 0; round < MaxRounds && !result.Converged; round++ {
		if err := s.runOptimalTransfers(ctx); err != nil {
			return Result{}, err
		}
		result.Converged = s.stableCount >= len(genes)
		if !result.Converged {
			if err := s.runQuickTransfers(ctx); err != nil {
				return Result{}, err
			}
		}
	}
	for item, a := range s.assignments {
		result.Labels = append(result.Labels, int32(a.current+1))
		result.SumOfSquares += s.computeSquaredDistance(item, a.current)
	}
	result.SumOfSquares *= float64(len(profiles.Samples) - 1)
	return result, nil
}

func (s *state) getProfile(item int) []float64 { return s.profiles.Get(s.genes[item]) }

func (s *state) computeSquaredDistance(item, centerIndex int) float64 {
	c := &s.centers[centerIndex]
	return c.toSquaredDistance(floats.Dot(s.getProfile(item), c.mean))
}

// initialize assigns each gene its two nearest centers, and moves each center to the mean of its genes.
func (s *state) initialize(ctx context.Context, initialItems []int) error {
	for _, item := range initialItems {
		s.centers = append(s.centers, center{mean: slices.Clone(s.getProfile(item)), squaredNorm: 1})
	}
	if err := s.assignNearest(ctx); err != nil {
		return err
	}
	for centerIndex, item := range initialItems {
		// Two centers may have equal profiles, and neither cluster may be empty.
		if a := &s.assignments[item]; a.current != centerIndex {
			a.second = a.current
			a.current = centerIndex
		}
		clear(s.centers[centerIndex].mean)
	}
	for item, a := range s.assignments {
		floats.Add(s.centers[a.current].mean, s.getProfile(item))
		s.centers[a.current].size++
	}
	for i := range s.centers {
		c := &s.centers[i]
		floats.Scale(1/c.size, c.mean)
		c.updateFactors()
	}
	return nil
}

// assignNearest assigns each gene its two nearest centers.
func (s *state) assignNearest(ctx context.Context) error {
	const blockSize = screenRows / 2
	centerCount := len(s.centers)
	means := make([][]float64, centerCount)
	for i, c := range s.centers {
		means[i] = c.mean
	}
	distances := make([]float64, min(blockSize, len(s.genes))*centerCount)
	for start := 0; start < len(s.genes); start += blockSize {
		block := s.genes[start:min(start+blockSize, len(s.genes))]
		err := s.profiles.VisitProducts(ctx, block, means, func(i, centerIndex int, product float64) {
			distances[i*centerCount+centerIndex] = math.Sqrt(s.centers[centerIndex].toSquaredDistance(product))
		})
		if err != nil {
			return err
		}
		for i := range block {
			row := distances[i*centerCount:][:centerCount]
			nearest := floats.MinIdx(row)
			row[nearest] = math.Inf(1)
			s.assignments[start+i] = assignment{current: nearest, second: floats.MinIdx(row), upperBound: math.Inf(1)}
		}
	}
	return nil
}

// runOptimalTransfers calls tryOptimalTransfer for each item in order, until stableCount reaches the item count.
func (s *state) runOptimalTransfers(ctx context.Context) error {
	for start := 0; start < len(s.genes) && s.stableCount < len(s.genes); start += screenRows {
		block := s.genes[start:min(start+screenRows, len(s.genes))]
		if err := s.screen.computeCosts(ctx, s.profiles, block, s.centers); err != nil {
			return err
		}
		for row := 0; row < len(block) && s.stableCount < len(s.genes); row++ {
			s.tryOptimalTransfer(start+row, row)
		}
	}
	return nil
}

// tryOptimalTransfer moves item, which has the index row in the screen, to the best of all other
// clusters, if that reduces the sum of squares.
func (s *state) tryOptimalTransfer(item, row int) {
	a := &s.assignments[item]
	s.stableCount++
	if s.centers[a.current].size == 1 {
		return
	}
	bestDistance := s.computeSquaredDistance(item, a.second)
	minCost := bestDistance * s.centers[a.second].additionFactor
	for _, i := range s.screen.selectCenters(row, a, minCost) {
		distance := s.computeSquaredDistance(item, i)
		if cost := distance * s.centers[i].additionFactor; cost < minCost {
			a.second = i
			bestDistance = distance
			minCost = cost
		}
	}
	if s.tryTransfer(item, bestDistance) {
		s.screen.updateDrift(a.current)
		s.screen.updateDrift(a.second)
	}
}

// runQuickTransfers cycles through the items, trying only their second-best centers, until a full cycle moves none.
func (s *state) runQuickTransfers(ctx context.Context) error {
	var buffer [64]int
	itemCount := len(s.genes)
	for start, unmovedCount := 0, 0; unmovedCount < itemCount; {
		if start == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		end := min(start+len(buffer), start+itemCount-unmovedCount, itemCount)
		unmovedCount += end - start
		items := s.selectUndecided(buffer[:end-start], start)
		s.prefetchProfiles(items)
		for _, item := range items {
			a := &s.assignments[item]
			if s.centers[a.current].size > 1 && s.tryTransfer(item, s.computeSquaredDistance(item, a.second)) {
				// The transfer invalidates the selection.
				end = item + 1
				unmovedCount = 0
				break
			}
		}
		start = end % itemCount
	}
	return nil
}

// selectUndecided returns in buffer those of the len(buffer) items from start whose bounds do not exclude a quick transfer.
func (s *state) selectUndecided(buffer []int, start int) []int {
	centers := s.centers
	count := 0
	for i, a := range s.assignments[start:][:len(buffer)] {
		current := &centers[a.current]
		maxDistance := a.upperBound + current.drift + errorMargin
		buffer[count] = start + i
		count += numeric.BoolToInt(centers[a.second].boundAdditionCost(a.lowerBound) < maxDistance*maxDistance*current.removalFactor)
	}
	return buffer[:count]
}

// prefetchProfiles loads the first cache lines of the profiles of items, so that their cache misses overlap.
func (s *state) prefetchProfiles(items []int) {
	const lineValues, maxValues = 8, 128
	sum := 0.0
	for _, item := range items {
		profile := s.getProfile(item)
		for i := min(len(profile), maxValues) - 1; i >= 0; i -= lineValues {
			sum += profile[i]
		}
	}
	runtime.KeepAlive(sum)
}

// tryTransfer moves item to its second center, which is at the squared distance
// targetDistance, if that reduces the sum of squares. It reports whether it did.
func (s *state) tryTransfer(item int, targetDistance float64) bool {
	a := &s.assignments[item]
	source := &s.centers[a.current]
	target := &s.centers[a.second]
	sourceDistance := s.computeSquaredDistance(item, a.current)
	if targetDistance*target.additionFactor >= sourceDistance*source.removalFactor-minGain {
		a.upperBound = math.Sqrt(sourceDistance) - source.drift
		a.lowerBound = math.Sqrt(targetDistance) + target.drift
		return false
	}
	source.updateMean(s.getProfile(item), sourceDistance, -1)
	target.updateMean(s.getProfile(item), targetDistance, 1)
	*a = assignment{current: a.second, second: a.current, upperBound: math.Inf(1)}
	s.stableCount = 0
	return true
}

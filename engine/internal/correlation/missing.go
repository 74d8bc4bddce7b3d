package correlation

import (
	"math"
	"math/bits"
	"slices"

	"github.com/corank/corank/engine/internal/maskedsum"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/radix"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/internal/stats"
)

// missingValues correlates genes that have missing values, over the samples that both have.
//
// A row is stored centred on its median, with 0 for each missing value, so the dot product of
// two rows is already a sum over their shared samples. The sum and the sum of squares of each
// row are then corrected for the samples that the other gene lacks.
type missingValues struct {
	sampleCount, maskWords int
	spearman               bool
	minOverlap             int
	kernels                *kernel.Set
	missing                []uint64 // one bit for each gene and sample
	genes                  []rowStatistics
}

// tailLevels covers every power of two up to the limit on samples.
const tailLevels = 21

// rowStatistics holds the statistics of one centred row.
type rowStatistics struct {
	missingCount int
	sum, squares float64
	// tailVariance holds at index j the fraction of the variance that is in the 2^j most extreme
	// samples.
	tailVariance [tailLevels]float32
}

func missingValueBytes(genes, sampleCount int) int64 {
	return int64(genes) * int64(8*((sampleCount+63)/64)+24+4*tailLevels+4)
}

func newMissingValues(arena *scratch.Arena, genes, sampleCount int, config Config) *missingValues {
	words := (sampleCount + 63) / 64
	return &missingValues{
		sampleCount: sampleCount, maskWords: words, spearman: config.Spearman, minOverlap: config.MinOverlap, kernels: config.Kernels,
		missing: scratch.Make[uint64](arena, genes*words), genes: scratch.Make[rowStatistics](arena, genes),
	}
}

func (g *missingValues) mask(gene int32) []uint64 {
	return g.missing[int(gene)*g.maskWords:][:g.maskWords]
}

// missingBuffers holds one worker's buffers for preparing genes.
type missingBuffers struct {
	observed, sorted, sortBuffer []float64
	ranker                       stats.Ranker
}

// prepare centres row in place, and writes its unit vector to unit. It returns the reason for
// excluding the gene, or "".
func (g *missingValues) prepare(buffers *missingBuffers, gene int32, row, unit []float64) (exclusionReason string) {
	row = row[:g.sampleCount]
	mask := g.mask(gene)
	observed := buffers.observed[:0]
	for s, value := range row {
		if math.IsNaN(value) {
			mask[s/64] |= 1 << (s % 64)
		} else {
			observed = append(observed, value)
		}
	}
	n := len(observed)
	buffers.observed = observed
	if n < g.minOverlap {
		return "too few values"
	}
	if g.spearman {
		buffers.ranker.Rank(observed)
	}
	buffers.sorted = append(buffers.sorted[:0], observed...)
	buffers.sortBuffer = slices.Grow(buffers.sortBuffer[:0], n)[:n]
	sorted := buffers.sorted
	radix.SortFloat64s(sorted, buffers.sortBuffer)
	if sorted[0] == sorted[n-1] {
		return constantReason
	}
	// Doubled ranks about their mean are integers, and so all their sums are exact.
	scale := 2.0
	middle := float64(n + 1)
	if !g.spearman {
		scale = safeScale(max(-sorted[0], sorted[n-1]))
		middle = sorted[n/2] * scale
	}
	statistics := &g.genes[gene]
	statistics.missingCount = g.sampleCount - n
	for s, value := range row {
		row[s] = 0
		if !math.IsNaN(value) {
			row[s] = float64(observed[0]*scale) - middle
			observed = observed[1:]
			statistics.sum += row[s]
			statistics.squares += float64(row[s] * row[s])
		}
	}
	mean := statistics.sum / float64(n)
	norm := statistics.norm(g.sampleCount)
	g.unitVector(gene, row, unit, 0)
	var fraction float64
	for low, high, level := 0, n-1, 0; level < tailLevels; level++ {
		for low <= high && low+n-1-high < 1<<level {
			below := (mean - (sorted[low]*scale - middle)) / norm
			above := (sorted[high]*scale - middle - mean) / norm
			if below > above {
				fraction = fraction + below*below
				low = low + 1
			} else {
				fraction = fraction + above*above
				high = high - 1
			}
		}
		statistics.tailVariance[level] = float32(fraction)
	}
	return ""
}

// unitVector writes the prepared row to unit, centred and of length 1, with fill for each
// missing value.
func (g *missingValues) unitVector(gene int32, row, unit []float64, fill float64) {
	statistics := &g.genes[gene]
	mask := g.mask(gene)
	mean := statistics.sum / float64(g.sampleCount-statistics.missingCount)
	norm := statistics.norm(g.sampleCount)
	for s, value := range row {
		unit[s] = (value - mean) / norm
		if mask[s/64]>>(s%64)&1 != 0 {
			unit[s] = fill
		}
	}
}

// norm returns the Euclidean norm of the row about its mean.
func (f *rowStatistics) norm(sampleCount int) float64 {
	return math.Sqrt(f.squares - f.sum*f.sum/float64(sampleCount-f.missingCount))
}

// maxMissingCount returns the maximum number of missing values of any of genes.
func (g *missingValues) maxMissingCount(genes []int32) (maxCount int) {
	for _, gene := range genes {
		maxCount = max(maxCount, g.genes[gene].missingCount)
	}
	return maxCount
}

// screenMargin returns the part of the screening margin that gene requires if its neighbor has at
// most k missing values. The parts of two genes together bound how far the product of their
// unit vectors can be below threshold when their correlation reaches it. docs/architecture.md
// derives the bound.
func (g *missingValues) screenMargin(gene int32, k int, threshold float32) float32 {
	if k == 0 {
		return 0
	}
	statistics := &g.genes[gene]
	level := bits.Len(uint(k)) - 1
	lostVariance := float64(
		min(statistics.tailVariance[level]*float32(k)/float32(int(1)<<level), statistics.tailVariance[level+1]),
	) * (1 + 1e-5)
	sharedCount := float64(max(g.minOverlap, g.sampleCount-statistics.missingCount-k))
	recentred := lostVariance * float64(k) / sharedCount
	retainedNorm := math.Sqrt(max(0, 1-lostVariance-recentred))
	margin := float64(min(1, max(0, threshold)))*(1-retainedNorm) + recentred/2
	if g.spearman {
		norm := retainedNorm * statistics.norm(g.sampleCount)
		margin += rerankingAngle(g.sampleCount-statistics.missingCount, k, norm*norm)
	}
	return float32(margin)
}

// pairwiseBuffers holds one worker's buffers for correlating a pair from its values.
type pairwiseBuffers struct {
	x, y  []float64
	a, b  kernel.RankVector
	ranks kernel.RerankBuffer
}

// correlate returns the correlation of the genes a and b, or NaN if they have none. x and y
// are their prepared rows, and product is x·y.
func (g *missingValues) correlate(buffers *pairwiseBuffers, a, b int32, x, y []float64, product float64) float64 {
	if a > b {
		a, b, x, y = b, a, y, x // The result must not depend on the order of the arguments.
	}
	statisticsA := &g.genes[a]
	statisticsB := &g.genes[b]
	maskA := g.mask(a)
	maskB := g.mask(b)
	sharedCount := g.sharedSampleCount(a, b)
	if sharedCount < g.minOverlap {
		return math.NaN()
	}
	if g.spearman && sharedCount < g.sampleCount-min(statisticsA.missingCount, statisticsB.missingCount) {
		buffers.a.Values = x
		buffers.a.Missing = maskA
		buffers.b.Values = y
		buffers.b.Missing = maskB
		sums := g.kernels.Rerank(&buffers.ranks, &buffers.a, &buffers.b, g.sampleCount)
		return float64(sums.XY) / math.Sqrt(float64(sums.XX)*float64(sums.YY)) // 0/0 for a gene that is constant there
	}
	sumX := statisticsA.sum
	squaresX := statisticsA.squares
	sumY := statisticsB.sum
	squaresY := statisticsB.squares
	for word, missingA := range maskA {
		// Each such sample is 0 in one of the rows, so one loop corrects both.
		for missingInOne := missingA ^ maskB[word]; missingInOne != 0; missingInOne &= missingInOne - 1 {
			s := 64*word + bits.TrailingZeros64(missingInOne)
			sumX = sumX - x[s]
			squaresX = squaresX - float64(x[s]*x[s])
			sumY = sumY - y[s]
			squaresY = squaresY - float64(y[s]*y[s])
		}
	}
	momentsX := maskedsum.Moments{Sum: sumX, Squares: squaresX}
	momentsY := maskedsum.Moments{Sum: sumY, Squares: squaresY}
	r, isAccurate := maskedsum.Correlate(float64(sharedCount), product, momentsX, momentsY, statisticsA.squares, statisticsB.squares)
	if !isAccurate {
		return g.correlateTwoPass(buffers, maskA, maskB, x, y)
	}
	return r
}

// sharedSampleCount returns the number of samples in which both a and b have a value.
func (g *missingValues) sharedSampleCount(a, b int32) int {
	sharedCount := g.sampleCount
	other := g.mask(b)
	for word, missing := range g.mask(a) {
		sharedCount -= bits.OnesCount64(missing | other[word])
	}
	return sharedCount
}

// rerankingAngle bounds the angle through which a vector of sharedCount doubled ranks turns
// when it is ranked again without droppedCount samples. Each doubled rank changes by at most
// droppedCount.
func rerankingAngle(sharedCount, droppedCount int, variance float64) float64 {
	sine := float64(droppedCount) * math.Sqrt(float64(sharedCount)/max(variance, 1e-9))
	return min(math.Pi, sine+3*sine*sine*sine) + 1e-9 // At least asin(sine).
}

// correlateTwoPass returns Pearson's r of x and y over their shared samples, by the two-pass algorithm.
func (g *missingValues) correlateTwoPass(buffers *pairwiseBuffers, maskA, maskB []uint64, x, y []float64) float64 {
	buffers.x = buffers.x[:0]
	buffers.y = buffers.y[:0]
	for s := range g.sampleCount {
		if (maskA[s/64]|maskB[s/64])>>(s%64)&1 == 0 {
			buffers.x = append(buffers.x, x[s])
			buffers.y = append(buffers.y, y[s])
		}
	}
	if !center(buffers.x) || !center(buffers.y) {
		return math.NaN()
	}
	var xx, xy, yy float64
	for s, u := range buffers.x {
		v := buffers.y[s]
		xx = xx + float64(u*u)
		xy = xy + float64(u*v)
		yy = yy + float64(v*v)
	}
	return xy / math.Sqrt(xx*yy)
}

package selection

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/numeric"
)

const maxSampleSize = 16 << 10

// Prescreener is a Source that can reuse the work of a sketch. The sample is then nearly free, so
// it can be large, and the limits that it gives admit few surplus neighbors.
type Prescreener interface {
	// MaxPrescreenSize returns the maximum size of a sample of geneCount genes, which may be 0.
	MaxPrescreenSize(geneCount int) int
	// Prescreen is a Sketch that also screens its pairs. The next Sweep over all pairs of the same genes
	// does not repeat that work, if it has the chosen thresholds or higher ones, and the same KnownThresholds.
	Prescreen(ctx context.Context, request Prescreen) error
}

// Prescreen requests a sketch of GeneIndexes with Sample, which is an ascending subset of them.
type Prescreen struct {
	GeneIndexes, Sample []int32
	// KnownThresholds is as in Sweep.
	KnownThresholds []float64
	// ChooseThreshold is the visit function of Source.Sketch, and returns the threshold of gene.
	ChooseThreshold func(worker int, gene int32, keys []float32, noise float64) float64
}

// estimateSampleRank returns the rank in a sample that is deviations standard deviations beyond
// depth among all genes. The sample is fraction of the genes.
func estimateSampleRank(depth, fraction, deviations float64) int {
	expected := depth * fraction
	return int(expected+deviations*math.Sqrt(expected*(1-fraction))) + 2
}

// chooseSketchSize returns the sample size of a sketch for lists of depth among geneCount genes.
// Sketching time is proportional to the size, and the surplus that covers sampling error to its
// inverse square root. This size minimises their sum.
func chooseSketchSize(depth, geneCount int) float64 {
	return 6 * math.Cbrt(float64(min(depth, geneCount/16))*float64(geneCount))
}

// choosePrescreenSize returns the sample size of a prescreen for lists of depth, or 0 if a sketch is
// preferable. A prescreen wastes only the products within the sample, so its cost grows with the
// square of the size. A shard gains nothing, since the sweep that would reuse the work runs in other processes.
func (p *neighborLists) choosePrescreenSize(depth, shortGeneCount int) int {
	source, canPrescreen := p.Source.(Prescreener)
	n := len(p.GeneIndexes)
	if !canPrescreen || p.Checkpointer.IsShard() || !p.sweepsAllPairs(shortGeneCount) {
		return 0
	}
	// The two prescreens of MR have the same sample, so that the source can reuse its products.
	fraction := 0.25
	if p.Scoring.Name != network.MR {
		fraction = min(fraction, math.Pow(16*math.Sqrt(float64(depth))/float64(n), 0.4))
	}
	size := min(int(float64(n)*fraction), source.MaxPrescreenSize(n), maxSampleSize)
	rank := estimateSampleRank(float64(depth), float64(size)/float64(n), firstRoundDeviations)
	if float64(size) < chooseSketchSize(depth, n) || rank >= size {
		return 0
	}
	return size
}

// firstRoundDeviations leaves about 1% of the lists too short, which balances the cost of
// their second sweep against that of the surplus in all lists.
const firstRoundDeviations = 2.0

// estimateLimits returns new limits, which are larger for shortGenes. The safety margin grows with
// round, until a limit includes every neighbor.
func (p *neighborLists) estimateLimits(
	ctx context.Context,
	shortGenes []int32,
	requirementsOf requirementFunc,
	typicalDepth, round int,
) ([]int64, error) {
	n := len(p.GeneIndexes)
	prescreenSize := p.choosePrescreenSize(typicalDepth, len(shortGenes))
	sketchSize := int(chooseSketchSize(typicalDepth, n) * float64(1+round))
	sketchSize = min(max(sketchSize, 512), n, p.Source.MaxSampleSize(), maxSampleSize)
	sample := sampleGenes(p.GeneIndexes, cmp.Or(prescreenSize, sketchSize), uint64(1+round))

	limits := slices.Clone(p.limits)
	unmet := make([][]requirement, p.Workers)
	updateLimit := func(worker int, gene int32, keys []float32, noise float64) {
		unmet[worker] = p.unmetRequirements(unmet[worker], requirementsOf, gene)
		if len(unmet[worker]) == 0 {
			return
		}
		_, isInSample := slices.BinarySearch(sample, gene)
		sketch := geneSketch{keys: keys, noise: noise, fraction: float64(len(sample)) / float64(n), includesGene: isInSample}
		if limit := sketch.estimateLimit(p.limits[gene], unmet[worker], round); limit > p.limits[gene] {
			// An increase of at least two margins leaves no existing entry in the new fringe.
			limits[gene] = max(limit, p.limits[gene]+2*p.minSeparation+1)
		}
		p.Progress("estimating", 1/float64(len(shortGenes)))
	}
	if prescreenSize == 0 {
		return limits, p.Source.Sketch(ctx, shortGenes, sample, updateLimit)
	}
	return limits, p.Source.(Prescreener).Prescreen(ctx, Prescreen{
		GeneIndexes:     p.GeneIndexes,
		Sample:          sample,
		KnownThresholds: distancesToKeys(p.listEnds()),
		ChooseThreshold: func(worker int, gene int32, keys []float32, noise float64) float64 {
			updateLimit(worker, gene, keys, noise)
			return p.getThreshold(gene, limits[gene])
		},
	})
}

// geneSketch holds the approximate sort keys of one gene with fraction of all genes, and their typical error.
type geneSketch struct {
	keys            []float32
	noise, fraction float64
	// includesGene is set if the sample contains the gene, which is then its own best neighbor.
	includesGene bool
}

// estimateLimit returns a limit, at least currentLimit, that should satisfy requirements.
func (s geneSketch) estimateLimit(currentLimit int64, requirements []requirement, round int) int64 {
	const float32Error = 1.0 / (1 << 23)
	deviations := firstRoundDeviations * float64(1+min(round, 1))
	growth := math.Ldexp(1, max(0, round-1))
	margin := int64(min(2, s.noise*float64(1+2*round)+float32Error) * distanceScale)
	limit := currentLimit
	for _, required := range requirements {
		if required.distance <= limit {
			continue
		}
		rank := estimateSampleRank(float64(required.depth)*growth, s.fraction, deviations) + numeric.BoolToInt(s.includesGene)
		if maxDistance := required.distance - margin; rank < len(s.keys) && maxDistance >= 0 && s.countWithin(maxDistance) >= rank {
			// The remaining requirements are shallower, so this depth satisfies them too.
			return max(limit, s.findRankedDistance(rank, maxDistance)+margin)
		}
		limit = required.distance
	}
	return limit
}

func (s geneSketch) countWithin(distance int64) int {
	return kernel.CountAtLeast(s.keys, float32(distanceToKey(distance)))
}

// findRankedDistance returns the distance of the key at rank, which is at most maxDistance, rounded up by
// less than the noise. It bisects, because counting keys is several times faster than partitioning them.
func (s geneSketch) findRankedDistance(rank int, maxDistance int64) int64 {
	resolution := max(1, int64(s.noise/4*distanceScale))
	low, high := int64(0), maxDistance
	for high-low > resolution {
		if middle := (low + high) / 2; s.countWithin(middle) >= rank {
			high = middle
		} else {
			low = middle
		}
	}
	return high
}

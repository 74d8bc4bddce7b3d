package tom

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

// landmarkCount is the number of genes whose adjacencies describe every other gene.
const landmarkCount = 128

// profile holds a root of one gene's adjacency to each landmark. The root undoes most of the power,
// so that weak adjacencies distinguish genes too.
type profile [landmarkCount]float32

// OrderBytes returns the memory of OrderBySimilarity.
func OrderBytes(geneCount int) int64 { return (4*landmarkCount + 32) * int64(geneCount) }

// OrderBySimilarity returns a permutation of the genes in which nearby genes have similar rows. It
// bisects them recursively along the first principal component of their profiles. The result depends
// only on the adjacency, which must be square, so that all shards of a build agree on it.
func (o *Overlap) OrderBySimilarity(ctx context.Context) ([]int32, error) {
	geneCount := len(o.connectivity)
	var arena scratch.Arena
	defer arena.Free()
	profiles := scratch.Make[profile](&arena, geneCount)
	buffer := make([]float32, geneCount)
	for i := range min(landmarkCount, geneCount) {
		row, err := o.adjacency.ReadRow(i*geneCount/min(landmarkCount, geneCount), 0, buffer)
		if err != nil {
			return nil, err
		}
		for gene, a := range row {
			profiles[gene][i] = float32(math.Sqrt(math.Sqrt(math.Abs(float64(a)))))
		}
	}
	order := ListGenes(geneCount)
	projections := make([]float32, geneCount)
	for ranges := [][]int32{order}; len(ranges) > 0; {
		err := parallel.For(ctx, o.config.Workers, len(ranges), func(_, i int) error {
			sortByFirstComponent(ranges[i], profiles, projections)
			return nil
		})
		if err != nil {
			return nil, err
		}
		var halves [][]int32
		for _, genes := range ranges {
			if len(genes) > 2*minGroupSize {
				middle := scratch.RoundUp(len(genes)/2, minGroupSize)
				halves = append(halves, genes[:middle], genes[middle:])
			}
		}
		ranges = halves
	}
	return order, nil
}

// ListGenes returns the indexes from 0 to geneCount − 1.
func ListGenes(geneCount int) []int32 {
	genes := make([]int32, geneCount)
	for i := range genes {
		genes[i] = int32(i)
	}
	return genes
}

// sortByFirstComponent sorts genes by the first principal component of their profiles, which it
// approximates by power iteration. It centres those profiles, and overwrites projections[gene].
func sortByFirstComponent(genes []int32, profiles []profile, projections []float32) {
	const iterationCount = 4
	var sum profile
	for _, gene := range genes {
		sum.addScaled(1, &profiles[gene])
	}
	for _, gene := range genes {
		profiles[gene].addScaled(-1/float32(len(genes)), &sum)
	}
	direction := profiles[genes[0]]
	for range iterationCount {
		var next profile
		for _, gene := range genes {
			projections[gene] = profiles[gene].dot(&direction)
			next.addScaled(projections[gene], &profiles[gene])
		}
		direction = profile{}
		direction.addScaled(float32(1/math.Sqrt(1e-30+float64(next.dot(&next)))), &next)
	}
	slices.SortFunc(genes, func(a, b int32) int { return cmp.Or(cmp.Compare(projections[a], projections[b]), int(a-b)) })
}

func (p *profile) addScaled(scale float32, other *profile) {
	for i, value := range other {
		p[i] += float32(scale * value)
	}
}

func (p *profile) dot(other *profile) float32 {
	var even, odd float32
	for i := 0; i < len(p); i += 2 {
		even += float32(p[i] * other[i])
		odd += float32(p[i+1] * other[i+1])
	}
	return even + odd
}

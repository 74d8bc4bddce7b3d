package differential

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/corank/corank/internal/stats"
)

const (
	// maxLabelingCount is the maximum number of permutations that share one partition into blocks.
	maxLabelingCount = 20
	// minBlocksPerGroup is the minimum number of blocks that a permutation draws, unless there are fewer samples.
	minBlocksPerGroup = 8
	// maxBlockCount is the maximum number of blocks that it draws them from.
	maxBlockCount = 64
)

// design is a set of labelings, each of which splits the samples into two groups along the
// boundaries of common blocks. One product for each block then serves all the labelings.
type design struct {
	// blocks partitions the sample indexes. The first condition's samples come first in that numbering.
	blocks [][]int
	// labelings lists, for each labeling, the blocks of its first group.
	labelings [][]int
}

// newObservedDesign returns the design whose only labeling is the conditions.
func newObservedDesign(sampleCounts [2]int) design {
	samples := listIndexes(sampleCounts[0] + sampleCounts[1])
	return design{blocks: [][]int{samples[:sampleCounts[0]], samples[sampleCounts[0]:]}, labelings: [][]int{{0}}}
}

// newPermutedDesign returns labelingCount labelings of the samples called names, with groupSize in the first group.
// The blocks are cut from a random order, so each first group is a uniformly random subset.
func newPermutedDesign(names []string, groupSize, labelingCount int, seed uint64, batch int) (d design) {
	samples := stats.ShuffleByName(names, seed, 2*batch)
	blockSize := max(1, groupSize/minBlocksPerGroup)
	remainder := groupSize % blockSize
	candidateCount := min(maxBlockCount, (len(samples)-remainder)/blockSize)
	d.blocks = slices.Collect(slices.Chunk(samples[remainder:][:candidateCount*blockSize], blockSize))
	// The remainder is always in the first group, and the samples after the candidates in the second.
	var fixedBlocks []int
	if remainder > 0 {
		fixedBlocks = []int{len(d.blocks)}
		d.blocks = append(d.blocks, samples[:remainder])
	}
	if rest := samples[remainder+candidateCount*blockSize:]; len(rest) > 0 {
		d.blocks = append(d.blocks, rest)
	}
	random := rand.New(rand.NewPCG(seed, uint64(2*batch+1)))
	for range labelingCount {
		d.labelings = append(d.labelings, slices.Concat(random.Perm(candidateCount)[:groupSize/blockSize], fixedBlocks))
	}
	return d
}

func listIndexes(count int) []int {
	indexes := make([]int, count)
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}

// momentWidth is the number of float32 values in the moments of both groups of one labeling.
const momentWidth = 4

// packRow writes to row the values of a gene in the order of d.blocks, followed by its moments in each labeling.
func (d design) packRow(row []float32, values []float64) {
	// blockSums holds the count, the sum and the sum of squares of each block.
	var blockSums [maxBlockCount + 2][3]float64
	var total [3]float64
	for index, block := range d.blocks {
		for i, sample := range block {
			row[i] = float32(values[sample])
			for power, term := range [3]float64{1, float64(row[i]), float64(row[i]) * float64(row[i])} {
				blockSums[index][power] += term
				total[power] += term
			}
		}
		row = row[len(block):]
	}
	for i, blocks := range d.labelings {
		var first, second [3]float64
		for power := range total {
			for _, block := range blocks {
				first[power] += blockSums[block][power]
			}
			second[power] = total[power] - first[power]
		}
		for group, sums := range [2][3]float64{first, second} {
			// Below this fraction of the total, a variance is within the rounding error of the products.
			const minVarianceFraction = 1e-5
			scale := 0.0
			if squares := sums[2] - sums[1]*sums[1]/sums[0]; squares > minVarianceFraction*total[2] {
				scale = 1 / math.Sqrt(squares)
			}
			row[i*momentWidth+2*group] = float32(scale)
			row[i*momentWidth+2*group+1] = float32(scale * sums[1] / math.Sqrt(sums[0]))
		}
	}
}

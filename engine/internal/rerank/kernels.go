package rerank

import "github.com/corank/corank/internal/kernel"

// kernels holds the inner loops of one instruction set. Each gives the same bits as its portable version.
type kernels struct {
	rankDistinct func(ranks, weights []lanes, samples []uint16, presentCount int, sharedCounts *lanes)
	rankTied     func(ranks, weights []lanes, samples []uint16, tieRanges [][2]uint16, prefixSums []lanes)
	sumSquares   func(ranks []lanes) [BlockSize]uint32
	multiply     func(rows, columns []lanes, stride, sampleCount int) [BlockSize][BlockSize]uint32
}

func selectKernels(set *kernel.Set) kernels {
	if accelerated, ok := acceleratedKernels[set.Name]; ok {
		return accelerated
	}
	return kernels{rankDistinctPortable, rankTiedPortable, sumSquaresPortable, multiplyPortable}
}

// rankDistinctPortable writes the ranks of a gene without ties, as rankedBlock defines them, and
// the number of samples that it shares with each lane. samples and presentCount are as in sortOrder.
func rankDistinctPortable(ranks, weights []lanes, samples []uint16, presentCount int, sharedCounts *lanes) {
	var sums lanes
	for _, sample := range samples[:presentCount] {
		out := &ranks[sample]
		for lane, weight := range &weights[sample] {
			sums[lane] += weight
			out[lane] = (sums[lane] - 1) * (weight / 2)
		}
	}
	for _, sample := range samples[presentCount:] {
		ranks[sample] = lanes{}
	}
	for lane, sum := range sums {
		sharedCounts[lane] = sum / 2
	}
}

// rankTiedPortable writes the ranks of any gene. samples lists only those that have a value.
// It sets prefixSums[i+1] to the sum of the weights of samples[:i+1]; prefixSums[0] must be zero.
func rankTiedPortable(ranks, weights []lanes, samples []uint16, tieRanges [][2]uint16, prefixSums []lanes) {
	for i, sample := range samples {
		for lane, weight := range &weights[sample] {
			prefixSums[i+1][lane] = prefixSums[i][lane] + weight
		}
	}
	for sample, tieRange := range tieRanges {
		first := &prefixSums[tieRange[0]]
		end := &prefixSums[tieRange[1]]
		for lane, weight := range &weights[sample] {
			ranks[sample][lane] = (first[lane] + end[lane]) / 2 * (weight / 2)
		}
	}
}

// sumSquaresPortable returns the sum of the squares of each lane. len(ranks) is a positive multiple of sampleGroup.
func sumSquaresPortable(ranks []lanes) (sums [BlockSize]uint32) {
	for sample := range ranks {
		for lane, rank := range &ranks[sample] {
			sums[lane] += uint32(rank) * uint32(rank)
		}
	}
	return sums
}

// multiplyPortable returns the products of the ranks of each pair of two ranked blocks, over
// sampleCount samples, a positive multiple of sampleGroup.
func multiplyPortable(rows, columns []lanes, stride, sampleCount int) (sums [BlockSize][BlockSize]uint32) {
	for row := range BlockSize {
		x := rows[row*stride:][:sampleCount]
		for column := range BlockSize {
			y := columns[column*stride:][:sampleCount]
			var sum uint32
			for sample := range x {
				sum += uint32(x[sample][column]) * uint32(y[sample][row])
			}
			sums[row][column] = sum
		}
	}
	return sums
}

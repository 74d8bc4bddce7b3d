package kernel

import (
	"math/bits"
	"slices"
)

// RankVector is the rank vector of a gene with missing values.
type RankVector struct {
	// Values holds for each sample the number of smaller values minus the number of larger
	// ones. Missing values are 0, and zeros pad the row to a multiple of DotLanes.
	Values []float64
	// Missing has one bit for each sample.
	Missing []uint64
}

// RankSums holds the sums of squares and products of two genes' Values, after both are ranked
// again among their shared samples.
type RankSums struct{ XX, XY, YY int64 }

// RerankBuffer holds one worker's buffers for Set.Rerank.
type RerankBuffer struct {
	tables [2][]int32
}

func rerankGo(buffer *RerankBuffer, x, y *RankVector, sampleCount int) (sums RankSums) {
	newX := x.buildRerankTable(y.Missing, sampleCount, &buffer.tables[0])
	newY := y.buildRerankTable(x.Missing, sampleCount, &buffer.tables[1])
	for word, missing := range x.Missing {
		shared := ^(missing | y.Missing[word])
		for s := 64 * word; s < min(sampleCount, 64*word+64); s, shared = s+1, shared>>1 {
			keep := -int64(shared & 1)
			u := int64(newX[int(x.Values[s])+sampleCount]) & keep
			v := int64(newY[int(y.Values[s])+sampleCount]) & keep
			sums = RankSums{sums.XX + u*u, sums.XY + u*v, sums.YY + v*v}
		}
	}
	return sums
}

// buildRerankTable returns a table whose element v + sampleCount is the new value of rank v after the
// samples in dropMask are removed.
func (r *RankVector) buildRerankTable(dropMask []uint64, sampleCount int, buffer *[]int32) []int32 {
	table := slices.Grow((*buffer)[:0], 2*sampleCount)[:2*sampleCount]
	*buffer = table
	clear(table)
	var balance int32 // dropped samples above the current rank, minus those below
	for word, missing := range r.Missing {
		for dropped := dropMask[word] &^ missing; dropped != 0; dropped &= dropped - 1 {
			table[int(r.Values[64*word+bits.TrailingZeros64(dropped)])+sampleCount]++
			balance++
		}
	}
	for offset, dropped := range table {
		table[offset] = int32(offset-sampleCount) + balance - dropped
		balance -= 2 * dropped
	}
	return table
}

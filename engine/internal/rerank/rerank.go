// Package rerank computes tiles of Spearman's correlation among genes with missing values.
//
// Each pair must be ranked again among its shared samples. A gene's rank among the samples of
// another gene is a prefix sum of that gene's presence flags, taken in the first gene's sort
// order. One traversal of the order therefore ranks a gene against a block of genes, one in each
// SIMD lane. All sums are integers, so a value equals that of kernel.Set.Rerank bit for bit.
package rerank

import (
	"math"
	"math/bits"
	"slices"

	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/scratch"
	"gonum.org/v1/gonum/floats"
)

const (
	// BlockSize is the number of genes that are ranked against one gene at a time.
	BlockSize = 8
	// MaxSampleCount keeps the sum of 16 products of doubled ranks within 32 bits.
	MaxSampleCount = 8191
	// sampleGroup is the multiple to which the samples are padded with missing values.
	sampleGroup = 4
)

// TileRows returns the row count of a tile whose blocks take at most 2 MiB.
func TileRows(sampleCount int) int { return min(256, 1<<18/sampleCount) / BlockSize * BlockSize }

// lanes holds one number for each gene of a block.
type lanes [BlockSize]uint16

// sortOrder describes the order of one gene's values.
type sortOrder struct {
	// samples lists the presentCount samples that have a value in ascending order of value, and then the others.
	samples      []uint16
	presentCount int
	hasTies      bool
	// tieRanges holds for each sample the range of samples that has its value, or {0, 0} if it has no value.
	// It is valid only if hasTies is true.
	tieRanges [][2]uint16
}

// block holds up to BlockSize genes.
type block struct {
	// weights is 2 where a sample has a value in a gene, and otherwise 0.
	weights []lanes
	orders  [BlockSize]sortOrder
}

// rankedBlock holds the genes of one block, each ranked against every gene of another block.
type rankedBlock struct {
	// ranks[gene*stride+sample] is 2·rank − 1, or 0 if the sample is not shared. Its mean is the shared count.
	ranks        []lanes
	sharedCounts [BlockSize]lanes
	// squares is the sum of the squares of ranks about their mean.
	squares [BlockSize][BlockSize]int64
}

// ReadFunc returns the ranks of gene. The result is used only until the next call.
type ReadFunc func(gene int32) (kernel.RankVector, error)

// Tiler holds the buffers of one worker.
type Tiler struct {
	kernels                  kernels
	sampleCount, paddedCount int
	minOverlap               int
	// stride is the distance between the genes of a rankedBlock: an odd number of cache lines.
	stride int
	// chunkSamples is the number of products of ranks whose sum fits 32 bits.
	chunkSamples int

	rowGenes                  []int32
	rowBlocks                 []block
	columnBlock               block
	rankedRows, rankedColumns rankedBlock
	prefixSums                []lanes
	tieSizes, tieCursors      []uint16
}

// NewTiler returns a Tiler for at most MaxSampleCount samples. A pair requires minOverlap shared samples.
func NewTiler(set *kernel.Set, sampleCount, minOverlap int) *Tiler {
	paddedCount := scratch.RoundUp(sampleCount, sampleGroup)
	stride := paddedCount | sampleGroup
	return &Tiler{
		kernels:       selectKernels(set),
		sampleCount:   sampleCount,
		paddedCount:   paddedCount,
		minOverlap:    minOverlap,
		stride:        stride,
		chunkSamples:  (1 << 30) / (sampleCount * sampleCount) / sampleGroup * sampleGroup,
		rankedRows:    rankedBlock{ranks: make([]lanes, BlockSize*stride)},
		rankedColumns: rankedBlock{ranks: make([]lanes, BlockSize*stride)},
		prefixSums:    make([]lanes, sampleCount+1),
		tieSizes:      make([]uint16, 2*sampleCount),
		tieCursors:    make([]uint16, 2*sampleCount),
	}
}

// Tile writes the correlation of genes[r] with neighbors[c] to out[r*len(neighbors)+c], or NaN if
// the pair has none. Consecutive calls with the same genes read them only once.
func (t *Tiler) Tile(genes, neighbors []int32, read ReadFunc, out []float64) error {
	if err := t.loadRows(genes, read); err != nil {
		return err
	}
	for column := 0; column < len(neighbors); column += BlockSize {
		columnCount := min(BlockSize, len(neighbors)-column)
		if err := t.loadBlock(&t.columnBlock, neighbors[column:][:columnCount], read); err != nil {
			return err
		}
		for row := 0; row < len(genes); row += BlockSize {
			rowCount := min(BlockSize, len(genes)-row)
			rowBlock := &t.rowBlocks[row/BlockSize]
			t.rankBlock(&t.rankedRows, rowBlock.orders[:rowCount], t.columnBlock.weights)
			t.rankBlock(&t.rankedColumns, t.columnBlock.orders[:columnCount], rowBlock.weights)
			t.correlateBlocks(out[row*len(neighbors)+column:], len(neighbors), rowCount, columnCount)
		}
	}
	return nil
}

func (t *Tiler) loadRows(genes []int32, read ReadFunc) error {
	if slices.Equal(genes, t.rowGenes) {
		return nil
	}
	t.rowGenes = t.rowGenes[:0]
	for row := 0; row < len(genes); row += BlockSize {
		if row/BlockSize == len(t.rowBlocks) {
			t.rowBlocks = append(t.rowBlocks, block{})
		}
		if err := t.loadBlock(&t.rowBlocks[row/BlockSize], genes[row:min(row+BlockSize, len(genes))], read); err != nil {
			return err
		}
	}
	t.rowGenes = append(t.rowGenes, genes...)
	return nil
}

func (t *Tiler) loadBlock(b *block, genes []int32, read ReadFunc) error {
	if b.weights == nil {
		b.weights = make([]lanes, t.paddedCount)
		for lane := range b.orders {
			b.orders[lane].samples = make([]uint16, t.paddedCount)
			b.orders[lane].tieRanges = make([][2]uint16, t.paddedCount)
		}
	}
	clear(b.weights)
	for lane, gene := range genes {
		vector, err := read(gene)
		if err != nil {
			return err
		}
		order := &b.orders[lane]
		if !t.sortDistinctSamples(order, vector) {
			t.sortSamples(order, vector)
		}
		for _, sample := range order.samples[:order.presentCount] {
			b.weights[sample][lane] = 2
		}
	}
	return nil
}

// sortDistinctSamples sets order and reports true if vector has no ties, so that each value determines its position.
func (t *Tiler) sortDistinctSamples(order *sortOrder, vector kernel.RankVector) bool {
	values := vector.Values[:t.sampleCount]
	n := t.sampleCount
	for _, mask := range vector.Missing {
		n -= bits.OnesCount64(mask)
	}
	// Any tie lowers the sum of squares, which is an exact integer.
	if floats.Dot(values, values) != float64((n*n*n-n)/3) {
		return false
	}
	samples := order.samples
	for word, mask := range vector.Missing {
		present := ^mask
		if end := t.sampleCount - 64*word; end < 64 {
			present &= 1<<end - 1
		}
		for ; present != 0; present &= present - 1 {
			sample := 64*word + bits.TrailingZeros64(present)
			samples[(int(values[sample])+n)>>1] = uint16(sample)
		}
	}
	others := samples[:n]
	for word, mask := range vector.Missing {
		for ; mask != 0; mask &= mask - 1 {
			others = append(others, uint16(64*word+bits.TrailingZeros64(mask)))
		}
	}
	for sample := t.sampleCount; sample < t.paddedCount; sample++ {
		samples[sample] = uint16(sample)
	}
	order.presentCount = n
	order.hasTies = false
	return true
}

// sortSamples sets order by a counting sort of vector.
func (t *Tiler) sortSamples(order *sortOrder, vector kernel.RankVector) {
	clear(t.tieSizes)
	clear(t.tieCursors)
	clear(order.tieRanges)
	presentCount := t.paddedCount
	isMissing := func(sample int) bool { return sample >= t.sampleCount || vector.Missing[sample/64]>>(sample%64)&1 != 0 }
	for sample := range t.paddedCount {
		if isMissing(sample) {
			presentCount--
			order.samples[presentCount] = uint16(sample)
		} else {
			t.tieSizes[int(vector.Values[sample])+t.sampleCount]++
		}
	}
	var allSizes uint16
	for sample, value := range vector.Values[:t.sampleCount] {
		if isMissing(sample) {
			continue
		}
		// The samples with this value occupy [first, end), and value = first − (presentCount − end).
		key := int(value) + t.sampleCount
		size := t.tieSizes[key]
		first := (uint16(int(value)+presentCount) - size) / 2
		order.samples[first+t.tieCursors[key]] = uint16(sample)
		order.tieRanges[sample] = [2]uint16{first, first + size}
		t.tieCursors[key]++
		allSizes |= size
	}
	order.presentCount = presentCount
	order.hasTies = allSizes > 1
}

// rankBlock sets out to the ranks of each of orders among the samples of each lane of weights.
func (t *Tiler) rankBlock(out *rankedBlock, orders []sortOrder, weights []lanes) {
	for gene := range orders {
		order := &orders[gene]
		ranks := out.ranks[gene*t.stride:][:t.paddedCount]
		counts := &out.sharedCounts[gene]
		squares := &out.squares[gene]
		if !order.hasTies {
			t.kernels.rankDistinct(ranks, weights, order.samples, order.presentCount, counts)
			for lane, count := range counts {
				n := int64(count)
				squares[lane] = (n*n*n - n) / 3
			}
			continue
		}
		t.kernels.rankTied(ranks, weights, order.samples[:order.presentCount], order.tieRanges, t.prefixSums)
		for lane, doubledCount := range &t.prefixSums[order.presentCount] {
			counts[lane] = doubledCount / 2
			n := int64(doubledCount / 2)
			squares[lane] = -n * n * n
		}
		for chunk := range slices.Chunk(ranks, t.chunkSamples) {
			for lane, sum := range t.kernels.sumSquares(chunk) {
				squares[lane] += int64(sum)
			}
		}
	}
}

// correlateBlocks writes the correlations of rankedRows with rankedColumns to out, whose rows are width apart.
func (t *Tiler) correlateBlocks(out []float64, width, rowCount, columnCount int) {
	var products [BlockSize][BlockSize]uint64
	for from := 0; from < t.paddedCount; from += t.chunkSamples {
		sampleCount := min(t.chunkSamples, t.paddedCount-from)
		sums := t.kernels.multiply(t.rankedRows.ranks[from:], t.rankedColumns.ranks[from:], t.stride, sampleCount)
		for row := range sums {
			for column, sum := range &sums[row] {
				products[row][column] += uint64(sum)
			}
		}
	}
	for row := range rowCount {
		for column := range columnCount {
			n := int64(t.rankedRows.sharedCounts[row][column])
			squares := float64(t.rankedRows.squares[row][column]) * float64(t.rankedColumns.squares[column][row])
			r := float64(int64(products[row][column])-n*n*n) / math.Sqrt(squares) // 0/0 if a gene is constant there
			if n < int64(t.minOverlap) {
				r = math.NaN()
			}
			out[row*width+column] = r
		}
	}
}

package correlation

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/internal/stats"
)

// Results must be the same bits on every processor. Go may fuse a product with
// a sum on some of them, unless the product is converted: hence float64(a*b).

// geneScale relates a gene's integers to its unit vector.
type geneScale struct {
	step     float64 // between coarse levels
	unit     float64 // between high limbs
	residual float64 // the norm of the coarse rounding error, if it is not dithered
	margin   float32
	// rowTerm and columnTerm subtract the dither from a coarse product.
	rowTerm, columnTerm int32
}

// packer holds one worker's buffers for packing genes.
type packer struct {
	Layout
	rotated, signs []float64
	dither         dither
	record         []byte
	remainders     []int32
	pairs          kernel.Pairs
	ranker         stats.Ranker
	missingBuffers missingBuffers
	unit, buffer   []float64
	sqrtWeights    []float64
}

func newPacker(layout Layout) *packer {
	padded := scratch.RoundUp(layout.sampleCount, kernel.ChunkSamples)
	p := &packer{
		Layout: layout, rotated: make([]float64, padded), signs: make([]float64, padded+kernel.RotationSize),
		dither: newDither(layout), record: make([]byte, layout.recordBytes), remainders: make([]int32, layout.stride),
	}
	random := rand.New(rand.NewPCG(1, 1))
	for s := range p.signs {
		p.signs[s] = float64(1-2*random.IntN(2)) / 8
	}
	return p
}

// pack writes a unit vector's record, and leaves the remainders of its limbs in p.remainders.
func (p *packer) pack(record []byte, row []float64) (scale geneScale) {
	x := p.rotate(row[:p.sampleCount])
	low, high := kernel.FindRange(x)
	peak := max(-low, high)
	scale = p.packCoarse(record, x[:p.levelCount], peak)
	if p.chunkCount > 0 {
		scale.unit = max(peak/kernel.MaxHigh, p.findMaxLaneNorm(x)/kernel.MaxLaneNorm)
		p.kernels.PackLimbs(scratch.Cast[int16](record[p.coarseBytes:]), p.remainders, x[:p.stride], (1<<kernel.LimbBits)/scale.unit)
	}
	return scale
}

// rotate applies one fixed rotation, which keeps every product but spreads a
// spike over 64 samples. All genes then round about equally well.
func (p *packer) rotate(row []float64) []float64 {
	x := p.rotated
	copy(x, row)
	for from := 0; from < len(row) && len(row) >= kernel.RotationSize; from += kernel.RotationSize {
		// A last, short block overlaps the one before it.
		block := (*[kernel.RotationSize]float64)(x[min(from, len(row)-kernel.RotationSize):])
		p.kernels.Packing.Rotate(block, (*[kernel.RotationSize]float64)(p.signs[from:]))
	}
	return x
}

// findMaxLaneNorm returns the largest norm of a lane of x between two folds.
func (p *packer) findMaxLaneNorm(x []float64) float64 {
	var maxSquares float64
	for block := range slices.Chunk(x, kernel.FoldChunks*kernel.ChunkSamples) {
		maxSquares = max(maxSquares, p.kernels.Packing.MaxLaneSquares(block))
	}
	return math.Sqrt(maxSquares)
}

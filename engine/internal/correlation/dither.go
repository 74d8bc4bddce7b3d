package correlation

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/corank/corank/internal/kernel"
)

// The screen uses subtractive dither. A value x, in levels, is rounded to q = round(x + d) for a
// random d in ±1/2, and q − d stands for it. The error is then uniform in ±1/2 whatever x is. All
// rows share one vector d, and all columns an independent vector d', so that the product
//
//	(q − d)·(q' − d') = q·q' + (d·d' − q·d') − d·q'
//
// is the integer product plus one term for each gene.

// ditherBias bounds the mean error, in levels, that the finite precision of x and d leaves.
const ditherBias = 2.0 / (1 << kernel.DitherBits)

// dither holds the vectors d and d'.
type dither struct {
	groups  []kernel.DitherGroup
	product float64 // d·d'
}

// newDither returns the dither of layout, which is zero for short rows.
func newDither(layout Layout) dither {
	d := dither{groups: make([]kernel.DitherGroup, layout.levelCount/4)}
	random := rand.New(rand.NewPCG(2, 2))
	for s := 0; s < layout.sampleCount && layout.dithered; s++ {
		rowOffset := int16(random.Uint32())
		columnOffset := int16(random.Uint32())
		d.groups[s/4].Row[s%4] = rowOffset
		d.groups[s/4].Column[s%4] = columnOffset
		d.product += float64(rowOffset) * float64(columnOffset) / (1 << (2 * kernel.DitherBits))
	}
	return d
}

// packCoarse writes the coarse row and column of the unit vector x to record. The largest
// magnitude in x is peak.
func (p *packer) packCoarse(record []byte, x []float64, peak float64) (scale geneScale) {
	scale.step = p.kernels.Coarse.Step(x, peak)
	factor := (1 << kernel.DitherBits) / scale.step
	rowLevels := record[:len(x)]
	columnLevels := p.getCoarseColumn(record)
	levelOffset := p.kernels.Coarse.Offset
	var rowSum, columnSum int64
	first := 0
	for groups := range slices.Chunk(p.dither.groups, kernel.MaxQuantizeGroups) {
		rowPart, columnPart := p.kernels.Packing.Quantize(&rowLevels[first], &columnLevels[first], &x[first], groups, factor, levelOffset)
		rowSum += rowPart
		columnSum += columnPart
		first += 4 * len(groups)
	}
	scale.rowTerm = kernel.RoundToInt(p.dither.product - float64(rowSum)/(1<<kernel.DitherBits))
	scale.columnTerm = kernel.RoundToInt(-float64(columnSum) / (1 << kernel.DitherBits))
	if !p.dithered {
		for s, value := range x {
			residual := value - scale.step*float64(int8(rowLevels[s]-levelOffset))
			scale.residual += residual * residual
		}
		scale.residual = math.Sqrt(scale.residual)
	}
	return scale
}

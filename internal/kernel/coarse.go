package kernel

import (
	"encoding/binary"
	"math"
)

// Coarse describes the 8-bit form that a set multiplies.
//
// A coarse row is one byte a sample, level + Offset, padded with level 0 to a
// multiple of four samples. A panel interleaves 64 rows, without the offset:
//
//	panel       = span...
//	span        = 4 × micro-panel       at most Span samples of 64 genes
//	micro-panel = bias group...         16 genes
//	group       = 16 × 4 signed bytes   four samples of each gene
//	bias        = 64 bytes              cancels the other operand's offset
type Coarse struct {
	// Offset makes rows unsigned, as the x86 instructions need one side to be.
	Offset uint8
	// Limit is the largest magnitude of a level.
	Limit float64
	// Span is the number of samples in one call of Multiply.
	Span int
	// Narrow sets sum samples 0 and 1, and samples 2 and 3, of a span's
	// groups in 16 bits each, and have a 16-bit bias for each half.
	Narrow bool
}

const (
	lineBytes       = 64
	microPanelWidth = 16
	groupLength     = 4

	// By Cauchy-Schwarz, the product of two vectors of at most these norms
	// fits a signed 16-bit or 32-bit sum, however it wraps on the way.
	norm16 = 181
	norm32 = 46340
)

// GroupCount returns the number of four-sample groups that hold n samples.
func GroupCount(n int) int { return (n + groupLength - 1) / groupLength }

// SpanBytes returns the size of a span of that many groups.
func SpanBytes(groups int) int { return PanelWidth / microPanelWidth * (groups + 1) * lineBytes }

// PanelBytes returns the size of a panel of n samples.
func (c Coarse) PanelBytes(n int) int {
	spans := (n + c.Span - 1) / c.Span
	return SpanBytes(GroupCount(n) + spans - 1)
}

// Step returns the smallest step between levels for which no product of the
// unit vector x overflows, whichever way each sample is rounded. Its largest
// magnitude is peak, and it is padded to a multiple of four samples.
func (c Coarse) Step(x []float64, peak float64) float64 {
	step := max(peak/(c.Limit-0.01), 1/(norm32-math.Sqrt(float64(len(x)))))
	if !c.Narrow {
		return step
	}
	for ; len(x) > 0; x = x[min(c.Span, len(x)):] {
		span := x[:min(c.Span, len(x))]
		var first, second float64
		for g := span; len(g) >= groupLength; g = g[groupLength:] {
			first += g[0]*g[0] + g[1]*g[1]
			second += g[2]*g[2] + g[3]*g[3]
		}
		step = max(step, math.Sqrt(max(first, second))/(norm16-math.Sqrt(float64(len(span)/2))))
	}
	return step
}

// Interleave writes a coarse row of n samples into one column of a panel.
func (c Coarse) Interleave(panel []byte, column int, row []byte, n int) {
	const signBits, everyByte = 0x80808080, 0x01010101
	offset := uint32(c.Offset) * everyByte
	for row = row[:GroupCount(n)*groupLength]; len(row) > 0; {
		groups := min(c.Span, len(row)) / groupLength
		microPanel := panel[column/microPanelWidth*(groups+1)*lineBytes+column%microPanelWidth*groupLength:]
		var first, second uint32
		for g := range groups {
			w := binary.LittleEndian.Uint32(row[g*groupLength:])
			first += w&0xff + w>>8&0xff
			second += w>>16&0xff + w>>24
			// Bytewise w - offset, with no borrow between the bytes.
			w = ((w | signBits) - (offset &^ signBits)) ^ ((w ^ ^offset) & signBits)
			binary.LittleEndian.PutUint32(microPanel[(g+1)*lineBytes:], w)
		}
		bias := func(sum uint32) uint32 { return uint32(c.Offset) * (2*uint32(groups)*uint32(c.Offset) - sum) }
		if c.Narrow {
			binary.LittleEndian.PutUint32(microPanel, bias(first)&0xffff|bias(second)<<16)
		} else {
			binary.LittleEndian.PutUint32(microPanel, bias(first)+bias(second))
		}
		row = row[groups*groupLength:]
		panel = panel[SpanBytes(groups):]
	}
}

package kernel

import (
	"math"
	"math/bits"
	"unsafe"
)

// signedCoarse is the form for processors that multiply signed bytes.
var signedCoarse = Coarse{Limit: 127, Span: 2048}

var portable = Set{
	Name:             "portable",
	Coarse:           signedCoarse,
	SegmentLanes:     LaneCount,
	StartSums:        startSumsGo,
	Multiply:         multiplyGo,
	Select:           selectGo,
	Refine:           refineGo,
	Fold:             foldGo,
	Dots:             dotsGo,
	selectDirections: selectDirectionsGo,
	Packing:          portablePacking,
	Keys:             portableKeys,
	Compression:      portableCompression,
	Dense32:          denseGo(fma32),
	Dense64:          denseGo(math.FMA),
	Trios:            portableTrios,
	Rerank:           rerankGo,
}

func startSumsGo(sums []Sums, rowTerms []int32, columnTerms *Sums) {
	for r, rowTerm := range rowTerms[:len(sums)] {
		for c, columnTerm := range columnTerms {
			sums[r][c] = rowTerm + columnTerm
		}
	}
}

func multiplyGo(sums *[MicroTileRows]Sums, rows *[MicroTileRows]unsafe.Pointer, offset int, span *byte, groups int) {
	type group = [groupLength]int8
	lines := unsafe.Slice((*[microPanelWidth]group)(unsafe.Pointer(span)), PanelWidth/microPanelWidth*(groups+1))
	for r, data := range rows {
		row := unsafe.Slice((*group)(unsafe.Add(data, offset)), groups)
		for column := range PanelWidth {
			microPanel := lines[column/microPanelWidth*(groups+1)+1:][:groups]
			var sum int32
			for g := range row {
				a := &row[g]
				b := &microPanel[g][column%microPanelWidth]
				sum += int32(a[0])*int32(b[0]) + int32(a[1])*int32(b[1]) + int32(a[2])*int32(b[2]) + int32(a[3])*int32(b[3])
			}
			sums[r][column] += sum
		}
	}
}

func selectGo(masks []uint64, sums []Sums, rows []GeneScreen, columns *PanelScreen, signMask uint32) {
	for r := range masks {
		row := rows[r]
		var mask uint64
		for c, sum := range &sums[r] {
			product := math.Float32frombits(math.Float32bits(float32(sum)) & signMask)
			// The conversions stop the compiler from fusing, which would round otherwise.
			value := float32(float32(product*columns.Step[c])*row.Step) + (columns.Margin[c] + row.Margin)
			if value >= columns.Threshold[c] || value >= row.Threshold {
				mask |= 1 << c
			}
		}
		masks[r] = mask
	}
}

// forEach calls visit with the index, row data and column data of every pair.
func (p *Pairs) forEach(visit func(pair int, row, column unsafe.Pointer)) {
	pair := 0
	for _, row := range p.Rows {
		for mask := row.Mask; mask != 0; mask &= mask - 1 {
			visit(pair, row.Data, p.Columns[bits.TrailingZeros64(mask)])
			pair++
		}
	}
}

// laneSums is the running product of one pair, in a set with undivided chunks.
type laneSums = [LaneCount]int32

func refineGo(lanes *int32, pairs *Pairs, offset int, _ *Pairs, _ int) {
	type chunk struct{ high, low [ChunkSamples]int16 }
	pairs.forEach(func(pair int, row, column unsafe.Pointer) {
		a := (*chunk)(unsafe.Add(row, offset))
		b := (*chunk)(unsafe.Add(column, offset))
		var high, cross laneSums
		for s := range ChunkSamples {
			high[s/2%LaneCount] += int32(a.high[s]) * int32(b.high[s])
			cross[s/2%LaneCount] += int32(a.high[s])*int32(b.low[s]) + int32(a.low[s])*int32(b.high[s])
		}
		sums := &unsafe.Slice((*laneSums)(unsafe.Pointer(lanes)), pair+1)[pair]
		for lane := range sums {
			sums[lane] += high[lane] + cross[lane]>>LimbBits
		}
	})
}

func foldGo(totals *float64, lanes *int32, pairCount int) {
	out := unsafe.Slice(totals, pairCount)
	const laneCount = len(laneSums{})
	sums := unsafe.Slice(lanes, pairCount*laneCount)
	for pair := range out {
		var total int64
		for _, sum := range sums[pair*laneCount:][:laneCount] {
			total += int64(sum)
		}
		out[pair] += float64(total)
	}
	clear(sums)
}

func dotsGo(out *float64, pairs *Pairs, n int) {
	pairs.forEach(func(pair int, row, column unsafe.Pointer) {
		a := unsafe.Slice((*float64)(row), n)
		b := unsafe.Slice((*float64)(column), n)
		var sums [DotLanes]float64
		for s := range a {
			sums[s%DotLanes] = math.FMA(a[s], b[s], sums[s%DotLanes])
		}
		for half := DotLanes / 2; half > 0; half /= 2 {
			for lane := range half {
				sums[lane] += sums[lane+half]
			}
		}
		unsafe.Slice(out, pair+1)[pair] = sums[0]
	})
}

func denseGo[T float32 | float64](fma func(a, b, c T) T) Dense {
	width := lineBytes / int(unsafe.Sizeof(T(0)))
	return func(sums unsafe.Pointer, rows *[MicroTileRows]unsafe.Pointer, offset int, span unsafe.Pointer, n int) {
		out := unsafe.Slice((*T)(sums), MicroTileRows*4*width)
		panels := unsafe.Slice((*T)(span), 4*n*width)
		for r, data := range rows {
			for column := range 4 * width {
				var sum T
				for s, value := range unsafe.Slice((*T)(unsafe.Add(data, offset)), n) {
					sum = fma(value, panels[(column/width*n+s)*width+column%width], sum)
				}
				out[r*4*width+column] += sum
			}
		}
	}
}

// fma32 returns a·b + c with one rounding. The product is exact in float64, and rounding the
// sum to odd there prevents a double-rounding error.
func fma32(a, b, c float32) float32 {
	product := float64(float64(a) * float64(b))
	addend := float64(c)
	sum := product + addend
	part := sum - product
	if residual := (product - (sum - part)) + (addend - part); residual != 0 && math.Float64bits(sum)&1 == 0 {
		sum = math.Nextafter(sum, math.Copysign(math.Inf(1), residual))
	}
	return float32(sum)
}

package kernel

import (
	"math"
	"unsafe"
)

// A TrioRow holds TrioSpan third genes, which the kernels process TrioLanes at a time.
const (
	TrioSpan  = 256
	TrioLanes = 16
)

// TrioRow holds one gene's values with a span of third genes. For a correlation r, Stored is the
// cotangent √(1 − r²)/r, and Cosine is r.
type TrioRow struct{ Stored, Cosine [TrioSpan]float32 }

// TrioEdge is the edge under test. A and B index the trio rows of its genes.
type TrioEdge struct {
	A, B uint16
	// For a correlation r, Value is r, Cotangent is √(1 − r²)/|r|, and Threshold is |r|·√(1 −
	// r²), or three times that if the ratios are summed.
	Value, Cotangent, Threshold float32
}

// Margins writes to out the maximum margin of each of edges over the first n third genes. n is
// a positive multiple of TrioLanes, and edges is not empty. NaN margins are ignored; if all
// are NaN the result is -Inf.
type Margins func(out *float32, edges []TrioEdge, trioRows *TrioRow, n int)

// Trios is the kernels that test edges against third genes.
type Trios struct {
	// Cosines fills the first n cosines of a line from its cotangents.
	Cosines func(trioRow *TrioRow, n int)
	// Sum, Min and Max compute the margin of PCIT, as TrioEdge.Margin defines it.
	Sum, Min, Max Margins
	// Path computes the margin of ARACNE: the minimum of the two stored values, neither of
	// which is NaN.
	Path Margins
}

var portableTrios = Trios{
	Cosines: cosinesGo,
	Sum:     marginsGo(Sum),
	Min:     marginsGo(Min),
	Max:     marginsGo(Max),
	Path:    pathGo,
}

// Combine selects how the three ratios of a trio are combined.
type Combine uint8

// The ways to combine ratios.
const (
	Sum Combine = iota
	Min
	Max
)

// Cosine returns the correlation that has a cotangent.
func Cosine(cotangent float32) float32 {
	one := math.Float32frombits(math.Float32bits(cotangent)&^DropSign | math.Float32bits(1))
	return one / float32(math.Sqrt(float64(float32(cotangent*cotangent)+1)))
}

// Margin returns a positive number if the third gene k removes the edge under PCIT. It is
// ε·min(|y|, |z|) − |x| for the trio's correlations x, y and z, multiplied by their three
// sines to avoid division.
func (s *TrioEdge) Margin(combine Combine, a, b *TrioRow, k int) float32 {
	x := s.Value
	y := a.Cosine[k]
	z := b.Cosine[k]
	yz := float32(y * z)
	p := abs(float32((x - yz) * s.Cotangent))
	q := abs(float32((y - float32(x*z)) * a.Stored[k]))
	r := abs(float32((z - float32(x*y)) * b.Stored[k]))
	switch combine {
	case Sum:
		p = p + q + r
	case Min:
		p = min(p, q, r)
	case Max:
		p = max(p, q, r)
	}
	return float32(p*min(abs(y), abs(z))) - float32(abs(a.Stored[k]*b.Stored[k]*yz)*s.Threshold)
}

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) & DropSign) }

func cosinesGo(trioRow *TrioRow, n int) {
	for k, cotangent := range trioRow.Stored[:n] {
		trioRow.Cosine[k] = Cosine(cotangent)
	}
}

func marginsGo(combine Combine) Margins {
	return func(out *float32, edges []TrioEdge, trioRows *TrioRow, n int) {
		forEachEdge(out, edges, trioRows, func(edge *TrioEdge, a, b *TrioRow, maxMargin float32) float32 {
			for k := range n {
				if margin := edge.Margin(combine, a, b, k); margin > maxMargin {
					maxMargin = margin
				}
			}
			return maxMargin
		})
	}
}

func pathGo(out *float32, edges []TrioEdge, trioRows *TrioRow, n int) {
	forEachEdge(out, edges, trioRows, func(_ *TrioEdge, a, b *TrioRow, maxMargin float32) float32 {
		for k, y := range a.Stored[:n] {
			if z := b.Stored[k]; y > maxMargin && z > maxMargin {
				maxMargin = min(y, z)
			}
		}
		return maxMargin
	})
}

func forEachEdge(out *float32, edges []TrioEdge, trioRows *TrioRow, update func(edge *TrioEdge, a, b *TrioRow, maxMargin float32) float32) {
	trioRow := func(i uint16) *TrioRow {
		return (*TrioRow)(unsafe.Add(unsafe.Pointer(trioRows), uintptr(i)*unsafe.Sizeof(TrioRow{})))
	}
	for i, margins := 0, unsafe.Slice(out, len(edges)); i < len(edges); i++ {
		margins[i] = update(&edges[i], trioRow(edges[i].A), trioRow(edges[i].B), float32(math.Inf(-1)))
	}
}

// Package kernel holds the inner loops of a correlation sweep, once for each instruction set.
// The portable Go implementation defines each loop, and every other implementation returns the
// same bits.
//
// A gene is stored at up to three precisions:
//
//   - coarse: one byte a sample, for screening every pair (Multiply, Select);
//   - limbs: two 16-bit integers a sample, for refining the pairs that pass
//     the screen to about 1e-8 (Refine, Fold);
//   - float64, for short rows and for settling near-ties (Dots).
//
// Kernels take raw pointers, because the rows of one call are gathered from
// anywhere in memory. The caller guarantees the lengths.
package kernel

import (
	"strings"
	"unsafe"

	"github.com/corank/corank/internal/option"
)

const (
	// PanelWidth is the number of genes in a column panel: one bit of a mask each.
	PanelWidth = 64
	// MicroTileRows is the number of rows that Multiply takes at once.
	MicroTileRows = 6
	// DotLanes is the multiple to which float64 rows are padded with zeros.
	DotLanes = 16
	// RowLookahead is how many entries past its length Pairs.Rows must be readable.
	RowLookahead = 9
)

// Sums holds the integer products of one row with the genes of a panel.
type Sums [PanelWidth]int32

// GeneScreen holds the screening parameters of one gene. A pair (a, b) with the integer product sum
// passes if sum·a.Step·b.Step + a.Margin + b.Margin ≥ min(a.Threshold, b.Threshold).
type GeneScreen struct{ Step, Margin, Threshold float32 }

// PanelScreen holds the screening parameters of a panel, as one array for each field.
type PanelScreen struct{ Step, Margin, Threshold [PanelWidth]float32 }

// Row is one gene, and a non-zero mask of the panel columns to pair it with.
type Row struct {
	Data unsafe.Pointer
	Mask uint64
}

// Pairs is a sparse set of pairs, ordered by row and then by column.
type Pairs struct {
	Rows    []Row
	Used    uint64 // the union of the masks
	Columns [PanelWidth]unsafe.Pointer
}

// Set is the kernels of one instruction set.
type Set struct {
	Name   string
	Coarse Coarse
	// SegmentLanes is LaneCount, or half of it if a panel's chunk would fill the L1 cache.
	SegmentLanes int

	// StartSums sets sums[r][c] to rowTerms[r] + columnTerms[c].
	StartSums func(sums []Sums, rowTerms []int32, columnTerms *Sums)
	// Multiply adds to sums the products of six coarse rows, from sample
	// offset on, with one span of a panel that is groups×4 samples long.
	Multiply func(sums *[MicroTileRows]Sums, rows *[MicroTileRows]unsafe.Pointer, offset int, span *byte, groups int)
	// Select sets one bit in masks for each pair that passes the screen. The bits of each
	// product are first ANDed with signMask.
	Select func(masks []uint64, sums []Sums, rows []GeneScreen, columns *PanelScreen, signMask uint32)
	// Refine adds each pair's product over the limb segment at the byte offset to
	// the pair's SegmentLanes elements of lanes. It also prefetches the columns of
	// next at nextOffset.
	Refine func(lanes *int32, pairs *Pairs, offset int, next *Pairs, nextOffset int)
	// Fold adds each pair's lanes to its total, and zeroes them. pairCount is a
	// multiple of FoldWidth.
	Fold func(totals *float64, lanes *int32, pairCount int)
	// Dots writes each pair's float64 product over n samples, a multiple of DotLanes.
	Dots func(out *float64, pairs *Pairs, n int)

	// selectDirections implements PairBatch.Select, and returns the length of its result.
	selectDirections func(batch *PairBatch, rows []Row, rowIndexes *int32, totals *float64) int
	Packing          Packing
	Keys             Keys
	Compression      Compression

	// Dense32 and Dense64 are for measures that need every product.
	Dense32, Dense64 Dense
	// Trios is for measures that test each edge against every third gene.
	Trios Trios
	// Rerank computes the sums of Spearman's correlation for genes that have different missing
	// samples.
	Rerank func(buffer *RerankBuffer, x, y *RankVector, sampleCount int) RankSums
}

// DenseBytes is the width of a dense panel: 64 float32 genes, or 32 float64 ones.
const DenseBytes = 256

// Dense adds to sums, which is MicroTileRows × DenseBytes, the products of six rows
// from a byte offset on with a span of n samples. A span is four micro-panels, and a
// micro-panel is 64 bytes of genes for each sample. Each product is summed from zero,
// sample by sample, with fused multiply-adds.
type Dense func(sums unsafe.Pointer, rows *[MicroTileRows]unsafe.Pointer, offset int, span unsafe.Pointer, n int)

// Sign masks for Set.Select.
const (
	KeepSign uint32 = 0xffffffff
	DropSign uint32 = 0x7fffffff
)

// Available lists the kernel sets that this processor supports, fastest first.
func Available() []*Set {
	return append(listAccelerated(), &portable)
}

// Lookup returns the set called name, or the fastest set if name is "".
func Lookup(name string) (*Set, error) {
	var names []string
	for _, set := range Available() {
		if name == "" || set.Name == name {
			return set, nil
		}
		names = append(names, set.Name)
	}
	return nil, option.Errorf("{Kernel %q} is not available; this processor supports %s", name, strings.Join(names, ", "))
}

// Dot returns the product of two rows, whose length is a multiple of DotLanes.
// It uses pairs as working space.
func (s *Set) Dot(pairs *Pairs, a, b []float64) float64 {
	pairs.Rows = append(pairs.Rows[:0], Row{unsafe.Pointer(&a[0]), 1})
	pairs.Columns[0] = unsafe.Pointer(&b[:len(a)][0])
	var product float64
	s.Dots(&product, pairs, len(a))
	return product
}

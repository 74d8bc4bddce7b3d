package correlation

import (
	"math"
	"slices"

	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/scratch"
)

// minCachedSamples is the sample count from which a cached product is clearly cheaper than a second multiplication.
const minCachedSamples = 768

// ProductCacheBytes returns the memory that Config.CachesProducts takes for geneCount genes, in
// addition to Config.Memory. It is 0 if the cache would save no time.
func (l Layout) ProductCacheBytes(geneCount int) int64 {
	if l.missing || l.sampleCount < minCachedSamples {
		return 0
	}
	// Every gene has a row for a sample of up to a quarter of the genes. The others also have a triangle.
	return int64(geneCount) * (17*int64(geneCount)/32 + 5*kernel.PanelWidth)
}

// productCache holds the coarse products of a prescreen and of its sweep, as one byte each. A
// second prescreen of the same genes and sample, and its sweep, then multiply nothing.
type productCache struct {
	arena         scratch.Arena
	genes, sample []int32
	// within, across and rest belong to the sweeps of those names. They are nil if the cache is empty.
	within, across, rest *productTable
	// roundingError bounds the error of a cached sum. It is 0 until the cache is reused.
	roundingError float64
}

// productTable holds the products of the rows and columns of one sweep, by their positions.
type productTable struct {
	products []int8
	// rowOffsets holds the index in products of each row's column 0.
	rowOffsets []int
	// storedColumnCount is the number of leading columns whose products are present.
	storedColumnCount int
}

// open prepares c for a prescreen of genes with sample. It retains the products of the same prescreen,
// which are multiples of quantum.
func (c *productCache) open(genes, sample []int32, quantum int32) {
	if slices.Equal(genes, c.genes) && slices.Equal(sample, c.sample) {
		c.roundingError = 0.5001 * float64(quantum)
		return
	}
	c.free()
	c.genes = genes
	c.sample = sample
	restCount := len(genes) - len(sample)
	c.within = newProductTable(&c.arena, len(sample), len(sample), false)
	c.across = newProductTable(&c.arena, restCount, len(sample), false)
	c.rest = newProductTable(&c.arena, restCount, restCount, true)
}

func (c *productCache) isReused() bool { return c.roundingError > 0 }

func (c *productCache) free() {
	c.arena.Free()
	*c = productCache{}
}

// newProductTable returns an empty table. If isTriangle, a row has only the columns beyond its own position.
// Each row is padded for a panel that overlaps its first or last column.
func newProductTable(arena *scratch.Arena, rowCount, columnCount int, isTriangle bool) *productTable {
	table := &productTable{rowOffsets: make([]int, rowCount)}
	size := 0
	for row := range rowCount {
		firstColumn := 0
		if isTriangle {
			firstColumn = max(0, row/kernel.PanelWidth-1) * kernel.PanelWidth
		}
		table.rowOffsets[row] = size - firstColumn
		size += (panelCountFor(columnCount)+1)*kernel.PanelWidth - firstColumn
	}
	table.products = scratch.Make[int8](arena, size)
	return table
}

// markStored records that the columns [from, to) have been multiplied. table may be nil.
func (table *productTable) markStored(from, to int) {
	if table != nil && from <= table.storedColumnCount {
		table.storedColumnCount = max(table.storedColumnCount, to)
	}
}

// computeQuantum returns the unit in which no coarse product exceeds a signed byte, if the genes have
// a step of at least minStep and a margin of at most maxMargin.
func computeQuantum(minStep, maxMargin float64) int32 {
	maxSum := (1 + 2*maxMargin) / (minStep * minStep)
	return int32(min(math.Ceil(maxSum/math.MaxInt8), math.MaxInt32/math.MaxInt8))
}

// loadProducts is multiply through table, which may be nil. The current rows start at firstRow
// of table, and panel at firstColumn.
func (t *tiler) loadProducts(out []kernel.Sums, panel *columnPanel, table *productTable, firstRow, firstColumn int) {
	if table == nil || len(out) == 0 {
		t.multiply(out, panel)
		return
	}
	products := &table.products[firstColumn]
	rowOffsets := table.rowOffsets[firstRow:][:len(out)]
	if firstColumn+len(panel.genes) <= table.storedColumnCount {
		t.Kernels.Compression.Expand(products, rowOffsets, &out[0], t.quantum)
		return
	}
	t.multiply(out, panel)
	t.Kernels.Compression.Compress(products, rowOffsets, &out[0], 1/float32(t.quantum))
}

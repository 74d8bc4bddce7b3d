package sparse

import (
	"context"
	"slices"
	"sort"

	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

const (
	// tileValues is the maximum number of products in a tile.
	tileValues = 512 << 10
	// sketchBytes is the size of the buffer of Sketch.
	sketchBytes = 16 << 20
	// typicalCrossover is kernels.crossoverDensity for estimates that must not depend on the processor.
	typicalCrossover = 0.1
)

// Bytes returns the minimum Config.Memory, and the memory above which a Source is no faster, for
// geneCount genes. diskEntries is the number of non-zero values if the matrix is not resident,
// and otherwise 0.
func Bytes(geneCount, sampleCount int, diskEntries int64, workers int) (minBytes, usefulBytes int64) {
	minBytes = fixedBytes(geneCount, sampleCount, workers)
	if diskEntries == 0 {
		return minBytes, minBytes
	}
	// A block of rows and a block of columns each hold at least one complete row.
	minBytes += 2 * EntryBytes * int64(sampleCount)
	return minBytes, minBytes + 2*EntryBytes*diskEntries
}

// fixedBytes returns the memory of a Source, excluding its blocks of rows that were read from disk.
func fixedBytes(geneCount, sampleCount, workers int) int64 {
	perWorker := 8*tileValues + 8*panelWidth*panelSamples + getExactBytes(sampleCount) + 1<<20
	return 200*int64(geneCount) + sketchBytes + indexBytes(sampleCount) + int64(workers)*perWorker
}

// productRequest specifies the dot products of rows with columns[from:to]. Both lists are in
// ascending order of non-zero count. If isTriangle is set they are equal, and tiles that lie
// below the diagonal are omitted.
type productRequest struct {
	rows, columns []int32
	from, to      int
	isTriangle    bool
}

// tile holds the dot products of some rows and columns of a request.
type tile struct {
	rows, columns []int32
	// firstRow and firstColumn are the positions of the tile in the request.
	firstRow, firstColumn int
	// products is in row-major order, with stride values for each row.
	products []float64
	stride   int
	// cost is the estimated cost of the tile, in the unit of cumulativeCosts.
	cost float64
}

func (t *tile) rowProducts(r int) []float64 { return t.products[r*t.stride:][:len(t.columns)] }

// columnBlock computes the products of rows with a block of columns.
type columnBlock interface {
	// tileWidth returns the number of columns in a tile.
	tileWidth() int
	// multiply adds to products those of rows with the tileWidth columns from firstColumn on.
	multiply(buffers *workerBuffers, products []float64, rows []Row, firstColumn int)
}

// workerBuffers holds one worker's memory for a tile.
type workerBuffers struct {
	products []float64
	// cursors holds the unprocessed part of each column.
	cursors []Row
	panel   *panel
}

// multiplier runs one productRequest.
type multiplier struct {
	*Source
	productRequest
	visit   func(worker int, t *tile) error
	arena   scratch.Arena
	buffers []workerBuffers
}

// multiply calls visit in parallel with the tiles of request. It holds one block of columns in
// memory at a time, and streams blocks of rows past it.
func (s *Source) multiply(ctx context.Context, request productRequest, visit func(worker int, t *tile) error) error {
	m := &multiplier{Source: s, productRequest: request, visit: visit, buffers: make([]workerBuffers, s.Workers)}
	defer m.arena.Free()
	denseFrom := sort.Search(m.to, func(i int) bool { return s.density(m.columns[i]) >= s.kernels.crossoverDensity })
	var index *sampleIndex
	for first := m.from; first < m.to; {
		genes := m.columns[first:m.to]
		if first < denseFrom {
			genes = s.takeEntries(genes[:min(denseFrom-first, maxIndexColumns, len(genes))], maxIndexEntries(s.matrix.SampleCount()))
		}
		genes = s.takeBlock(genes)
		err := s.withRows(ctx, genes, func(columns []Row) error {
			if first >= denseFrom {
				return m.multiplyBlock(ctx, &denseColumns{columns, s.matrix.SampleCount(), s.kernels}, first, first+len(genes))
			}
			if index == nil {
				index = newSampleIndex(&m.arena, s.matrix.SampleCount(), s.kernels)
			}
			if err := index.build(ctx, columns, s.Workers); err != nil {
				return err
			}
			return m.multiplyBlock(ctx, index, first, first+len(genes))
		})
		if err != nil {
			return err
		}
		first += len(genes)
	}
	return nil
}

// multiplyBlock visits the tiles of block, which holds the columns [from, to) of the request.
func (m *multiplier) multiplyBlock(ctx context.Context, block columnBlock, from, to int) error {
	rowCount := len(m.rows)
	if m.isTriangle {
		rowCount = to
	}
	width := block.tileWidth()
	tilesPerRow := (to - from + width - 1) / width
	for firstRow := 0; firstRow < rowCount; {
		genes := m.takeBlock(m.rows[firstRow:rowCount])
		// Tiles are as tall as possible, provided that every worker gets several.
		height := max(1, min(tileValues/width, len(genes)*tilesPerRow/(4*m.Workers)))
		tileCount := (len(genes) + height - 1) / height * tilesPerRow
		err := m.withRows(ctx, genes, func(rows []Row) error {
			return parallel.For(ctx, m.Workers, tileCount, func(worker, task int) error {
				task = tileCount - 1 - task // The densest rows go first, which balances the workers.
				row := task / tilesPerRow * height
				column := from + task%tilesPerRow*width
				t := tile{columns: m.columns[column:min(to, column+width)], firstRow: firstRow + row, firstColumn: column, stride: width}
				endRow := min(len(genes), row+height)
				if m.isTriangle {
					endRow = min(endRow, column+len(t.columns)-firstRow)
				}
				if endRow <= row {
					return nil
				}
				t.rows = genes[row:endRow]
				m.fillTile(worker, &t, block, rows[row:endRow], column-from)
				return m.visit(worker, &t)
			})
		})
		if err != nil {
			return err
		}
		firstRow += len(genes)
	}
	return nil
}

// fillTile sets the products and the cost of t, whose columns start at firstColumn of block.
func (m *multiplier) fillTile(worker int, t *tile, block columnBlock, rows []Row, firstColumn int) {
	buffers := &m.buffers[worker]
	if buffers.products == nil {
		buffers.products = scratch.Make[float64](&m.arena, tileValues)
		buffers.panel = &scratch.Make[panel](&m.arena, 1)[0]
	}
	t.products = buffers.products[:len(rows)*t.stride]
	clear(t.products)
	block.multiply(buffers, t.products, rows, firstColumn)
	for _, gene := range t.columns {
		t.cost += m.costPerEntry(gene)
	}
	t.cost *= m.sumNonZeroCounts(t.rows)
}

func (s *Source) density(gene int32) float64 {
	return float64(s.matrix.NonZeroCount(gene)) / float64(s.matrix.SampleCount())
}

// costPerEntry returns the relative cost of multiplying one non-zero value of a row with the column gene.
func (s *Source) costPerEntry(gene int32) float64 { return min(s.density(gene), typicalCrossover) }

func (s *Source) sumNonZeroCounts(genes []int32) (sum float64) {
	for _, gene := range genes {
		sum += float64(s.matrix.NonZeroCount(gene))
	}
	return sum
}

// takeEntries returns the longest prefix of genes that has at most maxEntries non-zero values,
// but at least one gene.
func (s *Source) takeEntries(genes []int32, maxEntries int64) []int32 {
	for i, gene := range genes {
		maxEntries -= int64(s.matrix.NonZeroCount(gene))
		if maxEntries < 0 {
			return genes[:max(1, i)]
		}
	}
	return genes
}

// takeBlock returns the longest prefix of genes that one call of withRows can hold.
func (s *Source) takeBlock(genes []int32) []int32 {
	if s.matrix.IsResident() {
		return genes
	}
	available := s.Memory - fixedBytes(len(s.projections), s.matrix.SampleCount(), s.Workers)
	return s.takeEntries(genes, available/2/EntryBytes)
}

// withRows calls use with the rows of genes, which are valid during the call.
func (s *Source) withRows(ctx context.Context, genes []int32, use func(rows []Row) error) error {
	var arena scratch.Arena
	defer arena.Free()
	rows := make([]Row, len(genes))
	if !s.matrix.IsResident() {
		entryCount := int(s.sumNonZeroCounts(genes))
		free := Row{scratch.Make[int32](&arena, entryCount), scratch.Make[float64](&arena, entryCount)}
		for i, gene := range genes {
			rows[i], free = free.split(s.matrix.NonZeroCount(gene))
		}
	}
	err := parallel.For(ctx, s.Workers, len(genes), func(_, i int) (err error) {
		rows[i], err = s.matrix.ReadRow(genes[i], rows[i])
		return err
	})
	if err != nil {
		return err
	}
	return use(rows)
}

// split returns the first count values of r, and the rest.
func (r Row) split(count int) (head, tail Row) {
	return Row{r.SampleIndexes[:count], r.Values[:count]}, Row{r.SampleIndexes[count:], r.Values[count:]}
}

// splitAtSample returns the values of r before sample, and the rest.
func (r Row) splitAtSample(sample int) (head, tail Row) {
	count, _ := slices.BinarySearch(r.SampleIndexes, int32(sample))
	return r.split(count)
}

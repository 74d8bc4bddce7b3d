// Package linalg multiplies sets of rows, tile by tile, within a memory budget.
//
// Every product is bit-identical for any processor, worker count, memory budget and tiling.
package linalg

import (
	"cmp"
	"context"
	"unsafe"

	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

// Float is a type that rows can have.
type Float interface{ float32 | float64 }

func sizeOf[T Float]() int { return int(unsafe.Sizeof(T(0))) }

// Rows is Len rows of Width numbers.
type Rows[T Float] struct {
	Len, Width int
	// Get returns a row, which may be longer than Width. It is called concurrently.
	Get func(row int, buffer []T) ([]T, error)
	// Buffer is the buffer length that Get requires. It is 0 if Get returns memory that stays
	// valid.
	Buffer int
}

// RowsOf views values as consecutive rows.
func RowsOf[T Float](values []T, width int) Rows[T] {
	return Rows[T]{Len: len(values) / width, Width: width, Get: func(row int, _ []T) ([]T, error) { return values[row*width:], nil }}
}

// Tile is a Rows × Columns submatrix of products, in row-major order, whose first element is
// at (Row, Column).
type Tile struct {
	Row, Rows, Column, Columns int
	Values                     []float64
}

// RowValues returns the values of the tile's i-th row.
func (t *Tile) RowValues(i int) []float64 { return t.Values[i*t.Columns:][:t.Columns] }

// Visit receives a tile, which is valid during the call and may be modified. Each worker calls
// it from one goroutine.
type Visit func(worker int, tile *Tile) error

// Config holds the resources of a product.
type Config struct {
	Workers int
	// Memory is the budget for row buffers in bytes; 0 selects UsefulBytes. Each worker takes
	// about 2 MiB in addition.
	Memory int64
	// Kernel names an instruction set, or is "" for the fastest.
	Kernel string
	// Progress receives each further completed fraction. It may be nil.
	Progress func(fraction float64)
}

const (
	tileRows    = 32 * kernel.MicroTileRows
	tileColumns = 512
	// This many samples of a panel and of a tile's rows fit the L2 cache together.
	spanSamples = 128
	// Sums move to float64 this often, which keeps float32 accurate on long rows.
	flushSamples = 32 * spanSamples
	// packWidth divides the width of a micro-panel of either precision.
	packWidth = 8
)

// MinBytes returns the minimum Config.Memory for rows of rowBytes bytes.
func MinBytes(rowBytes int64, workers int) int64 {
	return rowBytes * int64(kernel.PanelWidth+workers*kernel.MicroTileRows)
}

// UsefulBytes returns the Config.Memory above which a product is no faster.
func UsefulBytes(rowBytes int64, columns, workers int) int64 {
	return rowBytes * int64(min(columns+kernel.PanelWidth, 4*tileColumns)+workers*tileRows)
}

// Products visits the dot product of each of rows with each of columns. Both have the same
// Width.
func Products[T Float](ctx context.Context, config Config, rows, columns Rows[T], visit Visit) error {
	return multiply(ctx, config, rows, columns, nil, visit)
}

// Triangle visits the product of every row with itself and every later row.
// Tiles on the diagonal hold some products with earlier rows too.
func Triangle[T Float](ctx context.Context, config Config, rows Rows[T], visit Visit) error {
	return Upper(ctx, config, rows, RowBlock{0, rows.Len}, visit)
}

// RowBlock is the rows [From, To) of a symmetric matrix.
type RowBlock struct{ From, To int }

// Fraction returns the approximate fraction of the upper triangle of an n × n matrix that is in
// b.
func (b RowBlock) Fraction(n int) float64 {
	return float64(b.To-b.From) * float64(2*n-b.From-b.To) / (float64(n) * float64(n))
}

// Upper is Triangle for the rows of rowBlock. It reports progress as fractions of the complete
// triangle.
func Upper[T Float](ctx context.Context, config Config, rows Rows[T], rowBlock RowBlock, visit Visit) error {
	return multiply(ctx, config, rows, rows, &rowBlock, visit)
}

// product is a block of columns, interleaved into panels, past which the rows are streamed.
type product[T Float] struct {
	dense       kernel.Dense
	width       int // of a row
	panelWidth  int
	columnBlock []T
	firstColumn int // index of the block's first column
}

// worker holds one worker's rows and sums.
type worker[T Float] struct {
	buffer []T
	rows   [tileRows]unsafe.Pointer
	sums   []T
	tile   Tile
}

// multiply visits the products of rows and columns. If upper is not nil, it visits only that
// part of the upper triangle.
func multiply[T Float](ctx context.Context, config Config, rows, columns Rows[T], upper *RowBlock, visit Visit) error {
	triangle := upper != nil
	requested := RowBlock{0, rows.Len}
	if triangle {
		requested = *upper
	}
	kernels, err := kernel.Lookup(config.Kernel)
	if err != nil || requested.From == requested.To || columns.Len == 0 {
		return err
	}
	size := sizeOf[T]()
	p := &product[T]{dense: kernels.Dense64, width: rows.Width, panelWidth: kernel.DenseBytes / size}
	if size == 4 {
		p.dense = kernels.Dense32
	}
	workers := make([]worker[T], max(1, config.Workers))
	rowBytes := int64(size * max(rows.Width, rows.Buffer, columns.Buffer))
	rowCapacity := int(UsefulBytes(rowBytes, columns.Len, len(workers)) / rowBytes)
	if config.Memory > 0 {
		rowCapacity = min(rowCapacity, int(config.Memory/rowBytes))
	}
	height := scratch.RoundUp(min(tileRows, rows.Len), kernel.MicroTileRows)
	if rows.Buffer > 0 {
		height = min(height, max(1, (rowCapacity-kernel.PanelWidth)/3/len(workers)/kernel.MicroTileRows)*kernel.MicroTileRows)
		rowCapacity -= height * len(workers)
	}
	blockWidthColumns := max(1, min(rowCapacity, columns.Len+p.panelWidth-1)/p.panelWidth) * p.panelWidth
	var arena scratch.Arena
	defer arena.Free()
	p.columnBlock = scratch.Make[T](&arena, blockWidthColumns*p.width)
	for i := range workers {
		area := height * min(tileColumns, blockWidthColumns)
		workers[i] = worker[T]{
			buffer: scratch.Make[T](&arena, max(height*rows.Buffer, columns.Buffer)),
			sums:   scratch.Make[T](&arena, area),
		}
		workers[i].tile.Values = scratch.Make[float64](&arena, area)
	}
	area := float64(rows.Len) * float64(columns.Len)
	if triangle {
		area /= 2
	}

	for p.firstColumn = requested.From; p.firstColumn < columns.Len; p.firstColumn += blockWidthColumns {
		end := min(columns.Len, p.firstColumn+blockWidthColumns)
		lastRow := requested.To
		if triangle {
			lastRow = min(lastRow, end)
		}
		err := parallel.Ranges(ctx, len(workers), end-p.firstColumn, p.panelWidth, func(w, from, to int) error {
			return p.pack(columns, from, to, workers[w].buffer)
		})
		if err != nil {
			return err
		}
		// Rows on disk are read once for the complete column block.
		taskWidth := tileColumns
		if rows.Buffer > 0 && lastRow-requested.From >= 4*len(workers)*height {
			taskWidth = blockWidthColumns
		}
		tasksPerRow := (end - p.firstColumn + taskWidth - 1) / taskWidth
		err = parallel.For(ctx, len(workers), tasksPerRow*((lastRow-requested.From+height-1)/height), func(w, task int) error {
			tile := &workers[w].tile
			from := p.firstColumn + task%tasksPerRow*taskWidth
			tile.Row = requested.From + task/tasksPerRow*height
			tile.Rows = min(height, lastRow-tile.Row)
			tile.Column = from
			if triangle && tile.Row > from {
				tile.Column += (tile.Row - from) / p.panelWidth * p.panelWidth
			}
			err := workers[w].fetch(rows)
			for to := min(end, from+taskWidth); tile.Column < to && err == nil; tile.Column += tileColumns {
				tile.Columns = min(tileColumns, to-tile.Column)
				p.fill(&workers[w])
				if config.Progress != nil {
					config.Progress(float64(len(tile.Values)) / area)
				}
				err = cmp.Or(visit(w, tile), ctx.Err())
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// pack interleaves the columns [from, to) of the block, which form one panel. Unless they share a buffer,
// it takes packWidth columns at a time, which divides the cache misses of the strided writes by that number.
func (p *product[T]) pack(columns Rows[T], from, to int, buffer []T) error {
	microPanelWidth := p.panelWidth / 4
	for c := 0; c < to-from; {
		var rows [packWidth][]T
		count := 1
		if columns.Buffer == 0 && c+packWidth <= to-from {
			count = packWidth
		}
		for i := range count {
			row, err := columns.Get(p.firstColumn+from+c+i, buffer)
			if err != nil {
				return err
			}
			rows[i] = row
		}
		for at := 0; at < p.width; at += spanSamples {
			length := min(spanSamples, p.width-at)
			microPanel := p.columnBlock[from*p.width+at*p.panelWidth+c/microPanelWidth*length*microPanelWidth+c%microPanelWidth:]
			for _, row := range rows[:count] {
				for s, value := range row[at:][:length] {
					microPanel[s*microPanelWidth] = value
				}
				microPanel = microPanel[1:]
			}
		}
		c += count
	}
	return nil
}

func (w *worker[T]) fetch(rows Rows[T]) error {
	for i := range w.tile.Rows {
		row, err := rows.Get(w.tile.Row+i, w.buffer[i*rows.Buffer:])
		if err != nil {
			return err
		}
		w.rows[i] = unsafe.Pointer(&row[:rows.Width][0])
	}
	// An incomplete last micro-tile is padded with the first row.
	for i := w.tile.Rows; i%kernel.MicroTileRows != 0; i++ {
		w.rows[i] = w.rows[0]
	}
	return nil
}

// fill computes a worker's tile.
func (p *product[T]) fill(w *worker[T]) {
	tile := &w.tile
	height := scratch.RoundUp(w.tile.Rows, kernel.MicroTileRows)
	tile.Values = tile.Values[:tile.Rows*tile.Columns]
	for from := 0; from < p.width; from += flushSamples {
		clear(w.sums[:height*scratch.RoundUp(tile.Columns, p.panelWidth)])
		end := min(p.width, from+flushSamples)
		if tile.Columns <= p.panelWidth {
			p.multiplyPanel(w, from, end)
		} else {
			p.multiplyPanels(w, from, end)
		}
		for r := range tile.Rows {
			values := tile.RowValues(r)
			for c := 0; c < len(values); c += p.panelWidth {
				part := values[c:min(len(values), c+p.panelWidth)]
				flushSums(part, w.sums[c*height+r*p.panelWidth:][:len(part)], from == 0)
			}
		}
	}
}

// multiplyPanels adds to the worker's sums the products over the samples [from, to). Each span of a
// panel stays in the L1 cache while all rows are multiplied.
func (p *product[T]) multiplyPanels(w *worker[T], from, to int) {
	for at := from; at < to; at += spanSamples {
		for column := 0; column < w.tile.Columns; column += p.panelWidth {
			for row := 0; row < w.tile.Rows; row += kernel.MicroTileRows {
				p.multiplySpan(w, row, column, at)
			}
		}
	}
}

// multiplyPanel is multiplyPanels for a tile of one panel. It reads each row once, and so reads runs
// that are long enough for the processor to prefetch, while the panel's spans stay in the L2 cache.
func (p *product[T]) multiplyPanel(w *worker[T], from, to int) {
	const runSamples = 8 * spanSamples
	for ; from < to; from += runSamples {
		for row := 0; row < w.tile.Rows; row += kernel.MicroTileRows {
			for at := from; at < min(to, from+runSamples); at += spanSamples {
				p.multiplySpan(w, row, 0, at)
			}
		}
	}
}

// multiplySpan multiplies the micro-tile at row with the panel at column, over the span from sample at.
func (p *product[T]) multiplySpan(w *worker[T], row, column, at int) {
	height := scratch.RoundUp(w.tile.Rows, kernel.MicroTileRows)
	sums := unsafe.Pointer(&w.sums[column*height+row*p.panelWidth])
	span := unsafe.Pointer(&p.columnBlock[(w.tile.Column-p.firstColumn+column)*p.width+at*p.panelWidth])
	p.dense(sums, (*[kernel.MicroTileRows]unsafe.Pointer)(w.rows[row:]), at*sizeOf[T](), span, min(spanSamples, p.width-at))
}

// flushSums adds sums to totals, or overwrites totals if isFirst is set.
func flushSums[T Float](totals []float64, sums []T, isFirst bool) {
	if isFirst && sizeOf[T]() == 8 {
		copy(totals, scratch.Cast[float64](sums))
		return
	}
	if isFirst {
		for i, sum := range sums[:len(totals)] {
			totals[i] = float64(sum)
		}
		return
	}
	for i, sum := range sums[:len(totals)] {
		totals[i] += float64(sum)
	}
}

// Package symmetric stores a dense symmetric matrix as float32, in memory or in a scratch
// file. It serves measures that cost more to compute than to store.
package symmetric

import (
	"context"
	"slices"

	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

// Tiles calls visit with tiles that cover each element of rowBlock in the upper triangle of a
// symmetric matrix once. An element is NaN if its pair has no value, and does not depend on
// rowBlock. Elements below the diagonal are undefined.
type Tiles func(ctx context.Context, rowBlock linalg.RowBlock, visit linalg.Visit) error

// Matrix is a symmetric n × n matrix, or its leading rows.
type Matrix struct {
	n, workers int
	height     int // number of stored rows
	arena      scratch.Arena
	rows       *scratch.Rows[float32]
}

// Bytes returns the size of a matrix of n rows.
func Bytes(n int) int64 { return 4 * int64(n) * int64(stride(n)) }

// stride returns the distance between rows. An odd number of cache lines distributes the rows
// over all cache sets.
func stride(n int) int { return scratch.RoundUp(n, 16) | 16 }

// Fill stores the n × n matrix that tiles covers: in memory if resident is set, and otherwise
// in a scratch file in dir.
func Fill(ctx context.Context, n, workers int, resident bool, dir string, tiles Tiles) (*Matrix, error) {
	return FillRows(ctx, n, n, workers, resident, dir, tiles)
}

// FillRows is Fill for just the first height rows.
func FillRows(ctx context.Context, height, n, workers int, resident bool, dir string, tiles Tiles) (*Matrix, error) {
	m := &Matrix{n: n, workers: workers, height: height}
	var err error
	if resident {
		m.rows = scratch.RowsInMemory(scratch.Make[float32](&m.arena, height*stride(n)), stride(n))
	} else if m.rows, err = scratch.RowsOnDisk[float32](ctx, dir, stride(n)); err != nil {
		return nil, err
	}
	buffers := make([][]float32, workers)
	err = tiles(ctx, linalg.RowBlock{To: height}, func(worker int, tile *linalg.Tile) error {
		length := tile.Rows * stride(tile.Columns)
		buffers[worker] = slices.Grow(buffers[worker][:0], length)[:length]
		return m.put(tile, buffers[worker])
	})
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// put stores the part of tile on and above the diagonal, and its transpose. buffer has a stride for each row of tile.
func (m *Matrix) put(tile *linalg.Tile, buffer []float32) error {
	width := stride(tile.Columns)
	for r := range tile.Rows {
		row := buffer[r*width:][:tile.Columns]
		for c, value := range tile.RowValues(r)[:len(row)] {
			row[c] = float32(value)
		}
		from := min(tile.Columns, max(0, tile.Row+r-tile.Column))
		if err := m.rows.PutAt(tile.Row+r, tile.Column+from, row[from:]); err != nil {
			return err
		}
	}
	mirrored := make([]float32, tile.Rows)
	for c := range min(tile.Columns, m.height-tile.Column) {
		above := mirrored[:max(0, min(tile.Rows, tile.Column+c-tile.Row))]
		for r := range above {
			above[r] = buffer[r*width+c]
		}
		if err := m.rows.PutAt(tile.Column+c, tile.Row, above); err != nil {
			return err
		}
	}
	return nil
}

// Rows returns the matrix as an operand of products.
func (m *Matrix) Rows() linalg.Rows[float32] {
	rows := linalg.Rows[float32]{
		Len:   m.height,
		Width: m.n,
		Get:   func(row int, buffer []float32) ([]float32, error) { return m.rows.Get(row, m.n, buffer) },
	}
	if !m.rows.Resident() {
		rows.Buffer = m.n
	}
	return rows
}

// ReadRow returns len(buffer) values of row, starting at column. The result may alias the matrix
// or buffer.
func (m *Matrix) ReadRow(row, column int, buffer []float32) ([]float32, error) {
	return m.rows.GetAt(row, column, len(buffer), buffer)
}

// ForEachRow calls visit in parallel with the row rowOf(i), for each i in [0, n).
func (m *Matrix) ForEachRow(ctx context.Context, n int, rowOf func(i int) int, visit func(worker, i int, row []float32) error) error {
	buffers := make([][]float32, m.workers)
	return parallel.For(ctx, m.workers, n, func(worker, i int) error {
		if buffers[worker] == nil {
			buffers[worker] = make([]float32, m.n)
		}
		row, err := m.ReadRow(rowOf(i), 0, buffers[worker])
		if err != nil {
			return err
		}
		return visit(worker, i, row)
	})
}

// Tiles implements Tiles from the stored values, with one tile for each row.
func (m *Matrix) Tiles(ctx context.Context, rowBlock linalg.RowBlock, visit linalg.Visit) error {
	valueBuffers := make([][]float64, m.workers)
	return m.ForEachRow(
		ctx,
		rowBlock.To-rowBlock.From,
		func(i int) int { return rowBlock.From + i },
		func(worker, i int, row []float32) error {
			rowIndex := rowBlock.From + i
			values := valueBuffers[worker][:0]
			for _, value := range row[rowIndex:] {
				values = append(values, float64(value))
			}
			valueBuffers[worker] = values
			return visit(worker, &linalg.Tile{Row: rowIndex, Rows: 1, Column: rowIndex, Columns: len(values), Values: values})
		},
	)
}

// Close frees the matrix.
func (m *Matrix) Close() {
	m.rows.Close()
	m.arena.Free()
}

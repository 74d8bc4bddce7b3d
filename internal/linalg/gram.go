package linalg

import (
	"context"

	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

// RowStore is a matrix whose rows are in memory or on disk.
type RowStore interface {
	// Row returns the row at index, using buffer if the store is on disk.
	Row(index int, buffer []float64) ([]float64, error)
	// ResidentBytes returns the size of the rows in memory, which is 0 if the store is on disk.
	ResidentBytes() int64
	// Stride returns the buffer length that Row requires.
	Stride() int
}

// SelectRows returns a view of the first width columns of the rows of store at indexes.
func SelectRows(store RowStore, width int, indexes []int32) Rows[float64] {
	rows := Rows[float64]{Len: len(indexes), Width: width, Get: func(i int, buffer []float64) ([]float64, error) {
		return store.Row(int(indexes[i]), buffer)
	}}
	if store.ResidentBytes() == 0 {
		rows.Buffer = store.Stride()
	}
	return rows
}

// gramRows is the number of rows that are summed together. It is fixed because it determines
// the order of the sums.
const gramRows = 1024

// GramBytes returns the memory that Gram takes for rows of width values, in addition to its
// result and Config.Memory.
func GramBytes[T Float](width int) int64 { return int64(sizeOf[T]()) * gramPitch * int64(width) }

// An odd number of cache lines spreads the columns over all cache sets.
const gramPitch = gramRows + 16

// Gram writes the Width × Width matrix rowsᵀ·rows to out. It reads each row once.
func Gram[T Float](ctx context.Context, config Config, rows Rows[T], out []float64) error {
	const batchRows = 16 // rows, which then fill whole cache lines of the columns
	var arena scratch.Arena
	defer arena.Free()
	n := rows.Width
	workers := max(1, config.Workers)
	progress := config.Progress
	columns := scratch.Make[T](&arena, n*gramPitch)
	buffers := scratch.Make[T](&arena, workers*batchRows*rows.Buffer)
	clear(out[:n*n])
	for first := 0; first < rows.Len; first += gramRows {
		count := min(gramRows, rows.Len-first)
		err := parallel.Ranges(ctx, workers, count, batchRows, func(worker, from, to int) (err error) {
			var buffered [batchRows][]T
			for i := range to - from {
				if buffered[i], err = rows.Get(first+from+i, buffers[(worker*batchRows+i)*rows.Buffer:]); err != nil {
					return err
				}
			}
			for c := range n {
				for i, row := range buffered[:to-from] {
					columns[c*gramPitch+from+i] = row[c]
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		if progress != nil {
			config.Progress = func(fraction float64) { progress(fraction * float64(count) / float64(rows.Len)) }
		}
		block := RowsOf(columns, gramPitch)
		block.Width = count
		if err := Triangle(ctx, config, block, func(_ int, tile *Tile) error {
			for r := range tile.Rows {
				sums := out[(tile.Row+r)*n+tile.Column:]
				for c, product := range tile.RowValues(r) {
					sums[c] += product
				}
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return parallel.Ranges(ctx, workers, n, batchRows, func(_, from, to int) error {
		for c := range to {
			for r := max(from, c+1); r < to; r++ {
				out[r*n+c] = out[c*n+r]
			}
		}
		return nil
	})
}

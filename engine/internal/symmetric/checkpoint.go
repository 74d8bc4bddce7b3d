package symmetric

import (
	"context"
	"math"
	"slices"

	"github.com/corank/corank/engine/internal/stage"
	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/linalg"
)

// TaskRows is the approximate number of rows that make a worthwhile task for one worker.
const TaskRows = 8

// RowBlockOf returns the rows of part, in the upper triangle of an n × n matrix.
func RowBlockOf(part checkpoint.Part, n int) linalg.RowBlock {
	from, to := part.RowRange(n)
	return linalg.RowBlock{From: from, To: to}
}

// Stage returns a checkpoint stage over the tiles of n genes, whose parts are row blocks.
// records converts each tile to one batch, which consume receives.
func Stage[T any](n int, tiles Tiles, records func(worker int, tile *linalg.Tile) []T, consume stage.EmitFunc[T]) stage.Stage[T] {
	return stage.Stage[T]{
		TaskCount: n / TaskRows,
		Consume:   consume,
		Compute: func(ctx context.Context, part checkpoint.Part, emit stage.EmitFunc[T]) error {
			rowBlock := RowBlockOf(part, n)
			if rowBlock.From == rowBlock.To {
				return nil
			}
			return tiles(ctx, rowBlock, func(worker int, tile *linalg.Tile) error { return emit(worker, records(worker, tile)) })
		},
	}
}

// Checkpointed returns tiles for Fill that are recorded as a checkpoint stage. Their values are
// rounded to float32.
func Checkpointed(checkpointer *stage.Checkpointer, n int, tiles Tiles) Tiles {
	// A batch is the row, column and width of a tile, followed by the bits of its values.
	const headerWords = 3
	batches := make([][]uint32, checkpointer.Workers)
	decoded := make([]linalg.Tile, checkpointer.Workers)
	pack := func(worker int, tile *linalg.Tile) []uint32 {
		batch := append(batches[worker][:0], uint32(tile.Row), uint32(tile.Column), uint32(tile.Columns))
		batch = slices.Grow(batch, len(tile.Values))[:headerWords+len(tile.Values)]
		for i, value := range tile.Values {
			batch[headerWords+i] = math.Float32bits(float32(value))
		}
		batches[worker] = batch
		return batch
	}
	return func(ctx context.Context, _ linalg.RowBlock, visit linalg.Visit) error {
		return stage.Run(ctx, checkpointer, Stage(n, tiles, pack, func(worker int, batch []uint32) error {
			tile := &decoded[worker]
			valueCount := len(batch) - headerWords
			tile.Row = int(batch[0])
			tile.Column = int(batch[1])
			tile.Columns = int(batch[2])
			tile.Rows = valueCount / max(1, tile.Columns)
			tile.Values = slices.Grow(tile.Values[:0], valueCount)[:valueCount]
			for i, bits := range batch[headerWords:] {
				tile.Values[i] = float64(math.Float32frombits(bits))
			}
			return visit(worker, tile)
		}))
	}
}

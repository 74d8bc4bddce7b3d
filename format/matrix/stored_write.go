package matrix

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/arrowfile"
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
	"golang.org/x/sync/errgroup"
)

// storedBatch is the rows of one record batch before it is written.
type storedBatch struct {
	firstRow        int
	isLast          bool
	geneIDs         []string
	values, lengths []float64
}

// writeStored writes from in the stored format, as an IPC stream if isStream is set.
// It reads the next batches, through window, while it writes one.
func writeStored(ctx context.Context, out io.Writer, from *Reader, window []float64, isStream bool) error {
	schema := buildStoredSchema(from, matrixspec.DenseFormatVersion, listDenseFields(len(from.Samples)))
	file, err := arrowfile.NewBatchWriter(out, schema, isStream)
	if err != nil {
		return err
	}
	const bufferCount = 3
	full := make(chan *storedBatch, bufferCount)
	free := make(chan *storedBatch, bufferCount)
	for range bufferCount - 1 {
		free <- new(storedBatch)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		defer parallel.Recover(&err)
		for batch := range full {
			if err := file.Write(batch.buildRecord(schema)); err != nil {
				return err
			}
			free <- batch
		}
		return nil
	})
	group.Go(func() (err error) {
		defer close(full)
		defer parallel.Recover(&err)
		return fillBatches(ctx, from, window, full, free)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return closeStored(file, from.Labels)
}

// fillBatches sends the rows of from to full, in batches that it receives from free.
// It retains a complete batch until another row arrives, because the last row is marked.
func fillBatches(ctx context.Context, from *Reader, window []float64, full chan<- *storedBatch, free <-chan *storedBatch) error {
	batchRows := max(1, storedBatchBytes/8/len(from.Samples))
	batch := new(storedBatch)
	rowIndex := 0
	err := from.Scan(ctx, window, func(geneID string, row []float64) error {
		if len(batch.geneIDs) == batchRows {
			full <- batch
			select {
			case batch = <-free:
			case <-ctx.Done():
				return ctx.Err()
			}
			*batch = storedBatch{firstRow: rowIndex, geneIDs: batch.geneIDs[:0], values: slices.Grow(batch.values[:0], batchRows*len(row))}
		}
		if err := from.checkLength(geneID, rowIndex); err != nil {
			return err
		}
		batch.geneIDs = append(batch.geneIDs, geneID)
		batch.values = append(batch.values, row...)
		batch.lengths = append(batch.lengths, sliceLength(from.Lengths, rowIndex)...)
		rowIndex++
		return nil
	})
	if err == nil {
		batch.isLast = true
		full <- batch
	}
	return err
}

func (b *storedBatch) buildRecord(schema *arrow.Schema) arrow.Record {
	rowCount := len(b.geneIDs)
	sampleCount := len(b.values) / rowCount
	checksums := make([]uint32, rowCount)
	for i, geneID := range b.geneIDs {
		row := b.values[i*sampleCount:][:sampleCount]
		checksums[i] = computeDenseChecksum(b.firstRow+i, geneID, row, sliceLength(b.lengths, i), b.isLast && i == rowCount-1)
	}
	values := wrapBytes(arrow.PrimitiveTypes.Float64, len(b.values), scratch.Cast[byte](b.values))
	columns := []arrow.Array{
		table.Batch{{Values: table.Texts(b.geneIDs)}}.Record().Column(0),
		array.MakeFromData(
			array.NewData(schema.Field(valuesColumn).Type, rowCount, []*memory.Buffer{nil}, []arrow.ArrayData{values}, 0, 0),
		),
		array.MakeFromData(wrapBytes(arrow.PrimitiveTypes.Uint32, rowCount, scratch.Cast[byte](checksums))),
	}
	return array.NewRecord(schema, appendLengthColumn(columns, b.lengths), int64(rowCount))
}

// checkLength returns an error if r has lengths, but none for the row at rowIndex.
func (r *Reader) checkLength(geneID string, rowIndex int) error {
	if r.Lengths != nil && rowIndex >= len(r.Lengths) {
		return fmt.Errorf("gene %q has no element in Lengths, which has %d", geneID, len(r.Lengths))
	}
	return nil
}

// wrapBytes returns the array of length elements that aliases data.
func wrapBytes(dataType arrow.DataType, length int, data []byte) arrow.ArrayData {
	return array.NewData(dataType, length, []*memory.Buffer{nil, memory.NewBufferBytes(data)}, nil, 0, 0)
}

// appendLengthColumn appends lengths to columns, unless it is nil.
func appendLengthColumn(columns []arrow.Array, lengths []float64) []arrow.Array {
	if lengths == nil {
		return columns
	}
	data := wrapBytes(arrow.PrimitiveTypes.Float64, len(lengths), scratch.Cast[byte](lengths))
	return append(columns, array.MakeFromData(data))
}

package matrix

import (
	"context"

	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

// FromRecords is OpenFiles for the Arrow table of records: typically a column of gene IDs and
// a numeric column for each sample, with null for a missing value. It retains records until the
// result is closed or read to its end. An error of records becomes an error of the matrix.
func FromRecords(ctx context.Context, records array.RecordReader, options Options) (_ *Reader, err error) {
	defer parallel.Recover(&err)
	o, err := newOpener(ctx, options)
	if err != nil {
		return nil, err
	}
	o.records = records
	return o.openMatrix(ctx, "")
}

// Table yields the remaining rows as a wide table: a column called gene, then one for each
// sample. table.NewRecordReader converts it to Arrow records. The caller still closes r.
func (r *Reader) Table(ctx context.Context) table.Batches {
	return func(yield func(table.Batch, error) bool) {
		var arena scratch.Arena
		defer arena.Free()
		length := matrixspec.ComputeWindowLength(matrixspec.StreamBytes, r.Stride(), r.MaxGeneCount)
		r.readWideBatches(ctx, &arena, scratch.Make[float64](&arena, length))(yield)
	}
}

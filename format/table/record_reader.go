package table

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"sync/atomic"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"
)

// NewRecordReader returns batches as Arrow records, with null for a missing number. It reads the
// first batch at once, for the schema. Unlike a batch, a record stays valid after the next one is read.
// The caller must check Err after the last record, and call Release.
func NewRecordReader(batches Batches) (array.RecordReader, error) {
	r := &recordReader{}
	r.pull, r.stop = iter.Pull2(batches)
	r.referenceCount.Store(1)
	if !r.Next() {
		return nil, cmp.Or(r.err, errors.New("the table has no batch, and so no schema"))
	}
	r.schema = r.current.Schema()
	r.first = r.current
	r.current = nil
	return r, nil
}

type recordReader struct {
	referenceCount atomic.Int64
	schema         *arrow.Schema
	pull           func() (Batch, error, bool)
	stop           func()
	// first is the first record until Next has returned it.
	first, current arrow.Record
	err            error
}

func (r *recordReader) Schema() *arrow.Schema { return r.schema }
func (r *recordReader) Record() arrow.Record  { return r.current }
func (r *recordReader) Err() error            { return r.err }
func (r *recordReader) Retain()               { r.referenceCount.Add(1) }

func (r *recordReader) Release() {
	if r.referenceCount.Add(-1) == 0 {
		r.stop()
	}
}

func (r *recordReader) Next() bool {
	r.current = r.first
	r.first = nil
	if r.current != nil {
		return true
	}
	batch, err, hasBatch := r.pull()
	if !hasBatch || err != nil {
		r.err = cmp.Or(r.err, err)
		r.stop()
		return false
	}
	r.current = cloneNumbers(batch.Record())
	return true
}

// cloneNumbers returns record with a copy of each numeric column, which would otherwise alias its batch.
func cloneNumbers(record arrow.Record) arrow.Record {
	columns := make([]arrow.Array, record.NumCols())
	for i, column := range record.Columns() {
		columns[i] = column
		if arrow.IsPrimitive(column.DataType().ID()) {
			original := column.Data().Buffers()
			buffers := []*memory.Buffer{original[0], memory.NewBufferBytes(bytes.Clone(original[1].Bytes()))}
			columns[i] = array.MakeFromData(array.NewData(column.DataType(), column.Len(), buffers, nil, column.NullN(), 0))
		}
	}
	return array.NewRecord(record.Schema(), columns, record.NumRows())
}

package table

import (
	"io"

	"github.com/corank/corank/internal/format/arrowfile"
)

// maxRecordRows is the length of a written record. One of edges then fits in the processor's cache and
// in a pipe, so its reader proceeds while the next is built.
const maxRecordRows = 16 << 10

// arrowEncoder writes an IPC file or stream.
type arrowEncoder struct {
	out      io.Writer
	isStream bool
	writer   arrowfile.BatchWriter
	buffers  arrayBuffers
}

func (e *arrowEncoder) writeBatch(batch Batch) (err error) {
	buildRecord := batch.newRecordBuilder()
	// An empty batch gives one record, which has the schema.
	for start := 0; start < max(1, batch.RowCount()); start += maxRecordRows {
		e.buffers.reset()
		record := buildRecord(start, min(start+maxRecordRows, batch.RowCount()), &e.buffers)
		if e.writer == nil {
			e.writer, err = arrowfile.NewBatchWriter(e.out, record.Schema(), e.isStream)
			if err != nil {
				return err
			}
		}
		if err := e.writer.Write(record); err != nil {
			return err
		}
	}
	return nil
}

func (e *arrowEncoder) finish() error { return e.writer.Close() }

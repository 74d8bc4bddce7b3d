package arrowfile

import (
	"context"
	"io"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/corank/corank/internal/mapped"
)

// Batch is a record batch whose arrays may alias a memory map or a reused buffer. They are valid
// until Close, and a goroutine that reads them must be under mapped.Guard.
type Batch struct {
	arrow.Record
	// release frees the memory of the arrays, unless it is nil.
	release func()
}

// Close frees the batch. A second call has no effect.
func (b *Batch) Close() {
	if b.release != nil {
		b.release()
	}
	*b = Batch{}
}

// ExternalError is a failure that does not imply a corrupt input, such as a full scratch directory.
type ExternalError struct{ Err error }

func (e *ExternalError) Error() string { return e.Err.Error() }
func (e *ExternalError) Unwrap() error { return e.Err }

// batchSource is one container of record batches.
type batchSource interface {
	// readBatch returns the next batch, or a splitter of it if it is too large for memory.
	readBatch(ctx context.Context) (Batch, *splitter, error)
	// isExhausted reports whether readBatch has returned the last batch.
	isExhausted() bool
	// checkComplete validates the input after the last batch is closed.
	checkComplete() error
	close()
}

// Scanner reads the batches of an IPC file or stream, or of a record reader, in order.
type Scanner struct {
	Schema *arrow.Schema

	source   batchSource
	splitter *splitter
}

// Scan returns from 1 to maxCount batches, which the caller must close, or none at the end.
// It returns a batch that exceeds the size limit as several.
func (s *Scanner) Scan(ctx context.Context, maxCount int) (batches []Batch, err error) {
	if s.IsExhausted() {
		return nil, s.source.checkComplete()
	}
	// The parts of a split batch are large, so they are returned one at a time.
	for len(batches) == 0 || len(batches) < maxCount && s.splitter == nil && !s.IsExhausted() {
		batch, err := s.readBatch(ctx)
		if err != nil {
			CloseBatches(batches)
			return nil, err
		}
		batches = append(batches, batch)
	}
	return batches, nil
}

func (s *Scanner) readBatch(ctx context.Context) (batch Batch, err error) {
	defer mapped.Guard(&err)()
	if err := ctx.Err(); err != nil {
		return Batch{}, err
	}
	if s.splitter == nil {
		batch, s.splitter, err = s.source.readBatch(ctx)
		if s.splitter == nil {
			return batch, err
		}
	}
	record := s.splitter.readPart(s.Schema)
	if s.splitter.nextRow == s.splitter.rowCount {
		s.splitter = nil
	}
	return Batch{Record: record}, nil
}

// IsExhausted reports whether Scan has returned the last batch.
func (s *Scanner) IsExhausted() bool { return s.splitter == nil && s.source.isExhausted() }

// Close frees the scanner's buffers and scratch file. Its batches must be closed first.
func (s *Scanner) Close() { s.source.close() }

// CloseBatches closes each of batches.
func CloseBatches(batches []Batch) {
	for i := range batches {
		batches[i].Close()
	}
}

// splitter reads a batch in ranges of rows. It uses plain reads, because a range touches a few
// pages of every column, and a map would make their neighbors resident too.
type splitter struct {
	decoder
	nextRow int64
}

// newSplitter returns a splitter of the batch with layout and body, whose parts take at most maxBytes.
func newSplitter(layout batchLayout, body io.ReaderAt, maxBytes int64) *splitter {
	return &splitter{batchLayout: layout, source: body, remainingBytes: maxBytes}
}

// readPart returns the next rows. Rows of average size fill a quarter of the limit, since strings vary in length.
func (s *splitter) readPart(schema *arrow.Schema) arrow.Record {
	partCount := s.bodyBytes/(s.remainingBytes/4) + 1
	start := s.nextRow
	s.nextRow += min(s.rowCount-start, max(1, s.rowCount/partCount))
	return s.decodeRows(schema, start, s.nextRow)
}

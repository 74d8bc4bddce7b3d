package arrowfile

import (
	"context"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
)

// recordSource reads one record ahead of its consumer, so that it can report the last.
type recordSource struct {
	records array.RecordReader
	// next is retained, or nil at the end.
	next arrow.Record
}

// NewRecordScanner returns a scanner of records, which it retains until Close.
func NewRecordScanner(records array.RecordReader) (*Scanner, error) {
	s := &recordSource{records: records}
	if err := s.advance(); err != nil {
		return nil, err
	}
	records.Retain()
	return &Scanner{Schema: records.Schema(), source: s}, nil
}

// advance sets s.next without releasing its previous value.
func (s *recordSource) advance() error {
	s.next = nil
	if s.records.Next() {
		s.next = s.records.Record()
		s.next.Retain()
	} else if err := s.records.Err(); err != nil {
		return &ExternalError{err}
	}
	return nil
}

func (s *recordSource) readBatch(context.Context) (Batch, *splitter, error) {
	record := s.next
	if err := s.advance(); err != nil {
		record.Release()
		return Batch{}, nil, err
	}
	return Batch{Record: record, release: record.Release}, nil, nil
}

func (s *recordSource) isExhausted() bool  { return s.next == nil }
func (*recordSource) checkComplete() error { return nil }

func (s *recordSource) close() {
	if s.next != nil {
		s.next.Release()
	}
	s.records.Release()
}

package arrowfile

import (
	"bytes"
	"context"
	"io"

	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/corank/corank/internal/mapped"
	"github.com/corank/corank/internal/parallel"
)

// fileBlock has the memory layout of the struct Block of Arrow's File.fbs.
type fileBlock struct {
	offset        int64
	metadataBytes int32
	_             int32
	bodyBytes     int64
}

// fileSource maps one batch of an IPC file at a time.
type fileSource struct {
	in mapped.File
	// reader copies the batches that decoder does not support.
	reader        *ipc.FileReader
	isDecodable   bool
	maxBatchBytes int64
	blocks        []fileBlock
	nextBlock     int
}

// NewFileScanner reads the schema of a file. A batch of the scanner takes at most maxBatchBytes.
func NewFileScanner(in mapped.File, maxBatchBytes int64) (_ *Scanner, err error) {
	defer parallel.Recover(&err)
	s := &fileSource{in: in, maxBatchBytes: maxBatchBytes}
	err = viewFooter(in, func(data []byte) error {
		s.blocks = readVector[fileBlock](getRootTable(data), footerBatchesSlot)
		return checkSchema(data, footerSchema)
	})
	if err != nil {
		return nil, err
	}
	allocator := ipc.WithAllocator(boundedAllocator(maxBatchBytes))
	s.reader, err = ipc.NewFileReader(io.NewSectionReader(in, 0, in.Size), allocator)
	if err != nil {
		return nil, err
	}
	s.isDecodable = isDecodable(s.reader.Schema())
	return &Scanner{Schema: s.reader.Schema(), source: s}, nil
}

func (s *fileSource) isExhausted() bool    { return s.nextBlock == len(s.blocks) }
func (s *fileSource) checkComplete() error { return s.in.CheckSize() }
func (*fileSource) close()                 {}

func (s *fileSource) readBatch(context.Context) (_ Batch, _ *splitter, err error) {
	index := s.nextBlock
	s.nextBlock++
	block := s.blocks[index]
	window, err := s.in.Map(block.offset, int64(block.metadataBytes)+block.bodyBytes)
	if err != nil {
		return Batch{}, nil, err
	}
	isAliased := false
	defer func() {
		if !isAliased {
			window.Close()
		}
	}()
	// Files from before Arrow 0.15 have no continuation marker before the length of the metadata.
	metadata := bytes.TrimPrefix(window.Bytes[:block.metadataBytes], []byte(continuationMarker))[4:]
	layout, isPlain := parseBatchLayout(metadata)
	switch {
	case !isPlain || !s.isDecodable:
		record, err := s.reader.RecordAt(index)
		return Batch{Record: record}, nil, err
	case layout.bodyBytes != block.bodyBytes:
		return Batch{}, nil, errBatchLayout
	case layout.bodyBytes > s.maxBatchBytes:
		body := io.NewSectionReader(s.in, block.offset+int64(block.metadataBytes), block.bodyBytes)
		return Batch{}, newSplitter(layout, body, s.maxBatchBytes), nil
	}
	body := window.Bytes[block.metadataBytes:]
	record := decoder{batchLayout: layout, body: body}.decodeRows(s.reader.Schema(), 0, layout.rowCount)
	isAliased = true
	return Batch{Record: record, release: window.Close}, nil, nil
}

package arrowfile

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

const (
	// continuationMarker and the length of the metadata start each message of a stream.
	continuationMarker = "\xff\xff\xff\xff"
	prefixBytes        = 8
	endOfStream        = continuationMarker + "\x00\x00\x00\x00"
)

// ErrTruncatedStream reports a stream without its end marker. The format allows that, but
// it cannot be distinguished from a writer that failed between two batches.
var ErrTruncatedStream = errors.New("the Arrow stream is truncated: it has no end marker; " +
	"check that its writer succeeded and closed it")

// streamSource reads the messages of an IPC stream. It requires exactly one end marker.
type streamSource struct {
	in *bufio.Reader
	// reader copies the batches that decoder does not support. It receives messages from Message.
	reader        *ipc.Reader
	isDecodable   bool
	maxBatchBytes int64
	// metadata belongs to the message whose body is next in the stream. It is nil at the end marker.
	metadata []byte
	// freeBuffers holds the bodies of closed batches.
	freeBuffers []*bodyBuffer
	tempDir     string
	// spool holds the body of the latest batch that exceeded maxBatchBytes.
	spool *disk.File
}

// bodyBuffer is reusable memory outside the Go heap.
type bodyBuffer struct {
	arena scratch.Arena
	bytes []byte
}

// NewStreamScanner reads the schema of a stream. A batch of the scanner takes at
// most maxBatchBytes; a larger one passes through a scratch file in tempDir.
func NewStreamScanner(in *bufio.Reader, maxBatchBytes int64, tempDir string) (_ *Scanner, err error) {
	defer parallel.Recover(&err)
	s := &streamSource{in: in, maxBatchBytes: maxBatchBytes, tempDir: tempDir}
	if err := s.readMetadata(); err != nil {
		return nil, err
	}
	if s.isExhausted() {
		return nil, errors.New("the Arrow stream has no schema")
	}
	if err := checkSchema(s.metadata, messageHeader); err != nil {
		return nil, err
	}
	s.reader, err = ipc.NewReaderFromMessageReader(s, ipc.WithAllocator(boundedAllocator(maxBatchBytes)))
	if err != nil {
		return nil, err
	}
	s.isDecodable = isDecodable(s.reader.Schema())
	return &Scanner{Schema: s.reader.Schema(), source: s}, nil
}

// wrapStreamError returns ErrTruncatedStream if err reports the end of the input, and otherwise err.
func wrapStreamError(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrTruncatedStream
	}
	return err
}

// readMetadata sets s.metadata from the start of the next message.
func (s *streamSource) readMetadata() error {
	var prefix [prefixBytes]byte
	if _, err := io.ReadFull(s.in, prefix[:]); err != nil {
		return wrapStreamError(err)
	}
	byteCount := int64(binary.LittleEndian.Uint32(prefix[4:]))
	switch {
	case string(prefix[:]) == endOfStream:
		s.metadata = nil
		return nil
	case string(prefix[:4]) != continuationMarker:
		return errors.New("a message does not start with the continuation marker")
	case byteCount > s.maxBatchBytes:
		return fmt.Errorf("metadata of %d MiB %w", byteCount>>20, ErrBatchTooLarge)
	}
	s.metadata = make([]byte, byteCount)
	_, err := io.ReadFull(s.in, s.metadata)
	return wrapStreamError(err)
}

// readBody fills body from the current message, and advances to the next.
func (s *streamSource) readBody(body []byte) error {
	if _, err := io.ReadFull(s.in, body); err != nil {
		return wrapStreamError(err)
	}
	return s.readMetadata()
}

func (s *streamSource) isExhausted() bool { return s.metadata == nil }

func (s *streamSource) checkComplete() error {
	switch _, err := s.in.Peek(1); {
	case err == nil:
		return errors.New("data follows the end of the Arrow stream")
	case errors.Is(err, io.EOF):
		return nil
	default:
		return wrapStreamError(err) // A decompressor verifies its checksum at the end.
	}
}

func (s *streamSource) readBatch(ctx context.Context) (Batch, *splitter, error) {
	layout, isPlain := parseBatchLayout(s.metadata)
	if !isPlain || !s.isDecodable {
		if !s.reader.Next() {
			// Without an error, the stream ends with a dictionary.
			empty := array.NewRecordBuilder(memory.DefaultAllocator, s.reader.Schema()).NewRecord()
			return Batch{Record: empty}, nil, s.reader.Err()
		}
		s.reader.Record().Retain()
		return Batch{Record: s.reader.Record()}, nil, nil
	}
	if layout.bodyBytes > s.maxBatchBytes {
		if err := s.spoolBody(ctx, layout.bodyBytes); err != nil {
			return Batch{}, nil, err
		}
		return Batch{}, newSplitter(layout, s.spool, s.maxBatchBytes), nil
	}
	// The buffer stays in freeBuffers until nothing can fail, so that close frees it.
	buffer := s.reserveBuffer(int(layout.bodyBytes))
	body := buffer.bytes[:layout.bodyBytes]
	if err := s.readBody(body); err != nil {
		return Batch{}, nil, err
	}
	record := decoder{batchLayout: layout, body: body}.decodeRows(s.reader.Schema(), 0, layout.rowCount)
	s.freeBuffers = s.freeBuffers[1:]
	return Batch{Record: record, release: func() { s.freeBuffers = append(s.freeBuffers, buffer) }}, nil, nil
}

// reserveBuffer returns s.freeBuffers[0], which it first creates or grows to hold byteCount bytes.
func (s *streamSource) reserveBuffer(byteCount int) *bodyBuffer {
	if len(s.freeBuffers) == 0 {
		s.freeBuffers = append(s.freeBuffers, new(bodyBuffer))
	}
	buffer := s.freeBuffers[0]
	if len(buffer.bytes) < byteCount {
		buffer.arena.Free()
		// The excess accommodates later batches with longer strings.
		buffer.bytes = scratch.Make[byte](&buffer.arena, byteCount+byteCount/64)
	}
	return buffer
}

func newSpoolError(cause error) error {
	return &ExternalError{option.Errorf("cannot buffer a large batch (%w); raise {Memory}, or use another {TempDir}", cause)}
}

// spoolBody copies the byteCount bytes of the current message's body to s.spool, and advances to the next message.
func (s *streamSource) spoolBody(ctx context.Context, byteCount int64) (err error) {
	if s.spool == nil {
		s.spool, err = disk.CreateTemp(ctx, s.tempDir)
		if err != nil {
			return newSpoolError(err)
		}
	}
	buffer := make([]byte, 1<<20)
	for offset := int64(0); offset < byteCount; offset += int64(len(buffer)) {
		buffer = buffer[:min(int64(len(buffer)), byteCount-offset)]
		_, err := io.ReadFull(s.in, buffer)
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return wrapStreamError(err)
		}
		if _, err := s.spool.WriteAt(buffer, offset); err != nil {
			return newSpoolError(err)
		}
	}
	return s.readMetadata()
}

func (s *streamSource) close() {
	for _, buffer := range s.freeBuffers {
		buffer.arena.Free()
	}
	s.freeBuffers = nil
	if s.spool != nil {
		s.spool.Close()
	}
}

// Message implements ipc.MessageReader.
func (s *streamSource) Message() (_ *ipc.Message, err error) {
	defer parallel.Recover(&err)
	if s.isExhausted() {
		return nil, io.EOF
	}
	metadata := s.metadata
	body := boundedAllocator(s.maxBatchBytes).Allocate(int(readInt64(getRootTable(metadata), messageBodyLengthSlot)))
	if err := s.readBody(body); err != nil {
		return nil, err
	}
	return ipc.NewMessage(memory.NewBufferBytes(metadata), memory.NewBufferBytes(body)), nil
}

// Retain and Release implement ipc.MessageReader. The messages are on the Go heap.
func (*streamSource) Retain()  {}
func (*streamSource) Release() {}

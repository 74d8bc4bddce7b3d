// Package arrowfile adapts Arrow's IPC reader and writer to corank's rules:
// bounded memory, no panics, no copy of a batch, and output that need not seek.
package arrowfile

import (
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/ipc"
)

// Magic starts an Arrow IPC file.
const Magic = "ARROW1"

// Writer writes an IPC file and counts its bytes.
type Writer struct {
	*ipc.FileWriter
	out *countingWriter
}

type countingWriter struct {
	io.Writer
	byteCount int64
}

func (w *countingWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	w.byteCount += int64(n)
	return n, err
}

// Seek reports the position, which is all that the IPC writer seeks for.
func (w *countingWriter) Seek(int64, int) (int64, error) { return w.byteCount, nil }

// NewWriter starts a file.
func NewWriter(out io.Writer, schema *arrow.Schema) (*Writer, error) {
	counter := &countingWriter{Writer: out}
	file, err := ipc.NewFileWriter(counter, ipc.WithSchema(schema))
	return &Writer{file, counter}, err
}

// BatchWriter writes an IPC file or stream. The output is complete only after Close.
type BatchWriter interface {
	Write(arrow.Record) error
	Close() error
}

// NewBatchWriter starts a stream if isStream is set, and otherwise a file.
func NewBatchWriter(out io.Writer, schema *arrow.Schema, isStream bool) (BatchWriter, error) {
	if isStream {
		return ipc.NewWriter(out, ipc.WithSchema(schema)), nil
	}
	return NewWriter(out, schema)
}

// Offset returns the number of bytes written.
func (w *Writer) Offset() int64 { return w.out.byteCount }

// ErrBatchTooLarge reports a batch that would exceed the memory limit.
var ErrBatchTooLarge = errors.New("is too large for the memory budget")

// boundedAllocator stops a huge or corrupt length from exhausting memory.
type boundedAllocator int64

func (limit boundedAllocator) Allocate(size int) []byte {
	if int64(size) > int64(limit) {
		panic(fmt.Errorf("a batch of %d MiB %w", size>>20, ErrBatchTooLarge))
	}
	return make([]byte, size)
}

func (limit boundedAllocator) Reallocate(size int, old []byte) []byte {
	data := limit.Allocate(size)
	copy(data, old)
	return data
}

func (boundedAllocator) Free([]byte) {}

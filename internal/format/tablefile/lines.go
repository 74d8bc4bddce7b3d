package tablefile

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/corank/corank/internal/parallel"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// maxLineBytes allows a million samples at 32 bytes each.
	maxLineBytes  = 32 << 20
	maxChunkBytes = 2 << 20
)

var errLongLine = fmt.Errorf("is longer than the limit of %d MiB; is this a text table?", maxLineBytes>>20)

// Line is a line of text without its terminator. Number is 1-based.
type Line struct {
	Number int
	Text   []byte
}

// ReadLines yields the non-empty lines of the text file at path, or of standard
// input if path is "-". It decompresses gzip, zstd, bzip2 and xz, and honours a
// byte order mark. A line is valid until the next is yielded. Errors name the file.
func ReadLines(ctx context.Context, path string) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		file, err := OpenFile(ctx, path, "")
		if err != nil {
			yield(Line{}, err)
			return
		}
		defer file.Close()
		if file.Encoding != Text {
			yield(Line{}, WrapError(file.Name, errors.New("is not a text file")))
			return
		}
		lines := newLineReader(file.stream)
		for lines.fill(ctx, 1) {
			line := lines.pending[0]
			lines.pending = lines.pending[1:]
			if !yield(line, nil) {
				return
			}
		}
		if !errors.Is(lines.err, io.EOF) {
			yield(Line{}, WrapError(file.Name, lines.err))
		}
	}
}

// lineReader splits a stream into lines. It prefetches one chunk, so that
// decompression overlaps the caller's parsing.
type lineReader struct {
	// pending holds the non-empty lines that the caller has not yet removed.
	pending []Line
	// err is the error that follows the pending lines, such as io.EOF.
	err error

	chunks     chunkReader
	prefetched chan chunk
	// buffer is the memory of the latest chunk.
	buffer    []byte
	lineCount int
}

// chunk is a run of complete lines, and the error that follows them.
type chunk struct {
	text []byte
	err  error
}

func newLineReader(in io.Reader) *lineReader {
	lines := &lineReader{chunks: chunkReader{compressed: in}, prefetched: make(chan chunk, 1)}
	go lines.prefetch(nil)
	return lines
}

func (l *lineReader) prefetch(buffer []byte) {
	var next chunk
	defer func() { l.prefetched <- next }()
	defer parallel.Recover(&next.err)
	next = l.chunks.readChunk(buffer)
}

// fill reads until lineCount lines are pending, and reports whether it succeeded.
// If it reads, it invalidates the text of the lines that are no longer pending.
func (l *lineReader) fill(ctx context.Context, lineCount int) bool {
	for clonedCount := 0; len(l.pending) < lineCount && l.err == nil; {
		for ; clonedCount < len(l.pending); clonedCount++ {
			l.pending[clonedCount].Text = slices.Clone(l.pending[clonedCount].Text)
		}
		select {
		case next := <-l.prefetched:
			l.appendChunk(next)
		case <-ctx.Done():
			l.err = ctx.Err()
		}
	}
	return len(l.pending) >= lineCount
}

// appendChunk splits next into lines that end in LF, CRLF or CR.
func (l *lineReader) appendChunk(next chunk) {
	if next.err == nil {
		go l.prefetch(l.buffer)
	}
	l.buffer = next.text
	for line := range bytes.Lines(next.text) {
		for text := range bytes.SplitSeq(bytes.TrimRight(line, "\r\n"), []byte("\r")) {
			l.lineCount++
			if len(text) > 0 {
				l.pending = append(l.pending, Line{l.lineCount, text})
			}
		}
	}
	l.err = describeReadError(next.err, l.lineCount)
}

// chunkReader decodes a stream, and cuts it at line terminators.
type chunkReader struct {
	compressed, decoded io.Reader
	// partialLine is the text after the last terminator of the previous chunk.
	partialLine []byte
	readSize    int
}

// readChunk returns the next chunk, in the memory of buffer if that is large enough.
func (c *chunkReader) readChunk(buffer []byte) chunk {
	if c.decoded == nil {
		text, err := decompress(c.compressed)
		if err != nil {
			return chunk{nil, err}
		}
		c.decoded = decodeByteOrderMark(text)
	}
	// Chunks start small, for small files and for the first rows of a slow pipe.
	c.readSize = min(maxChunkBytes, c.readSize+max(32<<10, c.readSize/4))
	buffer = append(buffer[:0], c.partialLine...)
	for {
		start := len(buffer)
		buffer = slices.Grow(buffer, c.readSize)
		var err error
		for len(buffer) < start+c.readSize && err == nil {
			var byteCount int
			byteCount, err = c.decoded.Read(buffer[len(buffer) : start+c.readSize])
			buffer = buffer[:len(buffer)+byteCount]
		}
		if errors.Is(err, io.EOF) {
			return chunk{buffer, io.EOF}
		}
		end := bytes.LastIndexByte(buffer[start:], '\n')
		if end < 0 && len(buffer) > start {
			// A final CR may be the first half of CRLF.
			end = bytes.LastIndexByte(buffer[start:len(buffer)-1], '\r')
		}
		switch {
		case end >= 0:
			c.partialLine = append(c.partialLine[:0], buffer[start+end+1:]...)
			return chunk{buffer[:start+end+1], err}
		case err != nil:
			return chunk{nil, err}
		case len(buffer) > maxLineBytes:
			return chunk{nil, errLongLine}
		}
	}
}

// decodeByteOrderMark converts text to UTF-8. Text that starts with ASCII has no mark, and is not copied.
func decodeByteOrderMark(text io.Reader) io.Reader {
	buffered := bufio.NewReader(text)
	if first, _ := buffered.Peek(1); len(first) == 1 && first[0] < utf8.RuneSelf {
		return buffered
	}
	return transform.NewReader(buffered, unicode.BOMOverride(transform.Nop))
}

func decompress(in io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(in, 256<<10)
	magic, _ := buffered.Peek(6) // A shorter file is uncompressed, and a read error recurs later.
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		return gzip.NewReader(buffered)
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")):
		return zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1))
	case bytes.HasPrefix(magic, []byte("BZh")) && bytes.HasSuffix(magic, []byte("1A")):
		return bzip2.NewReader(buffered), nil
	case bytes.HasPrefix(magic, []byte("\xfd7zXZ\x00")):
		return xz.NewReader(buffered)
	}
	return buffered, nil
}

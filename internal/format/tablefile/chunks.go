package tablefile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/corank/corank/internal/parallel"
)

// ParseChunks reads the text file at path as ReadLines does, in chunks of complete lines that
// end in LF or CRLF, except that the last may have no terminator. It passes each chunk, with the
// 1-based number of its first line, to parse on one of workerCount workers. Each such call is
// followed on the same worker by commit, one at a time and in file order. ParseChunks returns
// the error of the earliest chunk.
func ParseChunks(
	ctx context.Context, path string, workerCount int,
	parse func(worker, firstLine int, text []byte) error, commit func(worker int) error,
) error {
	file, err := OpenFile(ctx, path, "")
	if err != nil {
		return err
	}
	defer file.Close()
	if file.Encoding != Text {
		return WrapError(file.Name, errors.New("is not a text file"))
	}
	queue := &chunkQueue{chunks: chunkReader{compressed: file.stream}, lastResult: make(chan error, 1)}
	queue.lastResult <- nil
	err = parallel.For(ctx, workerCount, workerCount, func(worker, _ int) error {
		for next := queue.takeChunk(nil); next != nil; next = queue.takeChunk(next.text) {
			parseErr := callSafely(func() error { return parse(worker, next.firstLine, next.text) })
			err := <-next.previousResult
			for _, candidate := range []error{ctx.Err(), parseErr, next.err} {
				if err == nil {
					err = candidate
				}
			}
			if err == nil {
				err = callSafely(func() error { return commit(worker) })
			}
			next.result <- err
			if err != nil {
				return err
			}
		}
		return nil
	})
	return WrapError(file.Name, err)
}

// callSafely returns the error of call, or its panic as an error.
func callSafely(call func() error) (err error) {
	defer parallel.Recover(&err)
	return call()
}

// chunkQueue distributes the chunks of a stream to concurrent workers.
type chunkQueue struct {
	mutex     sync.Mutex
	chunks    chunkReader
	lineCount int
	isDone    bool
	// lastResult is the result channel of the latest chunk.
	lastResult chan error
}

// queuedChunk is a chunk whose worker must send once to result, after it receives from previousResult.
type queuedChunk struct {
	chunk
	firstLine              int
	previousResult, result chan error
}

// takeChunk returns the next chunk, in the memory of buffer if that is large enough, or nil at the end.
func (q *chunkQueue) takeChunk(buffer []byte) *queuedChunk {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.isDone {
		return nil
	}
	next := &queuedChunk{chunk: q.chunks.readChunk(buffer), firstLine: q.lineCount + 1}
	next.previousResult = q.lastResult
	next.result = make(chan error, 1)
	q.lastResult = next.result
	if bytes.IndexByte(next.text, '\n') < 0 {
		next.text = bytes.ReplaceAll(next.text, []byte("\r"), []byte("\n"))
	}
	q.lineCount += bytes.Count(next.text, []byte("\n"))
	q.isDone = next.err != nil
	next.err = describeReadError(next.err, q.lineCount)
	if errors.Is(next.err, io.EOF) {
		next.err = nil
	}
	return next
}

// describeReadError adds a position to err, which followed lineCount lines.
func describeReadError(err error, lineCount int) error {
	switch {
	case errors.Is(err, errLongLine):
		return fmt.Errorf("line %d %w", lineCount+1, err)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the compressed data ends after line %d; the file is truncated", lineCount)
	}
	return err
}

// CutIntegerTriple parses the first line of text if it is three unsigned integers of at most eight
// digits, separated by single spaces. It returns the length of the line with its terminator. For
// any other line, and near the end of text, it returns a length of 0; use ParseNumberList then.
func CutIntegerTriple(text []byte) (first, second, third uint64, length int) {
	if len(text) < lookaheadBytes {
		return 0, 0, 0, 0
	}
	line := (*[lookaheadBytes]byte)(text)
	firstWord := binary.LittleEndian.Uint64(line[:])
	firstDigits := countDigits(firstWord)
	secondWord := binary.LittleEndian.Uint64(line[firstDigits+1:])
	secondDigits := countDigits(secondWord)
	thirdStart := firstDigits + secondDigits + 2
	thirdWord := binary.LittleEndian.Uint64(line[thirdStart:])
	thirdDigits := countDigits(thirdWord)
	end := thirdStart + thirdDigits
	if line[end] == '\r' {
		end++
	}
	if firstDigits*secondDigits*thirdDigits == 0 ||
		line[firstDigits] != ' ' || line[thirdStart-1] != ' ' || line[end] != '\n' {
		return 0, 0, 0, 0
	}
	first = decodeDigits(firstWord, firstDigits)
	second = decodeDigits(secondWord, secondDigits)
	return first, second, decodeDigits(thirdWord, thirdDigits), int(end) + 1
}

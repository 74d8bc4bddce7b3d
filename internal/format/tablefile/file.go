package tablefile

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/arrowfile"
	"github.com/corank/corank/internal/format/hdf5"
	"github.com/corank/corank/internal/format/parquetfile"
)

// Encoding is the container format of a table.
type Encoding int

// The encodings. Each may be compressed. Text is any content without a known magic number.
const (
	Text Encoding = iota
	Excel
	Parquet
	ParquetDirectory
	Arrow
	ArrowStream
	// HDF5 holds no table. Package matrix reads it.
	HDF5
)

// magicNumberBytes is the length of the longest magic number.
const magicNumberBytes = 8

var magicNumbers = map[string]Encoding{
	arrowfile.Magic + "\x00\x00": Arrow,
	"\xff\xff\xff\xff":           ArrowStream,
	parquetfile.Magic + "\x15":   Parquet,
	hdf5.Signature:               HDF5,
	"PK\x03\x04":                 Excel,
}

// File is an open input whose encoding is known.
type File struct {
	// Name is the name of the input in messages.
	Name     string
	Encoding Encoding
	// Handle and Size give random access. They are valid for Excel, Parquet, Arrow and HDF5.
	Handle *os.File
	Size   int64

	// stream gives sequential access from the first byte.
	stream *bufio.Reader
	// arrow is the result of OpenArrow.
	arrow   *arrowfile.Scanner
	tempDir string
	// isBorrowed is set if Close must leave Handle open.
	isBorrowed bool
	// spoolPath is a temporary file that could not be unlinked while open.
	spoolPath string
}

// OpenFile opens path, or standard input if path is "-", and detects its encoding.
// A pipe or a compressed file whose encoding requires random access is copied to a file in tempDir.
func OpenFile(ctx context.Context, path, tempDir string) (file *File, err error) {
	if input := findReplay(ctx, path); input != nil {
		file, err = input.open(path)
	} else {
		file, err = openHandle(path, tempDir)
	}
	if err != nil {
		return nil, err
	}
	if err := file.detectEncoding(); err != nil {
		file.Close()
		return nil, WrapError(file.Name, err)
	}
	return file, nil
}

// openHandle is OpenFile without the detection.
func openHandle(path, tempDir string) (*File, error) {
	file := &File{Name: "standard input", Handle: os.Stdin, isBorrowed: true}
	if path != "-" {
		handle, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		file = &File{Name: path, Handle: handle}
	}
	disk.GrowPipe(file.Handle)
	file.stream = bufio.NewReader(file.Handle)
	file.tempDir = tempDir
	return file, nil
}

func (f *File) detectEncoding() error {
	info, err := f.Handle.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		f.Encoding = ParquetDirectory
		return nil
	}
	f.Size = info.Size()
	start, _ := f.stream.Peek(magicNumberBytes) // A shorter file is text, and a read error recurs later.
	if bytes.HasPrefix(start, []byte("\xd0\xcf\x11\xe0")) {
		return errors.New("is an old .xls workbook, or one with a password; save it as plain .xlsx")
	}
	f.Encoding = matchMagicNumber(start)
	if f.Encoding == Text {
		return f.detectCompressedEncoding()
	}
	if info.Mode().IsRegular() || f.Encoding == ArrowStream {
		return nil
	}
	return f.spool()
}

// matchMagicNumber returns the encoding of content whose first bytes are start.
func matchMagicNumber(start []byte) Encoding {
	for magic, encoding := range magicNumbers {
		if bytes.HasPrefix(start, []byte(magic)) {
			return encoding
		}
	}
	return Text
}

// detectCompressedEncoding makes f read the decompressed content, if that has a binary encoding.
// Any other content stays as it is, for the text reader to decompress.
func (f *File) detectCompressedEncoding() error {
	var consumed bytes.Buffer
	start := make([]byte, magicNumberBytes)
	if content, err := decompress(io.TeeReader(f.stream, &consumed)); err == nil {
		_, _ = io.ReadFull(content, start) // An error recurs when the text is read.
	}
	f.stream = bufio.NewReader(io.MultiReader(&consumed, f.stream))
	f.Encoding = matchMagicNumber(start)
	if f.Encoding == Text {
		return nil
	}
	content, err := decompress(f.stream)
	if err != nil {
		return err
	}
	f.stream = bufio.NewReader(content)
	if f.Encoding == ArrowStream {
		return nil
	}
	if err := f.spool(); err != nil {
		return fmt.Errorf("cannot decompress it to a scratch file: %w", err)
	}
	return nil
}

// spool replaces f.Handle by a temporary file in f.tempDir with the same content.
func (f *File) spool() error {
	temporary, err := os.CreateTemp(f.tempDir, "corank-scratch-")
	if err != nil {
		return err
	}
	unlinkErr := os.Remove(temporary.Name())
	f.Size, err = io.Copy(temporary, f.stream)
	f.Close()
	f.Handle = temporary
	f.isBorrowed = false
	if unlinkErr != nil {
		f.spoolPath = temporary.Name()
	}
	return err
}

// Close releases the file. It leaves standard input open.
func (f *File) Close() {
	if f.arrow != nil {
		f.arrow.Close()
		f.arrow = nil
	}
	if !f.isBorrowed {
		_ = f.Handle.Close() // No written data needs to persist.
	}
	if f.spoolPath != "" {
		_ = os.Remove(f.spoolPath)
	}
}

// FileError is a read error with the name of its file.
type FileError struct {
	Name string
	Err  error
}

func (e *FileError) Error() string { return e.Name + ": " + e.Err.Error() }
func (e *FileError) Unwrap() error { return e.Err }

// WrapError returns err as a *FileError of the file called name. It returns err
// unchanged if that is nil, io.EOF, a cancellation, or already names a file.
func WrapError(name string, err error) error {
	_, isWrapped := errors.AsType[*FileError](err)
	if err == nil || isWrapped || errors.Is(err, io.EOF) || errors.Is(err, context.Canceled) || errors.Is(err, disk.ErrCorrupt) {
		return err
	}
	return &FileError{name, err}
}

// Errorf returns a *FileError that names the file of r and the 1-based line.
func (r *Reader) Errorf(line int, format string, args ...any) error {
	return &FileError{r.Name, fmt.Errorf("line %d: %w", line, fmt.Errorf(format, args...))}
}

package netfile

import (
	"fmt"
	"io"

	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/parquetfile"
	"github.com/corank/corank/internal/mapped"
)

// checkedFile is an io.ReaderAt for one goroutine. It maps one span at a time, and verifies the
// checksum of that span before returning any of its bytes.
type checkedFile struct {
	file  mapped.File
	spans []parquetfile.Span
	// window is the verified span that starts at windowOffset, or empty.
	window       mapped.Window
	windowOffset int64
}

// openChecked returns a reader of the Parquet file called name, which the caller must close.
func (n *Network) openChecked(name string) *checkedFile {
	return &checkedFile{file: mapped.File{File: n.files[name], Size: n.getFileSize(name)}, spans: n.Files[name]}
}

func (f *checkedFile) close() { f.window.Close() }

func (f *checkedFile) ReadAt(p []byte, offset int64) (n int, err error) {
	defer mapped.Guard(&err)()
	for n < len(p) {
		offset := offset + int64(n)
		if offset < f.windowOffset || offset >= f.windowOffset+int64(len(f.window.Bytes)) {
			if err := f.mapSpan(offset); err != nil {
				return n, err
			}
		}
		n += copy(p[n:], f.window.Bytes[offset-f.windowOffset:])
	}
	return n, nil
}

// mapSpan sets f.window to the span that contains offset. After a failure f.window is empty.
func (f *checkedFile) mapSpan(offset int64) (err error) {
	f.window.Close()
	defer func() {
		if err != nil {
			f.window.Close()
		}
	}()
	defer mapped.Guard(&err)()
	f.windowOffset = 0
	for _, span := range f.spans {
		if offset >= f.windowOffset+span.Bytes {
			f.windowOffset += span.Bytes
			continue
		}
		f.window, err = f.file.Map(f.windowOffset, span.Bytes)
		if err == nil && disk.Checksum(0, f.window.Bytes) != span.Checksum {
			err = fmt.Errorf("the %d bytes at %d fail their checksum", span.Bytes, f.windowOffset)
		}
		return err
	}
	return io.EOF
}

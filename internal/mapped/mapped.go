// Package mapped reads files through read-only memory maps.
//
// A mapped page counts as resident, so a map covers one window of a file and is closed after use.
// Access to a page past the end of a file that has shrunk raises a signal, which terminates the
// process unless the goroutine has called Guard.
package mapped

import (
	"errors"
	"io"
	"os"
	"runtime/debug"

	"github.com/corank/corank/internal/parallel"
	"github.com/edsrzf/mmap-go"
)

// ErrTruncated reports a file that lost bytes after it was opened. A failed disk read raises the same signal.
var ErrTruncated = errors.New("the file shrank or became unreadable while in use")

// offsetAlignment is the alignment that Windows requires of a map's offset, and a multiple of every page size.
const offsetAlignment = 64 << 10

// File is an open file, and its size in bytes when it was opened.
type File struct {
	*os.File
	Size int64
}

// Window is a mapped range of a file. Its zero value is empty.
type Window struct {
	// Bytes is read-only, and valid until Close.
	Bytes  []byte
	region mmap.MMap
}

// Map maps byteCount bytes from offset. It returns io.ErrUnexpectedEOF if they extend past f.Size.
func (f File) Map(offset, byteCount int64) (Window, error) {
	if offset < 0 || byteCount < 0 || byteCount > f.Size-offset {
		return Window{}, io.ErrUnexpectedEOF
	}
	if byteCount == 0 {
		return Window{}, nil
	}
	paddingBytes := offset % offsetAlignment
	region, err := mmap.MapRegion(f.File, int(paddingBytes+byteCount), mmap.RDONLY, 0, offset-paddingBytes)
	if err != nil {
		return Window{}, errors.Join(f.CheckSize(), err)
	}
	return Window{Bytes: region[paddingBytes:], region: region}, nil
}

// Close unmaps the window. A second call has no effect.
func (w *Window) Close() {
	if w.region != nil {
		_ = w.region.Unmap() // It fails only for a region that was never mapped.
	}
	*w = Window{}
}

// View passes the bytes of Map to visit, under Guard. They are valid during the call.
func (f File) View(offset, byteCount int64, visit func(data []byte) error) (err error) {
	window, err := f.Map(offset, byteCount)
	if err != nil {
		return err
	}
	defer window.Close()
	defer Guard(&err)()
	return visit(window.Bytes)
}

// CheckSize returns ErrTruncated if the file is now shorter than f.Size. The rest of the page in
// which a file ends reads as zeros without a signal, so data that has no checksum requires this check.
func (f File) CheckSize() error {
	info, err := f.Stat()
	if err == nil && info.Size() < f.Size {
		return ErrTruncated
	}
	return err
}

// Guard is parallel.Recover for a function that reads a Window, and stores ErrTruncated in err
// after a memory fault. It covers only the calling goroutine:
//
//	defer mapped.Guard(&err)()
func Guard(err *error) func() {
	wasGuarded := debug.SetPanicOnFault(true)
	return func() {
		debug.SetPanicOnFault(wasGuarded)
		switch value := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			*err = ErrTruncated
		default:
			*err = &parallel.PanicError{Value: value, Stack: debug.Stack()}
		}
	}
}

package tablefile

import (
	"bufio"
	"context"
	"io"
	"sync"
)

// replays holds the inputs of WithReplay, by path.
type replays map[string]*replay

// replay is the scratch copy of one pipe.
type replay struct {
	tempDir string
	once    sync.Once
	copy    *File
	err     error
}

type replaysKey struct{}

// WithReplay returns a context under which each of paths, which are pipes or "-", can be opened any number of
// times. The first use copies it to a scratch file in tempDir. Call release after the last reader is closed.
func WithReplay(ctx context.Context, paths []string, tempDir string) (_ context.Context, release func()) {
	byPath := replays{}
	for _, path := range paths {
		byPath[path] = &replay{tempDir: tempDir}
	}
	return context.WithValue(ctx, replaysKey{}, byPath), func() {
		for _, input := range byPath {
			if input.copy != nil {
				input.copy.Close()
			}
		}
	}
}

// findReplay returns the replay that ctx has for path, or nil.
func findReplay(ctx context.Context, path string) *replay {
	byPath, _ := ctx.Value(replaysKey{}).(replays)
	return byPath[path]
}

// open returns a new reader of the copy of the pipe at path.
func (r *replay) open(path string) (*File, error) {
	r.once.Do(func() {
		r.copy, r.err = openHandle(path, r.tempDir)
		if r.err == nil {
			r.err = WrapError(r.copy.Name, r.copy.spool())
		}
	})
	if r.err != nil {
		return nil, r.err
	}
	file := &File{Name: r.copy.Name, Handle: r.copy.Handle, tempDir: r.tempDir, isBorrowed: true}
	file.stream = bufio.NewReader(io.NewSectionReader(file.Handle, 0, r.copy.Size))
	return file, nil
}

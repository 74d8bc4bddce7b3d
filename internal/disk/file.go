package disk

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Faults returns the error to inject into an operation ("create", "write",
// "sync", "rename", "link" or "exchange") on path, or nil. It is called concurrently.
type Faults func(operation, path string) error

type faultsKey struct{}

// WithFaults returns a context under which this package calls faults before each operation.
func WithFaults(ctx context.Context, faults Faults) context.Context {
	return context.WithValue(ctx, faultsKey{}, faults)
}

func getFaults(ctx context.Context) Faults {
	faults, _ := ctx.Value(faultsKey{}).(Faults)
	return faults
}

// inject returns the injected error of operation on path, or nil.
func (f Faults) inject(operation, path string) error {
	if f == nil {
		return nil
	}
	if err := f(operation, path); err != nil {
		return &fs.PathError{Op: operation, Path: path, Err: err}
	}
	return nil
}

// File is a file that is open for writing.
type File struct {
	file   *os.File
	faults Faults
	// removeOnClose is set for a scratch file that could not be unlinked while open.
	removeOnClose bool
	// backgroundSyncs runs at most one sync at a time, and retains its error, which the system reports only once.
	// It is nil for a scratch file.
	backgroundSyncs *errgroup.Group
}

// Create creates the file at path. It fails if path exists.
func Create(ctx context.Context, path string) (*File, error) {
	faults := getFaults(ctx)
	if err := faults.inject("create", path); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	created := &File{file: file, faults: faults, backgroundSyncs: new(errgroup.Group)}
	created.backgroundSyncs.SetLimit(1)
	return created, nil
}

// WriteFile creates the file at path, passes it to write, and syncs it. After
// a failure the file may be incomplete, so path belongs in a staged Output.
func WriteFile(ctx context.Context, path string, write func(io.Writer) error) error {
	file, err := Create(ctx, path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := write(file); err != nil {
		return err
	}
	return file.Finish()
}

// CreateTemp creates a scratch file in directory, which Close deletes. Where the
// system allows, the file is unlinked at once, so it cannot outlive a killed process.
func CreateTemp(ctx context.Context, directory string) (*File, error) {
	faults := getFaults(ctx)
	if err := faults.inject("create", directory); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(directory, "corank-scratch-")
	if err != nil {
		return nil, err
	}
	unlinkErr := os.Remove(file.Name())
	return &File{file: file, faults: faults, removeOnClose: unlinkErr != nil}, nil
}

// writebackBytes is the write size from which writeback starts at once, which shortens the sync in Finish.
const writebackBytes = 1 << 20

// Write implements io.Writer.
func (f *File) Write(data []byte) (int, error) {
	if err := f.faults.inject("write", f.file.Name()); err != nil {
		return 0, err
	}
	byteCount, err := f.file.Write(data)
	if byteCount >= writebackBytes && f.backgroundSyncs != nil {
		startWriteback(f.file)
		// A virtual or remote disk caches what is written back until it is synced.
		f.backgroundSyncs.TryGo(f.file.Sync)
	}
	return byteCount, err
}

// WriteAt implements io.WriterAt.
func (f *File) WriteAt(data []byte, offset int64) (int, error) {
	if err := f.faults.inject("write", f.file.Name()); err != nil {
		return 0, err
	}
	return f.file.WriteAt(data, offset)
}

// ReadAt implements io.ReaderAt.
func (f *File) ReadAt(buffer []byte, offset int64) (int, error) { return f.file.ReadAt(buffer, offset) }

// Finish syncs and closes a file from Create. After success its contents survive a crash.
func (f *File) Finish() error {
	if err := f.faults.inject("sync", f.file.Name()); err != nil {
		return err
	}
	return errors.Join(f.file.Sync(), f.backgroundSyncs.Wait(), f.file.Close())
}

// Close closes the file without syncing it. It has no effect after Finish.
func (f *File) Close() {
	switch {
	case f.backgroundSyncs != nil:
		_ = f.backgroundSyncs.Wait()
		_ = f.file.Close()
	case f.removeOnClose:
		_ = f.file.Close()
		_ = os.Remove(f.file.Name())
	default:
		// Closing an unlinked file frees its blocks, which can take longer than writing them.
		go func() { _ = f.file.Close() }()
	}
}

// syncTree calls syncDirectory for each directory at or under root.
func syncTree(faults Faults, root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			return syncDirectory(faults, path)
		}
		return err
	})
}

// syncDirectory makes the entries of the directory at path durable. Windows cannot sync a directory.
func syncDirectory(faults Faults, path string) error {
	if err := faults.inject("sync", path); err != nil || runtime.GOOS == "windows" {
		return err
	}
	directory, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(directory.Sync(), directory.Close())
}

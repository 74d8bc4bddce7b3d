package disk

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

const lockRetryInterval = 50 * time.Millisecond

// newFileLock returns an unlocked lock on the file at path. Its descriptor is
// opened for writing, because NFS rejects an exclusive lock on a read-only one.
func newFileLock(path string) *flock.Flock {
	return flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
}

// Lock blocks until it holds the exclusive lock on the file at path, which it
// creates if necessary. On a file system without locks it returns at once.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	lock := newFileLock(path)
	if _, err := lock.TryLockContext(ctx, lockRetryInterval); err != nil && !isLockingUnsupported(err) {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// isLockingUnsupported reports whether err comes from a file system that is
// mounted without locks, as some cluster file systems are.
func isLockingUnsupported(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.ENOLCK)
}

package disk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// ErrBusy reports an output that another process has staged.
var ErrBusy = errors.New("another corank is writing")

// StagingSuffix ends the name of a staging directory.
const StagingSuffix = ".corank-partial"

// Output is a file or directory under construction in a hidden, locked staging
// directory next to its target:
//
//	.NAME.corank-partial/lock
//	.NAME.corank-partial/new    the output, until Commit
//	.NAME.corank-partial/old    the replaced output, if the system has no atomic exchange
//
// The next Stage for that target deletes what a killed process left, and
// restores old if the target is missing.
type Output struct {
	target           Target
	stagingDirectory string
	lock             *flock.Flock
	faults           Faults
}

// Stage checks that target may be written, and locks it. Call Discard on the result, committed or not.
func Stage(ctx context.Context, target Target) (*Output, error) {
	target.Path = ResolvePath(target.Path)
	o := &Output{
		target:           target,
		stagingDirectory: getStagingDirectory(target.Path),
		faults:           getFaults(ctx),
	}
	// A rejected run still cleans up after a killed one.
	if err := target.checkReplaceable(); err != nil && !pathExists(o.stagingDirectory) {
		return nil, err
	}
	if err := o.acquireLock(); err != nil {
		return nil, err
	}
	if err := errors.Join(o.clearStaging(), target.checkReplaceable()); err != nil {
		o.Discard()
		return nil, err
	}
	return o, nil
}

// getStagingDirectory returns the staging directory for a resolved targetPath.
func getStagingDirectory(targetPath string) string {
	parent, name := filepath.Split(targetPath)
	return filepath.Join(parent, "."+name+StagingSuffix)
}

// acquireLock creates and locks the staging directory, or returns ErrBusy.
func (o *Output) acquireLock() error {
	if err := os.Mkdir(o.stagingDirectory, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("cannot write in %s: %w", filepath.Dir(o.stagingDirectory), errors.Unwrap(err))
	}
	o.lock = newFileLock(filepath.Join(o.stagingDirectory, "lock"))
	isLocked, err := o.lock.TryLock()
	if isLockingUnsupported(err) {
		return nil
	}
	if isLocked {
		// The previous owner may have unlinked the file between our open and our lock.
		lockedInfo, _ := o.lock.Stat()
		if pathInfo, err := os.Stat(o.lock.Path()); err == nil && os.SameFile(lockedInfo, pathInfo) {
			return nil
		}
		err = o.lock.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return fmt.Errorf("%w %s; wait for it, or choose another output", ErrBusy, o.target.Path)
}

// Path returns the path at which to create the output. Nothing exists there after Stage.
func (o *Output) Path() string { return filepath.Join(o.stagingDirectory, "new") }

func (o *Output) getBackupPath() string { return filepath.Join(o.stagingDirectory, "old") }

// clearStaging deletes the staged output and the backup. It first restores the backup if the target is missing.
func (o *Output) clearStaging() error {
	backupPath := o.getBackupPath()
	if pathExists(backupPath) && !pathExists(o.target.Path) {
		if err := os.Rename(backupPath, o.target.Path); err != nil {
			return err
		}
	}
	return errors.Join(os.RemoveAll(backupPath), os.RemoveAll(o.Path()))
}

// Commit moves the output, whose files the caller has synced, to the target.
// After success it survives a crash. After failure the target is unchanged,
// unless only the last sync failed: then it is the complete new output.
func (o *Output) Commit() error {
	if err := syncTree(o.faults, o.Path()); err != nil {
		return err
	}
	if err := errors.Join(o.target.checkReplaceable(), o.faults.inject("rename", o.target.Path)); err != nil {
		return err
	}
	if err := o.moveToTarget(); err != nil {
		return err
	}
	return syncDirectory(o.faults, filepath.Dir(o.target.Path))
}

// moveToTarget renames the output to the target. A directory cannot be renamed
// over another, so it exchanges the two, or else moves the target to the backup path first.
func (o *Output) moveToTarget() error {
	err := os.Rename(o.Path(), o.target.Path)
	mayReplace := o.target.Force || isEmptyDirectory(o.target.Path)
	if err == nil || !mayReplace || !pathExists(o.target.Path) {
		return err
	}
	if o.faults.inject("exchange", o.target.Path) == nil && exchangePaths(o.Path(), o.target.Path) == nil {
		return nil
	}
	if err := os.Rename(o.target.Path, o.getBackupPath()); err != nil {
		return err
	}
	if err := o.faults.inject("rename", o.target.Path); err != nil {
		return err
	}
	return os.Rename(o.Path(), o.target.Path)
}

// Discard deletes whatever was not committed, and unlocks the target.
func (o *Output) Discard() {
	isCleared := o.clearStaging() == nil
	// Unix can unlink the lock file while it is locked; Windows only afterwards.
	isUnlinked := os.Remove(o.lock.Path()) == nil
	_ = o.lock.Close()
	if !isUnlinked {
		_ = os.Remove(o.lock.Path())
	}
	if isCleared {
		_ = os.Remove(o.stagingDirectory)
	}
}

// Publish atomically creates the file target.Path from the output of write.
// If that path is a character device or a pipe, such as /dev/null, it is written directly.
func Publish(ctx context.Context, target Target, write func(io.Writer) error) error {
	if IsStream(target.Path) {
		return writeStream(target, write)
	}
	output, err := Stage(ctx, target)
	if err != nil {
		return err
	}
	defer output.Discard()
	if err := WriteFile(ctx, output.Path(), write); err != nil {
		return err
	}
	return output.Commit()
}

// IsStream reports whether path is a character device or a pipe, which can be written but not replaced.
func IsStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&(fs.ModeCharDevice|fs.ModeNamedPipe) != 0
}

func writeStream(target Target, write func(io.Writer) error) error {
	if err := target.CheckInputs(); err != nil {
		return err
	}
	stream, err := os.OpenFile(target.Path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(write(stream), stream.Close())
}

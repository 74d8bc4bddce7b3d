package disk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// The entries of a Transaction's journal.
const (
	journalFiles   = "files"
	journalBefore  = "before"
	journalAfter   = "after"
	journalCurrent = "current"
	journalOffline = "offline"
	journalLink    = "link"
)

// Transaction replaces files in several directories so that readers, who take no lock, see them
// all change in one step. No rename can do that, so it goes through symbolic links:
//
//	JOURNAL/files/PATH      the new file, until it is moved to ROOT/PATH
//	JOURNAL/before/PATH     a hard link to the old file
//	JOURNAL/after/PATH      a hard link to the new file
//	JOURNAL/current         a symbolic link to before, and then to after
//
// Each ROOT/PATH first becomes a link to JOURNAL/current/PATH, which changes no contents. One rename
// then switches current, and each link is finally replaced by its file, so none remains.
//
// On a file system without links, Directories are moved to JOURNAL/offline while their files are
// replaced. Readers may then miss some of them, but never see an old file together with a new one.
//
// The caller publishes the journal atomically, with the new files under GetJournalFiles, and excludes
// other writers. After a failure or a kill, call Recover.
type Transaction struct {
	// Root and Journal are directories on one file system.
	Root, Journal string
	// Directories are disjoint, and contain every file of the transaction. Like ObsoleteFiles, they are relative to Root.
	Directories []string
	// ObsoleteFiles are deleted, each with its directory if that becomes empty. They need not exist.
	ObsoleteFiles []string
	// WritePlaceholder writes what readers see before the file at path is added, or after it is deleted.
	WritePlaceholder func(out io.Writer, path string) error
}

// GetJournalFiles returns the directory of journal that holds the new files, at their paths relative to Transaction.Root.
func GetJournalFiles(journal string) string { return filepath.Join(journal, journalFiles) }

// IsPending reports whether the journal exists.
func (t Transaction) IsPending() bool { return pathExists(t.Journal) }

// isOffline reports whether an unfinished Apply may have moved some of t.Directories out of t.Root.
func (t Transaction) isOffline() bool { return pathExists(filepath.Join(t.Journal, journalOffline)) }

// NeedsRecovery reports whether readers may miss files until Recover is called: either t.Directories
// are offline, or t.Root is a copy that omitted or dereferenced the links of an unfinished Apply.
func (t Transaction) NeedsRecovery() bool {
	hasFiles := func(directory string) bool {
		paths, _ := listFiles(filepath.Join(t.Journal, directory)) // Recover reports an unreadable journal.
		return len(paths) > 0
	}
	return t.isOffline() ||
		hasFiles(journalFiles) && hasFiles(journalBefore) && !isSymbolicLink(filepath.Join(t.Journal, journalCurrent))
}

// Check returns an error if Apply could not move files into t.Directories. Call it before publishing
// the journal, whose parent directory must exist.
func (t Transaction) Check(ctx context.Context) error {
	_, journalVolume, err := GetFreeSpace(filepath.Dir(t.Journal))
	if err != nil {
		return err
	}
	checkDirectory := func(path string) error {
		if err := cmp.Or(getFaults(ctx).inject("create", path), checkWriteAccess(path)); err != nil {
			return fmt.Errorf("cannot write in %s: %w", path, err)
		}
		_, volume, err := GetFreeSpace(path)
		if err == nil && volume != journalVolume {
			return fmt.Errorf("%s is on another file system than %s; move it there", path, t.Root)
		}
		return err
	}
	for _, directory := range t.Directories {
		path := filepath.Join(t.Root, directory)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if isSymbolicLink(path) {
			return fmt.Errorf("will not change %s: it is a symbolic link; replace it with a copy of its target", path)
		}
		if !pathExists(path) {
			path = filepath.Dir(path)
		}
		if err := checkDirectory(path); err != nil {
			return err
		}
	}
	return nil
}

// Recover ends an interrupted transaction, if one is pending. It calls Apply only if t.Root depends on the
// journal. Otherwise the transaction changed no file or all of them, or its files have since been deleted or
// overwritten, so the journal is deleted: applying it could restore part of an outdated version.
func (t Transaction) Recover(ctx context.Context) error {
	if !t.IsPending() {
		return nil
	}
	newFiles, err := listFiles(GetJournalFiles(t.Journal))
	if err != nil {
		return err
	}
	hasLinks := slices.ContainsFunc(slices.Concat(newFiles, t.ObsoleteFiles), func(path string) bool {
		return isSymbolicLink(filepath.Join(t.Root, path))
	})
	if hasLinks || t.NeedsRecovery() {
		return t.Apply(ctx)
	}
	return t.deleteJournal(getFaults(ctx))
}

// Apply completes the pending transaction, and deletes its journal. It ignores the cancellation of ctx.
// After success the new files survive a crash.
func (t Transaction) Apply(ctx context.Context) error {
	t.Journal = ResolvePath(t.Journal)
	newFiles, err := listFiles(GetJournalFiles(t.Journal))
	if err != nil {
		return err
	}
	faults := getFaults(ctx)
	isOffline := t.isOffline()
	if !isOffline && len(newFiles) > 0 {
		isOffline = t.switchLinks(ctx, newFiles) != nil
	}
	if isOffline {
		err = t.moveFilesOffline(faults, newFiles)
	} else {
		err = t.moveFiles(faults, newFiles, t.Root)
	}
	if err != nil {
		return err
	}
	return t.deleteJournal(faults)
}

// deleteJournal deletes the journal, once t.Directories are durable. The new files go first, so that
// Recover cannot apply what an interruption leaves.
func (t Transaction) deleteJournal(faults Faults) error {
	if err := t.syncDirectories(faults); err != nil {
		return err
	}
	if err := os.RemoveAll(GetJournalFiles(t.Journal)); err != nil {
		return err
	}
	return os.RemoveAll(t.Journal)
}

// listFiles returns the relative paths of the files under directory, which need not exist.
func listFiles(directory string) (paths []string, err error) {
	if !pathExists(directory) {
		return nil, nil
	}
	err = fs.WalkDir(os.DirFS(directory), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, filepath.FromSlash(path))
		}
		return err
	})
	return paths, err
}

// switchLinks makes the new contents visible in one step. After a failure the old contents are visible.
func (t Transaction) switchLinks(ctx context.Context, newFiles []string) error {
	current := filepath.Join(t.Journal, journalCurrent)
	if state, _ := os.Readlink(current); state == journalAfter {
		return nil
	}
	// Windows creates a link to a directory only if that exists.
	if err := os.MkdirAll(filepath.Join(t.Journal, journalBefore), 0o777); err != nil {
		return err
	}
	faults := getFaults(ctx)
	if err := t.replaceWithLink(faults, current, journalBefore); err != nil {
		return err
	}
	for _, path := range slices.Concat(newFiles, t.ObsoleteFiles) {
		if err := t.redirectFile(ctx, path); err != nil {
			return err
		}
	}
	// Recover relies on the links, so they must be durable before the first file moves.
	if err := t.syncDirectories(faults); err != nil {
		return err
	}
	return t.replaceWithLink(faults, current, journalAfter)
}

// redirectFile replaces the file at the relative path with a link through the journal's current state.
func (t Transaction) redirectFile(ctx context.Context, path string) error {
	oldFile := filepath.Join(t.Root, path)
	newFile := filepath.Join(GetJournalFiles(t.Journal), path)
	if !pathExists(oldFile) && !pathExists(newFile) {
		return nil
	}
	directory := filepath.Dir(oldFile)
	if err := os.MkdirAll(directory, 0o777); err != nil {
		return err
	}
	target, err := filepath.Rel(ResolvePath(directory), filepath.Join(t.Journal, journalCurrent, path))
	if err != nil {
		return err
	}
	if existingTarget, _ := os.Readlink(oldFile); existingTarget == target {
		return nil
	}
	if err := t.recordVersion(ctx, filepath.Join(t.Journal, journalBefore, path), oldFile, newFile); err != nil {
		return err
	}
	if err := t.recordVersion(ctx, filepath.Join(t.Journal, journalAfter, path), newFile, oldFile); err != nil {
		return err
	}
	return t.replaceWithLink(getFaults(ctx), oldFile, target)
}

// recordVersion makes path a hard link to file or, if that does not exist, a placeholder for otherVersion.
func (t Transaction) recordVersion(ctx context.Context, path, file, otherVersion string) error {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.RemoveAll(path)); err != nil {
		return err
	}
	if pathExists(file) {
		return os.Link(ResolvePath(file), path)
	}
	return WriteFile(ctx, path, func(out io.Writer) error { return t.WritePlaceholder(out, otherVersion) })
}

// replaceWithLink atomically makes path a symbolic link to target.
func (t Transaction) replaceWithLink(faults Faults, path, target string) error {
	link := filepath.Join(t.Journal, journalLink)
	if err := errors.Join(faults.inject("link", path), os.RemoveAll(link)); err != nil {
		return err
	}
	if err := os.Symlink(target, link); err != nil {
		return err
	}
	return os.Rename(link, path)
}

// moveFiles deletes t.ObsoleteFiles under root, and then moves newFiles there from the journal.
func (t Transaction) moveFiles(faults Faults, newFiles []string, root string) error {
	for _, path := range t.ObsoleteFiles {
		path = filepath.Join(root, path)
		if err := os.Remove(path); err == nil {
			_ = os.Remove(filepath.Dir(path)) // It fails unless the directory is empty.
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, path := range newFiles {
		if err := movePath(faults, filepath.Join(GetJournalFiles(t.Journal), path), filepath.Join(root, path)); err != nil {
			return err
		}
	}
	return nil
}

// moveFilesOffline is moveFiles with t.Directories out of the readers' view.
func (t Transaction) moveFilesOffline(faults Faults, newFiles []string) error {
	offlineRoot := filepath.Join(t.Journal, journalOffline)
	// Without new files, an interrupted Apply was already moving the directories back.
	if len(newFiles) > 0 {
		if err := t.moveDirectories(faults, t.Root, offlineRoot); err != nil {
			return err
		}
	}
	if err := t.moveFiles(faults, newFiles, offlineRoot); err != nil {
		return err
	}
	return t.moveDirectories(faults, offlineRoot, t.Root)
}

// moveDirectories moves those of t.Directories that have files under sourceRoot to targetRoot.
func (t Transaction) moveDirectories(faults Faults, sourceRoot, targetRoot string) error {
	for _, directory := range t.Directories {
		source := filepath.Join(sourceRoot, directory)
		if !pathExists(source) || isEmptyDirectory(source) {
			continue
		}
		target := filepath.Join(targetRoot, directory)
		if isEmptyDirectory(target) {
			_ = os.RemoveAll(target) // A workflow manager created it meanwhile. The move reports a failure.
		}
		if err := movePath(faults, source, target); err != nil {
			return err
		}
	}
	return nil
}

// movePath renames source to target, whose directory it creates if necessary.
func movePath(faults Faults, source, target string) error {
	if err := errors.Join(faults.inject("rename", target), os.MkdirAll(filepath.Dir(target), 0o777)); err != nil {
		return err
	}
	return os.Rename(source, target)
}

// syncDirectories makes t.Directories, their subdirectories and their entries in their parents durable.
func (t Transaction) syncDirectories(faults Faults) error {
	for _, directory := range t.Directories {
		path := filepath.Join(t.Root, directory)
		if !pathExists(path) {
			continue
		}
		if err := errors.Join(syncTree(faults, path), syncDirectory(faults, filepath.Dir(path))); err != nil {
			return err
		}
	}
	return syncDirectory(faults, t.Root)
}

package disk

import (
	"context"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
)

// PartialMark separates a file's name from the random suffix that it has while Replace writes it.
const PartialMark = ".partial-"

// Replace atomically creates or replaces the file at path with the output of
// write. It takes no lock, so several machines may replace one path at once:
// the last to finish wins. A killed process leaves a file with PartialMark in its name.
func Replace(ctx context.Context, path string, write func(io.Writer) error) error {
	partialPath := path + PartialMark + rand.Text()
	defer os.RemoveAll(partialPath)
	if err := WriteFile(ctx, partialPath, write); err != nil {
		return err
	}
	faults := getFaults(ctx)
	if err := faults.inject("rename", path); err != nil {
		return err
	}
	if err := os.Rename(partialPath, path); err != nil {
		return err
	}
	return syncDirectory(faults, filepath.Dir(path))
}

package checkpoint_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/testutil"
)

// TestLockDescriptorsAreWritable emulates flock with POSIX locks, so an exclusive lock requires a descriptor that is open for writing.
func TestLockDescriptorsAreWritable(t *testing.T) {
	path := testutil.Must(filepath.EvalSymlinks(t.TempDir()))
	defer testutil.Must(checkpoint.Claim(t.Context(), path, "submit"))()
	defer testutil.Must(checkpoint.Lock(t.Context(), path, "shard1"))()
	lockCount := 0
	for _, link := range testutil.Must(filepath.Glob("/proc/self/fd/*")) {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, path+"/") {
			lockCount++
			// The permissions of the link are the access mode of the descriptor.
			if mode := testutil.Must(os.Lstat(link)).Mode(); mode&0o200 == 0 {
				t.Errorf("the descriptor of %s has mode %v, expected write access", target, mode)
			}
		}
	}
	if lockCount != 2 {
		t.Errorf("found %d lock descriptors, expected 2", lockCount)
	}
}

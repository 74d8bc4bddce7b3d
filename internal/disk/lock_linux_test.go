package disk

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/corank/corank/internal/testutil"
	"golang.org/x/sys/unix"
)

// getAccessMode returns the access mode of this process's descriptor of the file at path.
func getAccessMode(t *testing.T, path string) int {
	t.Helper()
	expected := testutil.Must(os.Stat(path))
	for _, entry := range testutil.Must(os.ReadDir("/proc/self/fd")) {
		info, err := os.Stat(filepath.Join("/proc/self/fd", entry.Name()))
		if err == nil && os.SameFile(info, expected) {
			descriptor := testutil.Must(strconv.Atoi(entry.Name()))
			return testutil.Must(unix.FcntlInt(uintptr(descriptor), unix.F_GETFL, 0)) & unix.O_ACCMODE
		}
	}
	t.Fatalf("%s is not open", path)
	return 0
}

// NFS rejects an exclusive lock on a read-only descriptor with EBADF.
func TestLockDescriptorsAreWritable(t *testing.T) {
	lockPath := filepath.Join(t.TempDir(), "lock")
	unlock := testutil.Must(Lock(t.Context(), lockPath))
	defer unlock()
	output := testutil.Must(Stage(t.Context(), Target{Path: filepath.Join(t.TempDir(), "out")}))
	defer output.Discard()
	for _, path := range []string{lockPath, output.lock.Path()} {
		if mode := getAccessMode(t, path); mode != unix.O_RDWR {
			t.Errorf("%s has access mode %d, expected O_RDWR", path, mode)
		}
	}
}

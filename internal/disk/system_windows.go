package disk

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

func exchangePaths(_, _ string) error { return errors.ErrUnsupported }

func startWriteback(*os.File) {}

// GetFreeSpace returns the number of bytes available in directory, and an identifier
// that is equal for all directories of the same file system.
func GetFreeSpace(directory string) (byteCount int64, volume any, err error) {
	if directory, err = filepath.Abs(directory); err != nil {
		return 0, nil, err
	}
	name, err := windows.UTF16PtrFromString(directory)
	if err != nil {
		return 0, nil, err
	}
	var free uint64
	err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	return int64(free), filepath.VolumeName(directory), err
}

func checkWriteAccess(string) error { return nil }

//go:build linux || darwin

package disk

import "golang.org/x/sys/unix"

// GetFreeSpace returns the number of bytes available in directory, and an identifier
// that is equal for all directories of the same file system.
func GetFreeSpace(directory string) (byteCount int64, volume any, err error) {
	var space unix.Statfs_t
	var stat unix.Stat_t
	if err := unix.Statfs(directory, &space); err != nil {
		return 0, nil, err
	}
	err = unix.Stat(directory, &stat)
	if space.Blocks == 0 { // Some network and FUSE mounts report no size at all.
		return 1 << 62, stat.Dev, err
	}
	return int64(space.Bavail * uint64(space.Bsize)), stat.Dev, err
}

// checkWriteAccess returns an error unless this process may create and delete files in directory.
func checkWriteAccess(directory string) error { return unix.Access(directory, unix.W_OK|unix.X_OK) }

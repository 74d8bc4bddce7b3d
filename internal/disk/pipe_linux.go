package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// GrowPipe raises the capacity of file from 64 KiB to 1 MiB if it is a pipe, so that its reader
// and writer wait for each other less often. It is only a hint, which any other file rejects.
func GrowPipe(file *os.File) {
	if connection, err := file.SyscallConn(); err == nil {
		_ = connection.Control(func(descriptor uintptr) { _, _ = unix.FcntlInt(descriptor, unix.F_SETPIPE_SZ, 1<<20) })
	}
}

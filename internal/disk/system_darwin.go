package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// exchangePaths swaps the files or directories at paths a and b atomically.
func exchangePaths(a, b string) error { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }

func startWriteback(*os.File) {}

//go:build !linux

package disk

import "os"

// GrowPipe has no effect: only Linux can change the capacity of an open pipe.
func GrowPipe(*os.File) {}

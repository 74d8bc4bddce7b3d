package disk

import (
	"errors"
	"fmt"
	"hash/crc32"
)

// ErrCorrupt marks a stored file that is truncated, altered or incomplete.
var ErrCorrupt = errors.New("is corrupt")

// NewCorruptError returns an error that wraps ErrCorrupt, and names path and cause.
func NewCorruptError(path string, cause any) error {
	return fmt.Errorf("%s %w (%v); restore it from a copy or create it again", path, ErrCorrupt, cause)
}

var castagnoliTable = crc32.MakeTable(crc32.Castagnoli)

// Checksum returns the CRC-32C of data, continued from seed. Every corank format uses it.
func Checksum(seed uint32, data []byte) uint32 { return crc32.Update(seed, castagnoliTable, data) }

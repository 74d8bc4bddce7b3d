package tabulate

import (
	"os"

	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/parquetfile"
)

// VerifyChecksums checks the Parquet file at path against the checksums that Write stored
// in it. hasChecksums is false for a file from another writer: only its footer is parsed.
func VerifyChecksums(path string) (hasChecksums bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close() //nolint:errcheck // It is only read.
	info, err := file.Stat()
	if err != nil {
		return false, err
	}
	if _, err := parquetfile.Open(file, info.Size()); err != nil {
		return false, disk.NewCorruptError(path, err)
	}
	return parquetfile.HasChecksums(file, info.Size()), nil
}

package parquetfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/corank/corank/internal/disk"
	"github.com/parquet-go/parquet-go"
)

const (
	checksumMarker     = "corank.crc32c.v1"
	checksumBlockBytes = int64(len(checksumMarker) + 8)
	// trailerBytes is the size of the footer length and the closing magic number.
	trailerBytes = int64(4 + len(Magic))
)

// ChecksumError names the part of a file that fails its checksum. It matches disk.ErrCorrupt.
type ChecksumError struct{ part string }

func (e *ChecksumError) Error() string {
	return fmt.Sprintf("CRC-32C mismatch in the Parquet %s", e.part)
}

// Unwrap returns disk.ErrCorrupt.
func (*ChecksumError) Unwrap() error { return disk.ErrCorrupt }

func appendChecksumBlock(buffer []byte, dataChecksum, footerChecksum uint32) []byte {
	buffer = append(buffer, checksumMarker...)
	buffer = binary.LittleEndian.AppendUint32(buffer, dataChecksum)
	return binary.LittleEndian.AppendUint32(buffer, footerChecksum)
}

// findFooter returns the offset of the footer in a file of size bytes.
func findFooter(in io.ReaderAt, size int64) (int64, error) {
	var length [4]byte
	if _, err := in.ReadAt(length[:], max(0, size-trailerBytes)); err != nil {
		return 0, err
	}
	offset := size - trailerBytes - int64(binary.LittleEndian.Uint32(length[:]))
	if offset < int64(len(Magic)) {
		return 0, errors.New("the Parquet footer is missing or truncated")
	}
	return offset, nil
}

// readChecksumBlock returns the checksum block and its offset, or nil if the footer is not preceded by one.
func readChecksumBlock(in io.ReaderAt, size int64) (block []byte, offset int64, err error) {
	footerOffset, err := findFooter(in, size)
	if err != nil || footerOffset < checksumBlockBytes {
		return nil, 0, err
	}
	offset = footerOffset - checksumBlockBytes
	block = make([]byte, checksumBlockBytes)
	if _, err := in.ReadAt(block, offset); err != nil || !bytes.HasPrefix(block, []byte(checksumMarker)) {
		return nil, 0, err
	}
	return block, offset, nil
}

// checksumWriter accumulates the CRC-32C of the bytes written to it.
type checksumWriter struct{ checksum uint32 }

func (w *checksumWriter) Write(data []byte) (int, error) {
	w.checksum = disk.Checksum(w.checksum, data)
	return len(data), nil
}

// computeChecksum returns the CRC-32C of the bytes [start, end) of in.
func computeChecksum(in io.ReaderAt, start, end int64) (uint32, error) {
	const maxBufferBytes = 1 << 20
	var accumulator checksumWriter
	buffer := make([]byte, min(maxBufferBytes, end-start+1))
	_, err := io.CopyBuffer(&accumulator, io.NewSectionReader(in, start, end-start), buffer)
	return accumulator.checksum, err
}

// verifyChecksums reads the entire file if it has a checksum block, and reports whether it has one.
func verifyChecksums(in io.ReaderAt, size int64) (hasChecksums bool, err error) {
	block, offset, err := readChecksumBlock(in, size)
	if block == nil {
		return false, err
	}
	for i, part := range []struct {
		name       string
		start, end int64
	}{{"data", 0, offset}, {"footer", offset + checksumBlockBytes, size}} {
		actual, err := computeChecksum(in, part.start, part.end)
		if err != nil {
			return true, err
		}
		if actual != binary.LittleEndian.Uint32(block[len(checksumMarker)+4*i:]) {
			return true, &ChecksumError{part.name}
		}
	}
	return true, nil
}

// expectsChecksumBlock reports whether file was written by corank with space for
// a checksum block after its last column chunk or page index, which ends before footerOffset.
func expectsChecksumBlock(file *parquet.File, footerOffset int64) bool {
	metadata := file.Metadata()
	dataEnd := int64(len(Magic))
	for _, group := range metadata.RowGroups {
		dataEnd = max(dataEnd, group.FileOffset+group.TotalCompressedSize)
		for _, chunk := range group.Columns {
			dataEnd = max(dataEnd, chunk.OffsetIndexOffset+int64(chunk.OffsetIndexLength))
		}
	}
	return metadata.CreatedBy == createdBy && footerOffset-dataEnd == checksumBlockBytes
}

// Open parses the footer of a standalone file of size bytes. If the file has a
// checksum block, Open first reads all of it, and returns a *ChecksumError on a mismatch.
func Open(in io.ReaderAt, size int64) (*parquet.File, error) {
	hasChecksums, err := verifyChecksums(in, size)
	if err != nil {
		return nil, err
	}
	file, err := OpenUnchecked(in, size)
	if err != nil || hasChecksums {
		return file, err
	}
	footerOffset, err := findFooter(in, size)
	if err != nil {
		return nil, err
	}
	if expectsChecksumBlock(file, footerOffset) {
		return nil, &ChecksumError{"checksum block"}
	}
	return file, nil
}

// HasChecksums reports whether a file of size bytes has a checksum block.
func HasChecksums(in io.ReaderAt, size int64) bool {
	block, _, _ := readChecksumBlock(in, size)
	return block != nil
}

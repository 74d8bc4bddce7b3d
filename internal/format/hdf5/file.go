// Package hdf5 reads the subset of HDF5 that AnnData and Cell Ranger write by default.
//
// It implements these structures of the HDF5 File Format Specification 3.0:
//
//   - superblock versions 0 and 1, and object header version 1;
//   - groups as symbol tables or as link messages, compact or in a fractal heap;
//   - compact, contiguous and chunked datasets of at most two dimensions, with
//     the deflate, shuffle, Fletcher-32 and LZF filters;
//   - integer, floating-point, enumeration and string types.
//
// Any other structure gives an ErrUnsupported that names it. Every address and
// size is validated before use, so a corrupt file gives an ErrCorrupt, and no
// allocation exceeds the file's size or the limit that is passed to Open.
package hdf5

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

// Signature is the first eight bytes of an HDF5 file that has no user block.
const Signature = "\x89HDF\r\n\x1a\n"

var (
	// ErrCorrupt reports a file that is truncated or violates the format.
	ErrCorrupt = errors.New("corrupt HDF5 file")
	// ErrUnsupported reports a valid structure that this package does not implement.
	ErrUnsupported = errors.New("unsupported HDF5 feature")
	// ErrBufferLimit reports a structure that is larger than the limit that is passed to Open.
	ErrBufferLimit = errors.New("exceeds the buffer limit")
)

func corruptf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrCorrupt, fmt.Sprintf(format, args...))
}

func unsupportedf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnsupported, fmt.Sprintf(format, args...))
}

// undefinedAddress marks a structure that has not been allocated.
const undefinedAddress = math.MaxUint64

// file is the source of all objects that derive from one call of Open.
type file struct {
	source         io.ReaderAt
	size           uint64
	maxBufferBytes uint64
}

// Open returns the root group of the HDF5 file in source, which has size bytes.
// maxBufferBytes bounds each buffer of decompressed data.
func Open(source io.ReaderAt, size, maxBufferBytes int64) (*Object, error) {
	const maxSuperblockBytes = 100
	f := &file{source: source, size: uint64(size), maxBufferBytes: uint64(maxBufferBytes)}
	d, err := f.readStructure(0, min(maxSuperblockBytes, f.size), Signature)
	if err != nil {
		return nil, err
	}
	version := d.uint8()
	if version > 1 {
		return nil, unsupportedf("superblock version %d, which libver='latest' selects", version)
	}
	d.skip(4)
	addressBytes := d.uint8()
	lengthBytes := d.uint8()
	d.skip(9 + 4*int(version))
	baseAddress := d.uint64()
	d.skip(8)
	endAddress := d.uint64()
	d.skip(16)
	rootAddress := d.uint64()
	switch {
	case d.overrun:
		return nil, corruptf("the superblock is truncated")
	case addressBytes != 8 || lengthBytes != 8:
		return nil, unsupportedf("%d-byte addresses with %d-byte lengths", addressBytes, lengthBytes)
	case baseAddress != 0:
		return nil, unsupportedf("base address %d", baseAddress)
	case endAddress > f.size:
		return nil, corruptf("truncated to %d of %d bytes", f.size, endAddress)
	}
	return f.readObject(rootAddress, "/")
}

// checkRange returns an ErrCorrupt unless the file contains length bytes at address.
func (f *file) checkRange(address, length uint64) error {
	if address > f.size || length > f.size-address {
		return corruptf("%d bytes at address %d are outside the file of %d bytes", length, address, f.size)
	}
	return nil
}

// readInto fills buffer from address.
func (f *file) readInto(buffer []byte, address uint64) error {
	if err := f.checkRange(address, uint64(len(buffer))); err != nil {
		return err
	}
	_, err := io.ReadFull(io.NewSectionReader(f.source, int64(address), int64(len(buffer))), buffer)
	return err
}

// read returns the length bytes at address.
func (f *file) read(address, length uint64) ([]byte, error) {
	if err := f.checkRange(address, length); err != nil {
		return nil, err
	}
	if err := f.checkBufferSize(length, "a block of metadata"); err != nil {
		return nil, err
	}
	buffer := make([]byte, length)
	return buffer, f.readInto(buffer, address)
}

// checkBufferSize returns an ErrBufferLimit if byteCount, the size of what description names, exceeds the limit.
func (f *file) checkBufferSize(byteCount uint64, description string) error {
	if byteCount > f.maxBufferBytes {
		return fmt.Errorf("%s of %d bytes %w of %d", description, byteCount, ErrBufferLimit, f.maxBufferBytes)
	}
	return nil
}

// readStructure returns a decoder of the length bytes at address, positioned after signature.
func (f *file) readStructure(address, length uint64, signature string) (*decoder, error) {
	data, err := f.read(address, length)
	if err != nil {
		return nil, err
	}
	rest, found := bytes.CutPrefix(data, []byte(signature))
	if !found {
		return nil, corruptf("expected the signature %q at address %d", signature, address)
	}
	return &decoder{data: rest}, nil
}

// decoder reads little-endian fields. A read past the end sets overrun, and returns zero or nil.
type decoder struct {
	data    []byte
	overrun bool
}

func (d *decoder) bytes(length int) []byte {
	if length < 0 || length > len(d.data) {
		d.overrun = true
		d.data = nil
		return nil
	}
	field := d.data[:length:length]
	d.data = d.data[length:]
	return field
}

func (d *decoder) skip(length int) { d.bytes(length) }

// uint reads an unsigned integer of length bytes, which is at most 8.
func (d *decoder) uint(length int) uint64 {
	var padded [8]byte
	copy(padded[:], d.bytes(length))
	return binary.LittleEndian.Uint64(padded[:])
}

func (d *decoder) uint8() uint8   { return uint8(d.uint(1)) }
func (d *decoder) uint16() uint16 { return uint16(d.uint(2)) }
func (d *decoder) uint32() uint32 { return uint32(d.uint(4)) }
func (d *decoder) uint64() uint64 { return d.uint(8) }

// paddedBytes reads length bytes, and skips the padding to a multiple of eight.
func (d *decoder) paddedBytes(length int) []byte {
	field := d.bytes(length)
	d.skip(-length & 7)
	return field
}

// cString returns the bytes of data before the first NUL.
func cString(data []byte) string {
	text, _, _ := bytes.Cut(data, []byte{0})
	return string(text)
}

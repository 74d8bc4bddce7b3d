package hdf5

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/zlib"
)

// The registered IDs of the supported filters.
const (
	deflateFilter    = 1
	shuffleFilter    = 2
	fletcher32Filter = 3
	lzfFilter        = 32000
)

const checksumBytes = 4

// parseFilters returns the filter IDs of a filter pipeline message, which may be nil.
func parseFilters(d *decoder) (ids []uint16, err error) {
	const firstThirdPartyID = 256
	if d == nil {
		return nil, nil
	}
	isVersion1 := d.uint8() == 1
	filterCount := d.uint8()
	readField := d.bytes
	if isVersion1 {
		d.skip(6)
		readField = d.paddedBytes
	}
	for range filterCount {
		id := d.uint16()
		nameLength := 0
		if isVersion1 || id >= firstThirdPartyID {
			nameLength = int(d.uint16())
		}
		d.skip(2)
		parameterCount := int(d.uint16())
		name := cString(readField(nameLength))
		readField(4 * parameterCount)
		if d.overrun {
			return nil, corruptf("a filter pipeline is truncated")
		}
		if !slices.Contains([]uint16{deflateFilter, shuffleFilter, fletcher32Filter, lzfFilter}, id) {
			return nil, unsupportedf("the compression filter %d (%q); gzip and lzf are supported", id, name)
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// pipeline reverses the filters of a dataset, and reuses its buffers between chunks.
type pipeline struct {
	filterIDs     []uint16
	input, output []byte
	inflater      io.ReadCloser
}

// readChunk returns the chunkBytes decoded bytes of c. They are valid until the next call.
func (p *pipeline) readChunk(f *file, c chunk, chunkBytes, elementBytes int) ([]byte, error) {
	if err := f.checkBufferSize(uint64(c.storedBytes), "a chunk"); err != nil {
		return nil, err
	}
	p.input = slices.Grow(p.input[:0], int(c.storedBytes))[:c.storedBytes]
	if err := f.readInto(p.input, c.address); err != nil {
		return nil, err
	}
	// A checksum that was appended before compression is part of the decompressed data.
	maxBytes := chunkBytes + checksumBytes
	for i, id := range slices.Backward(p.filterIDs) {
		if c.skippedFilters>>i&1 != 0 {
			continue
		}
		var err error
		switch id {
		case deflateFilter:
			p.output, err = p.inflate(p.output[:0], p.input, maxBytes)
		case lzfFilter:
			p.output, err = decompressLZF(p.output[:0], p.input, maxBytes)
		case shuffleFilter:
			p.output = unshuffle(p.output[:0], p.input, elementBytes)
		case fletcher32Filter:
			p.output, err = stripChecksum(p.output[:0], p.input)
		}
		if err != nil {
			return nil, corruptf("the chunk at address %d: %v", c.address, err)
		}
		p.input, p.output = p.output, p.input
	}
	if len(p.input) != chunkBytes {
		return nil, corruptf("the chunk at address %d has %d bytes, expected %d", c.address, len(p.input), chunkBytes)
	}
	return p.input, nil
}

// inflate decompresses the zlib stream input into the empty slice output, up to maxBytes+1 bytes.
func (p *pipeline) inflate(output, input []byte, maxBytes int) ([]byte, error) {
	var err error
	if resetter, ok := p.inflater.(zlib.Resetter); ok {
		err = resetter.Reset(bytes.NewReader(input), nil)
	} else {
		p.inflater, err = zlib.NewReader(bytes.NewReader(input))
	}
	if err != nil {
		p.inflater = nil
		return nil, err
	}
	buffer := bytes.NewBuffer(output)
	_, err = buffer.ReadFrom(io.LimitReader(p.inflater, int64(maxBytes)+1))
	return buffer.Bytes(), err
}

// decompressLZF decompresses input into the empty slice output, up to about maxBytes bytes.
//
// The top three bits of a control byte are 0 for a literal run, whose length less one is in the
// other bits. Otherwise they are the length less two of a back reference, extended by a further
// byte if they are 7. The other bits and the next byte then give the distance less one.
func decompressLZF(output, input []byte, maxBytes int) ([]byte, error) {
	errInvalid := errors.New("invalid LZF data")
	d := decoder{data: input}
	for len(d.data) > 0 && len(output) <= maxBytes {
		control := int(d.uint8())
		length := control >> 5
		if length == 0 {
			output = append(output, d.bytes(control+1)...)
			continue
		}
		if length == 7 {
			length += int(d.uint8())
		}
		start := len(output) - (control&0x1f<<8 | int(d.uint8())) - 1
		if start < 0 {
			return nil, errInvalid
		}
		for i := range length + 2 { // The source may overlap the destination.
			output = append(output, output[start+i])
		}
	}
	if d.overrun {
		return nil, errInvalid
	}
	return output, nil
}

// unshuffle transposes input from byte planes to elements, into the empty slice output.
func unshuffle(output, input []byte, elementBytes int) []byte {
	output = append(output, input...) // Bytes after the last complete element are not shuffled.
	count := len(input) / elementBytes
	for plane := range elementBytes {
		for i, value := range input[plane*count:][:count] {
			output[i*elementBytes+plane] = value
		}
	}
	return output
}

// stripChecksum verifies the Fletcher-32 checksum at the end of input, and appends the data before it to output.
func stripChecksum(output, input []byte) ([]byte, error) {
	const modulus = 1<<16 - 1
	errMismatch := errors.New("checksum mismatch")
	if len(input) < checksumBytes {
		return nil, errMismatch
	}
	data := input[:len(input)-checksumBytes]
	var sum, sumOfSums uint32
	for word := range slices.Chunk(data, 2) {
		var padded [2]byte
		copy(padded[:], word)
		sum = (sum + uint32(binary.BigEndian.Uint16(padded[:]))) % modulus
		sumOfSums = (sumOfSums + sum) % modulus
	}
	// The library uses end-around carry, in which 0xffff also represents 0.
	stored := binary.LittleEndian.Uint32(input[len(data):])
	if stored&0xffff%modulus != sum || stored>>16%modulus != sumOfSums {
		return nil, errMismatch
	}
	return append(output, data...), nil
}

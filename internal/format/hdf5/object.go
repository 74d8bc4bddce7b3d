package hdf5

import (
	"fmt"
	"slices"
)

// The types of object header messages.
const (
	dataspaceMessage     = 0x01
	linkInfoMessage      = 0x02
	datatypeMessage      = 0x03
	fillValueMessage     = 0x05
	linkMessage          = 0x06
	externalFilesMessage = 0x07
	layoutMessage        = 0x08
	filtersMessage       = 0x0b
	attributeMessage     = 0x0c
	continuationMessage  = 0x10
	symbolTableMessage   = 0x11
)

// Object is a group or a dataset.
type Object struct {
	// Path is the absolute path by which the object was reached.
	Path string

	file *file
	// messages holds the bodies of the header's messages, by type.
	messages map[uint16][][]byte
	// links maps the names of a group's members to their addresses. It is nil until it is loaded.
	links map[string]uint64
}

// readObject parses the version 1 object header at address.
func (f *file) readObject(address uint64, path string) (*Object, error) {
	const prefixBytes, messagePrefixBytes, sharedFlag = 16, 8, 0x02
	o := &Object{Path: path, file: f, messages: map[uint16][][]byte{}}
	prefix, err := f.readStructure(address, prefixBytes, "")
	if err != nil {
		return nil, o.wrapError(err)
	}
	if cString(prefix.data[:4]) == "OHDR" {
		return nil, o.wrapError(unsupportedf("object header version 2, which libver='latest' or track_order selects"))
	}
	if version := prefix.uint8(); version != 1 {
		return nil, o.wrapError(corruptf("object header version %d", version))
	}
	prefix.skip(7)
	type block struct{ address, length uint64 }
	blocks := []block{{address + prefixBytes, uint64(prefix.uint32())}}
	visited := map[uint64]bool{}
	var totalBytes uint64
	for i := 0; i < len(blocks); i++ {
		d, err := f.readStructure(blocks[i].address, blocks[i].length, "")
		if err != nil {
			return nil, o.wrapError(err)
		}
		totalBytes += blocks[i].length
		if visited[blocks[i].address] || totalBytes > min(f.size, f.maxBufferBytes) {
			return nil, o.wrapError(corruptf("the blocks of the object header overlap"))
		}
		visited[blocks[i].address] = true
		for len(d.data) >= messagePrefixBytes {
			messageType := d.uint16()
			length := d.uint16()
			flags := d.uint8()
			d.skip(3)
			body := d.bytes(int(length))
			switch {
			case d.overrun:
				return nil, o.wrapError(corruptf("a header message of %d bytes exceeds its block", length))
			case flags&sharedFlag != 0:
				return nil, o.wrapError(unsupportedf("shared header messages"))
			case messageType == continuationMessage:
				continuation := decoder{data: body}
				blocks = append(blocks, block{continuation.uint64(), continuation.uint64()})
			default:
				o.messages[messageType] = append(o.messages[messageType], body)
			}
		}
	}
	return o, nil
}

// wrapError prefixes err with the object's path. It returns nil if err is nil.
func (o *Object) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", o.Path, err)
}

// message returns a decoder of the first message of messageType, or nil if there is none.
func (o *Object) message(messageType uint16) *decoder {
	if bodies := o.messages[messageType]; len(bodies) > 0 {
		return &decoder{data: bodies[0]}
	}
	return nil
}

// IsDataset reports whether the object holds an array.
func (o *Object) IsDataset() bool { return o.message(layoutMessage) != nil }

// Attribute returns the attribute called name, or nil if the object has none of that name.
func (o *Object) Attribute(name string) (*Array, error) {
	for _, body := range o.messages[attributeMessage] {
		d := &decoder{data: body}
		version := d.uint8()
		d.skip(1)
		lengths := []int{int(d.uint16()), int(d.uint16()), int(d.uint16())}
		readField := d.bytes
		switch version {
		case 1:
			readField = d.paddedBytes
		case 3:
			d.skip(1) // the character set of the name
		}
		attributeName := cString(readField(lengths[0]))
		datatype := readField(lengths[1])
		dataspace := readField(lengths[2])
		if d.overrun {
			return nil, o.wrapError(corruptf("an attribute is truncated"))
		}
		if attributeName != name {
			continue
		}
		array, err := o.newArray(&decoder{data: datatype}, &decoder{data: dataspace})
		if err == nil {
			err = array.setCompactData(slices.Clip(d.data))
		}
		if err != nil {
			return nil, o.wrapError(fmt.Errorf("attribute %q: %w", name, err))
		}
		return array, nil
	}
	return nil, nil
}

package hdf5

import (
	"fmt"
	"strings"
)

// maxElementCount bounds the length of an array, so that no size overflows.
const maxElementCount = 1 << 44

// Array is the value of a dataset or an attribute. It is not safe for concurrent use; each
// goroutine can get its own from Object.Dataset.
type Array struct {
	Kind Kind
	// Shape is empty for a scalar.
	Shape []int64
	// Len is the number of elements.
	Len int64
	// ChunkLen is the number of consecutive elements that are decompressed together, and at least 1.
	ChunkLen int64

	object   *Object
	datatype datatype
	// readElements returns the bytes of at least one and at most maxCount elements, starting at
	// the row-major index first. They are valid until the next call.
	readElements func(first, maxCount int64) ([]byte, error)
}

// newArray returns an array without storage, from its datatype and dataspace messages.
func (o *Object) newArray(datatypeBody, dataspace *decoder) (*Array, error) {
	const nullDataspace = 2
	t, err := parseDatatype(datatypeBody)
	if err != nil {
		return nil, err
	}
	if err := o.file.checkBufferSize(uint64(t.size), "an element"); err != nil {
		return nil, err
	}
	a := &Array{Kind: t.kind, Len: 1, ChunkLen: 1, object: o, datatype: t}
	version := dataspace.uint8()
	rank := dataspace.uint8()
	dataspace.skip(1)
	if version == 1 {
		dataspace.skip(5)
	} else if dataspace.uint8() == nullDataspace {
		a.Len = 0
	}
	for range rank {
		length := dataspace.uint64()
		if float64(length)*float64(max(1, a.Len))*float64(t.size) > maxElementCount {
			return nil, corruptf("a dimension has the length %d", length)
		}
		a.Shape = append(a.Shape, int64(length))
		a.Len *= int64(length)
	}
	if dataspace.overrun {
		return nil, corruptf("a dataspace is truncated")
	}
	return a, nil
}

// Dataset returns the array that a dataset holds.
func (o *Object) Dataset() (*Array, error) {
	datatypeBody := o.message(datatypeMessage)
	dataspace := o.message(dataspaceMessage)
	switch {
	case !o.IsDataset() || datatypeBody == nil || dataspace == nil:
		return nil, o.wrapError(corruptf("expected a dataset"))
	case o.message(externalFilesMessage) != nil:
		return nil, o.wrapError(unsupportedf("data in external files"))
	}
	a, err := o.newArray(datatypeBody, dataspace)
	if err == nil {
		err = a.parseLayout(o.message(layoutMessage))
	}
	if err != nil {
		return nil, o.wrapError(err)
	}
	return a, nil
}

// parseLayout sets readElements from a data layout message.
func (a *Array) parseLayout(d *decoder) error {
	const compactLayout, contiguousLayout, chunkedLayout = 0, 1, 2
	if version := d.uint8(); version != 3 {
		return unsupportedf("data layout version %d", version)
	}
	switch class := d.uint8(); class {
	case compactLayout:
		return a.setCompactData(d.bytes(int(d.uint16())))
	case contiguousLayout:
		return a.setContiguousData(d.uint64())
	case chunkedLayout:
		reader, err := newChunkReader(a, d)
		if err == nil {
			a.readElements = reader.readElements
			a.ChunkLen = max(1, reader.chunkRows*reader.columnCount)
		}
		return err
	default:
		return unsupportedf("data layout class %d", class)
	}
}

func (a *Array) setCompactData(data []byte) error {
	size := int64(a.datatype.size)
	if int64(len(data)) < a.Len*size {
		return corruptf("%d bytes hold %d elements of %d bytes", len(data), a.Len, size)
	}
	a.readElements = func(first, maxCount int64) ([]byte, error) { return data[first*size:][:maxCount*size], nil }
	return nil
}

func (a *Array) setContiguousData(address uint64) error {
	const bufferBytes = 256 << 10
	f := a.object.file
	size := int64(a.datatype.size)
	switch {
	case a.Len == 0:
		return nil
	case address == undefinedAddress:
		return unsupportedf("a dataset that was never written")
	}
	if err := f.checkRange(address, uint64(a.Len*size)); err != nil {
		return err
	}
	bufferCount := max(1, min(a.Len, bufferBytes/size))
	buffer := make([]byte, bufferCount*size)
	a.readElements = func(first, maxCount int64) ([]byte, error) {
		data := buffer[:min(maxCount, bufferCount)*size]
		return data, f.readInto(data, address+uint64(first*size))
	}
	return nil
}

// ReadNumbers fills out with the elements from the row-major index first on. Reading in
// ascending order decompresses each chunk once.
func (a *Array) ReadNumbers[T int64 | float64](first int64, out []T) error {
	if a.Kind == String {
		return fmt.Errorf("%s holds strings, expected numbers", a.object.Path)
	}
	if first < 0 || first+int64(len(out)) > a.Len {
		return fmt.Errorf("%s has %d elements, expected at least %d", a.object.Path, a.Len, first+int64(len(out)))
	}
	for len(out) > 0 {
		data, err := a.readElements(first, int64(len(out)))
		if err != nil {
			return a.object.wrapError(err)
		}
		count := len(data) / a.datatype.size
		decodeNumbers(a.datatype, data, out[:count])
		out = out[count:]
		first += int64(count)
	}
	return nil
}

// ReadAllNumbers returns all elements of an array of numbers.
func (a *Array) ReadAllNumbers[T int64 | float64]() ([]T, error) {
	if err := a.object.file.checkBufferSize(8*uint64(a.Len), "an array"); err != nil {
		return nil, a.object.wrapError(err)
	}
	values := make([]T, a.Len)
	return values, a.ReadNumbers(0, values)
}

// ElementBits returns the stored size of an element.
func (a *Array) ElementBits() int { return 8 * a.datatype.size }

// IsEnumeration reports whether the elements are an enumeration, as h5py's booleans are.
func (a *Array) IsEnumeration() bool { return a.datatype.isEnumeration }

// ReadStrings returns all elements of an array of strings.
func (a *Array) ReadStrings() ([]string, error) {
	const stringHeaderBytes = 16
	if a.Len > 0 && a.Kind != String {
		return nil, fmt.Errorf("%s holds numbers, expected strings", a.object.Path)
	}
	f := a.object.file
	heap := globalHeap{file: f}
	totalBytes := uint64(a.Len) * stringHeaderBytes
	if err := f.checkBufferSize(totalBytes, "a string array"); err != nil {
		return nil, a.object.wrapError(err)
	}
	texts := make([]string, 0, a.Len)
	for first := int64(0); first < a.Len; first = int64(len(texts)) {
		data, err := a.readElements(first, a.Len-first)
		for ; err == nil && len(data) > 0; data = data[a.datatype.size:] {
			element := data[:a.datatype.size]
			if a.datatype.isVariableLength {
				if element, err = heap.resolve(element); err != nil {
					break
				}
			}
			text := cString(element)
			if a.datatype.isSpacePadded {
				text = strings.TrimRight(text, " ")
			}
			texts = append(texts, text)
			totalBytes += uint64(len(text))
			err = f.checkBufferSize(totalBytes, "a string array")
		}
		if err != nil {
			return nil, a.object.wrapError(err)
		}
	}
	return texts, nil
}

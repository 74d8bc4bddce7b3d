package hdf5

import (
	"encoding/binary"
	"math"
	"slices"
)

// Kind classifies the elements of an array.
type Kind int

// The kinds of element. An enumeration, such as h5py's boolean, is an Integer.
const (
	Integer Kind = iota
	Float
	String
)

// The classes of a datatype message.
const (
	fixedPointClass     = 0
	floatingPointClass  = 1
	stringClass         = 3
	bitFieldClass       = 4
	compoundClass       = 6
	enumerationClass    = 8
	variableLengthClass = 9
)

// heapReferenceBytes is the size of a variable-length string's length, heap address and heap index.
const heapReferenceBytes = 16

// datatype describes the encoding of one element.
type datatype struct {
	kind             Kind
	size             int
	isBigEndian      bool
	isSigned         bool
	isVariableLength bool
	isSpacePadded    bool
	isEnumeration    bool
}

// parseDatatype decodes a datatype message.
func parseDatatype(d *decoder) (datatype, error) {
	class := d.uint8() & 0x0f
	bits := d.uint(3)
	t := datatype{size: int(d.uint32()), isBigEndian: bits&0x01 != 0}
	if d.overrun || t.size == 0 {
		return t, corruptf("a datatype is truncated or has size 0")
	}
	switch class {
	case enumerationClass:
		if len(d.data) > 0 && d.data[0]&0x0f != fixedPointClass {
			return t, corruptf("the base type of an enumeration is not an integer")
		}
		base, err := parseDatatype(d)
		base.isEnumeration = true
		return base, err
	case fixedPointClass, bitFieldClass, floatingPointClass:
		validSizes := []int{1, 2, 4, 8}
		t.isSigned = class == fixedPointClass && bits&0x08 != 0
		bitOffset := d.uint16()
		precision := int(d.uint16())
		if class == floatingPointClass {
			t.kind = Float
			d.skip(1)
			// Only IEEE 754 formats are supported, which the exponent's width identifies.
			validSizes = map[uint8][]int{5: {2}, 8: {4}, 11: {8}}[d.uint8()]
		}
		if !slices.Contains(validSizes, t.size) || bitOffset != 0 || precision != 8*t.size {
			return t, unsupportedf("numbers of %d bits in %d bytes", precision, t.size)
		}
	case stringClass:
		t.kind = String
		t.isSpacePadded = bits&0x0f == 2
	case variableLengthClass:
		t.kind = String
		t.isVariableLength = true
		if bits&0x0f != 1 || t.size != heapReferenceBytes {
			return t, unsupportedf("variable-length sequences")
		}
	case compoundClass:
		return t, unsupportedf("compound types, which anndata wrote before version 0.7")
	default:
		return t, unsupportedf("datatype class %d", class)
	}
	return t, nil
}

// decodeNumbers converts len(out) elements of data, which has the type t, to out.
func decodeNumbers[T int64 | float64](t datatype, data []byte, out []T) {
	if t.isBigEndian {
		data = slices.Clone(data)
		for element := range slices.Chunk(data, t.size) {
			slices.Reverse(element)
		}
	}
	switch {
	case t.kind == Float && t.size == 8:
		for i := range out {
			out[i] = T(math.Float64frombits(binary.LittleEndian.Uint64(data[8*i:])))
		}
	case t.kind == Float && t.size == 4:
		for i := range out {
			out[i] = T(math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:])))
		}
	case t.kind == Float:
		for i := range out {
			out[i] = T(decodeFloat16(binary.LittleEndian.Uint16(data[2*i:])))
		}
	case t.isSigned && t.size == 4:
		for i := range out {
			out[i] = T(int32(binary.LittleEndian.Uint32(data[4*i:])))
		}
	case t.isSigned && t.size == 8:
		for i := range out {
			out[i] = T(int64(binary.LittleEndian.Uint64(data[8*i:])))
		}
	default:
		d := decoder{data: data}
		unusedBits := 64 - 8*t.size
		for i := range out {
			value := d.uint(t.size)
			if t.isSigned {
				out[i] = T(int64(value<<unusedBits) >> unusedBits)
			} else {
				out[i] = T(value)
			}
		}
	}
}

// decodeFloat16 converts an IEEE 754 half-precision number. Arrow's float16 package
// is not used because it misreads subnormal numbers.
func decodeFloat16(bits uint16) float32 {
	const exponentMask16, exponentMask32 = 0x7c00, 0x7f800000
	widened := uint32(bits>>15)<<31 | uint32(bits&0x7fff)<<13
	if bits&exponentMask16 == exponentMask16 {
		return math.Float32frombits(widened | exponentMask32) // infinity or NaN
	}
	return math.Float32frombits(widened) * 0x1p112 // The exponent biases are 15 and 127.
}

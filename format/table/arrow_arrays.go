package table

import (
	"slices"
	"unsafe"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/corank/corank/internal/format/parquetfile"
	"github.com/corank/corank/internal/scratch"
)

// arrayBuffers provides the memory of one record's arrays. The zero value is ready for use.
type arrayBuffers struct {
	buffers   [][]uint64
	usedCount int
}

// allocate returns count values of arbitrary contents, which are valid until reset.
func (b *arrayBuffers) allocate[T any](count int) []T {
	if b.usedCount == len(b.buffers) {
		b.buffers = append(b.buffers, nil)
	}
	buffer := &b.buffers[b.usedCount]
	b.usedCount++
	if len(scratch.Cast[T](*buffer)) < count {
		*buffer = make([]uint64, (count*int(unsafe.Sizeof(*new(T)))+7)/8)
	}
	return scratch.Cast[T](*buffer)[:count]
}

// reset makes the memory available for the next record.
func (b *arrayBuffers) reset() { b.usedCount = 0 }

// arrayBuilder returns the rows [start, end) of a column. The array shares the memory of a numeric
// column, and takes any other memory from buffers.
type arrayBuilder func(start, end int, buffers *arrayBuffers) arrow.Array

// Record returns the batch as an Arrow record, which shares the memory of its numeric columns.
func (b Batch) Record() arrow.Record { return b.newRecordBuilder()(0, b.RowCount(), new(arrayBuffers)) }

// newRecordBuilder returns the equivalent of an arrayBuilder for all columns.
func (b Batch) newRecordBuilder() func(start, end int, buffers *arrayBuffers) arrow.Record {
	builders := make([]arrayBuilder, len(b))
	for i, column := range b {
		builders[i] = column.Values.newArrayBuilder()
	}
	return func(start, end int, buffers *arrayBuffers) arrow.Record {
		fields := make([]arrow.Field, len(b))
		columns := make([]arrow.Array, len(b))
		for i, column := range b {
			columns[i] = builders[i](start, end, buffers)
			fields[i] = arrow.Field{Name: column.Name, Type: columns[i].DataType(), Nullable: true}
		}
		return array.NewRecord(arrow.NewSchema(fields, nil), columns, int64(end-start))
	}
}

func (t Texts) newArrayBuilder() arrayBuilder {
	return func(start, end int, buffers *arrayBuffers) arrow.Array {
		return packTexts(buffers, end-start, func(row int) string { return t[start+row] })
	}
}

// packTexts returns the array of getText(row) for each row in [0, rowCount).
func packTexts(buffers *arrayBuffers, rowCount int, getText func(row int) string) arrow.Array {
	offsets := buffers.allocate[int32](rowCount + 1)
	offsets[0] = 0
	for row := range rowCount {
		offsets[row+1] = offsets[row] + int32(len(getText(row)))
	}
	data := buffers.allocate[byte](int(offsets[rowCount]))
	for row := range rowCount {
		copy(data[offsets[row]:], getText(row))
	}
	return newTextArray(offsets, data)
}

func (c Coded) newArrayBuilder() arrayBuilder {
	if len(c.Codes) >= len(c.Texts)/4 {
		maxLength := 0
		for _, text := range c.Texts {
			maxLength = max(maxLength, len(text))
		}
		switch {
		case maxLength < 16:
			return newSlotBuilder[[16]byte](c, maxLength)
		case maxLength < 32:
			return newSlotBuilder[[32]byte](c, maxLength)
		case maxLength < 64:
			return newSlotBuilder[[64]byte](c, maxLength)
		}
	}
	return func(start, end int, buffers *arrayBuffers) arrow.Array {
		return packTexts(buffers, end-start, func(row int) string { return c.Texts[c.Codes[start+row]] })
	}
}

// textSlot is a padded text, whose length is the last byte.
type textSlot interface{ [16]byte | [32]byte | [64]byte }

// newSlotBuilder returns the arrayBuilder of c, whose longest text has maxLength bytes, fewer than a Slot.
func newSlotBuilder[Slot textSlot](c Coded, maxLength int) arrayBuilder {
	slots := make([]Slot, len(c.Texts))
	for code, text := range c.Texts {
		copy(scratch.Cast[byte](slots[code:code+1]), text)
		slots[code][len(slots[code])-1] = byte(len(text))
	}
	return func(start, end int, buffers *arrayBuffers) arrow.Array {
		return expandCodes(c.Codes[start:end], slots, maxLength, buffers)
	}
}

// expandCodes returns the array of slots[code] for each of codes. A row costs one look-up and one fixed-size move.
func expandCodes[Slot textSlot](codes []int32, slots []Slot, maxLength int, buffers *arrayBuffers) arrow.Array {
	var slot Slot
	offsets := buffers.allocate[int32](len(codes) + 1)
	data := buffers.allocate[byte](len(codes)*maxLength + len(slot))
	offsets[0] = 0
	ends := offsets[1:][:len(codes)]
	end := 0
	for row, code := range codes {
		source := &slots[code]
		*(*Slot)(unsafe.Pointer(&data[end])) = *source
		end += int((*source)[len(slot)-1])
		ends[row] = int32(end)
	}
	return newTextArray(offsets, data[:end])
}

func newTextArray(offsets []int32, data []byte) arrow.Array {
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(scratch.Cast[byte](offsets)), memory.NewBufferBytes(data)}
	return array.MakeFromData(array.NewData(arrow.BinaryTypes.String, len(offsets)-1, buffers, nil, 0, 0))
}

func (n Numbers[T]) newArrayBuilder() arrayBuilder {
	return func(start, end int, buffers *arrayBuffers) arrow.Array { return n[start:end].toArrowArray(buffers) }
}

func (n Numbers[T]) toArrowArray(buffers *arrayBuffers) arrow.Array {
	validityBitmap := buffers.allocate[byte]((len(n) + 7) / 8)
	memory.Set(validityBitmap, 0xff)
	nullCount := 0
	if n.mayHaveMissing() {
		for row, value := range n {
			if parquetfile.IsMissing(value) {
				bitutil.ClearBit(validityBitmap, row)
				nullCount++
			}
		}
	}
	data := []*memory.Buffer{memory.NewBufferBytes(validityBitmap), memory.NewBufferBytes(scratch.Cast[byte](n))}
	return array.MakeFromData(array.NewData(arrow.GetDataType[T](), len(n), data, nil, nullCount, 0))
}

// mayHaveMissing returns false only if no value is missing. It has no branch for each value: a NaN
// propagates through a sum, and MissingInt sets the sign bit of a bitwise OR.
func (n Numbers[T]) mayHaveMissing() bool {
	const laneCount = 8
	isInteger := T(1)/2 == 0
	var sum T
	var bits int64
	for ; len(n) >= laneCount; n = n[laneCount:] {
		if isInteger {
			bits |= int64(n[0]) | int64(n[1]) | int64(n[2]) | int64(n[3]) | int64(n[4]) | int64(n[5]) | int64(n[6]) | int64(n[7])
		} else {
			sum += (n[0] + n[1] + (n[2] + n[3])) + (n[4] + n[5] + (n[6] + n[7]))
		}
	}
	return bits < 0 || parquetfile.IsMissing(sum) || slices.ContainsFunc(n, parquetfile.IsMissing)
}

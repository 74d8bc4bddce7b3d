package arrowfile

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/corank/corank/internal/scratch"
)

var errBatchLayout = errors.New("a batch does not match its metadata")

// isDecodable reports whether decoder supports every column of schema.
func isDecodable(schema *arrow.Schema) bool {
	return schema.IsNativeEndian() && !slices.ContainsFunc(schema.Fields(), func(field arrow.Field) bool {
		return !isDecodableType(field.Type)
	})
}

func isDecodableType(dataType arrow.DataType) bool {
	switch id := dataType.ID(); id {
	case arrow.LIST, arrow.LARGE_LIST, arrow.FIXED_SIZE_LIST:
		return isDecodableType(dataType.(arrow.ListLikeType).Elem())
	case arrow.NULL, arrow.STRING_VIEW, arrow.BINARY_VIEW:
		return true
	default:
		return arrow.IsPrimitive(id) || arrow.IsDecimal(id) || arrow.IsBaseBinary(id)
	}
}

// decoder builds the arrays of one uncompressed record batch. Arrow's reader would copy every
// buffer twice, and cannot read a range of rows. Its methods panic on malformed input.
type decoder struct {
	// The slices of batchLayout lose their first element as each is used.
	batchLayout
	// body is the body of the message, which the arrays alias. If source is set, they
	// instead hold copies from it, of at most remainingBytes in total.
	body           []byte
	source         io.ReaderAt
	remainingBytes int64
}

// decodeRows returns the rows [start, end) of the batch, whose columns are those of schema.
func (d decoder) decodeRows(schema *arrow.Schema, start, end int64) arrow.Record {
	columns := make([]arrow.Array, schema.NumFields())
	for i := range columns {
		if d.nodes[0].length != d.rowCount {
			panic(errBatchLayout)
		}
		columns[i] = array.MakeFromData(d.decodeArray(schema.Field(i).Type, start, end))
	}
	return array.NewRecord(schema, columns, end-start)
}

// decodeArray returns the elements [start, end) of the next array, which has dataType.
func (d *decoder) decodeArray(dataType arrow.DataType, start, end int64) arrow.ArrayData {
	node := popFirst(&d.nodes)
	if start < 0 || end < start || end > node.length || node.length > math.MaxInt64/1024 {
		panic(errBatchLayout)
	}
	length := int(end - start)
	if dataType.ID() == arrow.NULL {
		return array.NewData(dataType, length, []*memory.Buffer{nil}, nil, length, 0)
	}
	validitySpan := popFirst(&d.spans)
	var validity []byte
	buffers := []*memory.Buffer{nil}
	nullCount := 0
	if node.nullCount != 0 {
		validity = d.readBits(validitySpan, start, end)
		buffers[0] = memory.NewBufferBytes(validity)
		nullCount = length - bitutil.CountSetBits(validity, 0, length)
	}
	var contents [][]byte
	var children []arrow.ArrayData
	switch dataType := dataType.(type) {
	case *arrow.FixedSizeListType:
		width := int64(dataType.Len())
		children = append(children, d.decodeArray(dataType.Elem(), start*width, end*width))
	case arrow.ListLikeType:
		offsets, first, last := d.readOffsets(dataType, start, end)
		contents = append(contents, offsets)
		children = append(children, d.decodeArray(dataType.Elem(), first, last))
	case arrow.BinaryViewDataType:
		contents = d.readViews(validity, start, end)
	case arrow.BinaryDataType:
		offsets, first, last := d.readOffsets(dataType, start, end)
		contents = append(contents, offsets, d.readBytes(popFirst(&d.spans), first, last))
	case *arrow.BooleanType:
		contents = append(contents, d.readBits(popFirst(&d.spans), start, end))
	case arrow.FixedWidthDataType:
		width := int64(dataType.BitWidth() / 8)
		contents = append(contents, d.readBytes(popFirst(&d.spans), start*width, end*width))
	}
	for _, content := range contents {
		buffers = append(buffers, memory.NewBufferBytes(content))
	}
	return array.NewData(dataType, length, buffers, children, nullCount, 0)
}

func popFirst[T any](values *[]T) T {
	if len(*values) == 0 {
		panic(errBatchLayout)
	}
	first := (*values)[0]
	*values = (*values)[1:]
	return first
}

// readBytes returns the bytes [start, end) of the buffer at span.
func (d *decoder) readBytes(span bufferSpan, start, end int64) []byte {
	if start < 0 || end < start || end > span.length || span.offset < 0 || span.length > d.bodyBytes-span.offset {
		panic(errBatchLayout)
	}
	if d.source == nil {
		return slices.Clip(d.body[span.offset:][start:end])
	}
	d.remainingBytes -= end - start
	if d.remainingBytes < 0 {
		panic(fmt.Errorf("a batch of %d MiB %w", d.bodyBytes>>20, ErrBatchTooLarge))
	}
	data := make([]byte, end-start)
	if _, err := io.ReadFull(io.NewSectionReader(d.source, span.offset+start, end-start), data); err != nil {
		panic(fmt.Errorf("cannot read a batch: %v", err)) //nolint:errorlint // io.EOF would pass for the end of the table.
	}
	return data
}

// readBits returns the bits [start, end) of the bitmap at span.
func (d *decoder) readBits(span bufferSpan, start, end int64) []byte {
	bits := d.readBytes(span, start/8, (end+7)/8)
	if start%8 == 0 {
		return bits
	}
	shifted := make([]byte, len(bits))
	bitutil.CopyBitmap(bits, int(start%8), int(end-start), shifted, 0)
	return shifted
}

// readOffsets returns the offsets of the elements [start, end) of a string or list array of
// dataType. They are relative to first, and refer to its values [first, last).
func (d *decoder) readOffsets(dataType arrow.DataType, start, end int64) (offsets []byte, first, last int64) {
	span := popFirst(&d.spans)
	width := int64(dataType.Layout().Buffers[1].ByteWidth)
	if start == end {
		return make([]byte, width), 0, 0 // An empty array may omit its one offset.
	}
	offsets = d.readBytes(span, start*width, (end+1)*width)
	if width == 4 {
		return rebaseOffsets(scratch.Cast[int32](offsets))
	}
	return rebaseOffsets(scratch.Cast[int64](offsets))
}

// rebaseOffsets returns offsets less their first, without modifying them, and their original first and last.
func rebaseOffsets[T int32 | int64](offsets []T) (rebased []byte, first, last int64) {
	base := offsets[0]
	last = int64(offsets[len(offsets)-1])
	if !slices.IsSorted(offsets) {
		panic(errBatchLayout)
	}
	if base != 0 {
		offsets = slices.Clone(offsets)
		for i := range offsets {
			offsets[i] -= base
		}
	}
	return scratch.Cast[byte](offsets), int64(base), last
}

// readViews returns the headers of the elements [start, end) of a string view array, and then the
// part of each data buffer that they refer to. validity is their bitmap, or nil.
func (d *decoder) readViews(validity []byte, start, end int64) [][]byte {
	const headerBytes = int64(arrow.ViewHeaderSizeBytes)
	contents := [][]byte{slices.Clone(d.readBytes(popFirst(&d.spans), start*headerBytes, end*headerBytes))}
	spans := d.spans[:popFirst(&d.variadicCounts)]
	d.spans = d.spans[len(spans):]
	headers := scratch.Cast[arrow.ViewHeader](contents[0])
	firsts := slices.Repeat([]int64{math.MaxInt32}, len(spans))
	lasts := make([]int64, len(spans))
	for i := range headers {
		header := &headers[i]
		if validity != nil && bitutil.BitIsNotSet(validity, i) {
			*header = arrow.ViewHeader{}
		}
		if !header.IsInline() {
			index := header.BufferIndex()
			firsts[index] = min(firsts[index], int64(header.BufferOffset()))
			lasts[index] = max(lasts[index], int64(header.BufferOffset())+int64(header.Len()))
		}
	}
	for i := range headers {
		if header := &headers[i]; !header.IsInline() {
			header.SetIndexOffset(header.BufferIndex(), header.BufferOffset()-int32(firsts[header.BufferIndex()]))
		}
	}
	for index, span := range spans {
		contents = append(contents, d.readBytes(span, min(firsts[index], lasts[index]), lasts[index]))
	}
	return contents
}

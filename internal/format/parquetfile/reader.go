package parquetfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/corank/corank/internal/parallel"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// OpenUnchecked parses the footer of a file of size bytes, and verifies no checksum. It is for a
// reader in that verifies spans itself.
func OpenUnchecked(in io.ReaderAt, size int64) (file *parquet.File, err error) {
	defer parallel.Recover(&err)
	return parquet.OpenFile(in, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
}

// ChunkBytes is about the memory that the footer takes for one column of one row group, read or written.
const ChunkBytes = 2 << 10

// FooterBytes estimates the memory that Open takes.
func FooterBytes(in io.ReaderAt, size int64) int64 {
	const storedChunkBytes = 70
	var length [4]byte
	_, _ = in.ReadAt(length[:], size-8) // Open reports a file that is too short.
	if stored := int64(binary.LittleEndian.Uint32(length[:])); stored <= size {
		return stored * ChunkBytes / storedChunkBytes
	}
	return 0
}

// Cursor reads a flat column chunk in order, a page at a time.
type Cursor struct {
	pages      parquet.Pages
	page       parquet.Page
	row        int // in the page
	valueIndex int // in the page, not counting nulls
	hasNulls   bool
	isUnsigned bool
}

// NewCursor returns a cursor at the chunk's first row.
func NewCursor(chunk parquet.ColumnChunk) *Cursor {
	c := &Cursor{pages: chunk.Pages()}
	if logical := chunk.Type().LogicalType(); logical != nil {
		integer, _ := logical.Value.(*format.IntType)
		c.isUnsigned = integer != nil && !integer.IsSigned
	}
	return c
}

// Close releases the cursor's buffers.
func (c *Cursor) Close() {
	parquet.Release(c.page)
	_ = c.pages.Close() // It only returns buffers.
}

// pageSegment is consecutive rows of one page.
type pageSegment struct {
	page       parquet.Page
	start, end int    // the page's values
	levels     []byte // 0 for each null row; nil if there is none
	rowCount   int
}

// readSegment returns the next rows of the current page, at most limit.
func (c *Cursor) readSegment(limit int) (pageSegment, error) {
	for c.page == nil || c.row == int(c.page.NumValues()) {
		parquet.Release(c.page)
		var err error
		c.row = 0
		c.valueIndex = 0
		if c.page, err = c.pages.ReadPage(); errors.Is(err, io.EOF) {
			return pageSegment{}, io.ErrUnexpectedEOF
		} else if err != nil {
			return pageSegment{}, err
		}
		c.hasNulls = c.page.NumNulls() > 0
	}
	segment := pageSegment{page: c.page, start: c.valueIndex, rowCount: min(limit, int(c.page.NumValues())-c.row)}
	if c.hasNulls {
		segment.levels = c.page.DefinitionLevels()[c.row:][:segment.rowCount]
		for _, level := range segment.levels {
			c.valueIndex += int(level)
		}
	} else {
		c.valueIndex += segment.rowCount
	}
	c.row += segment.rowCount
	segment.end = c.valueIndex
	return segment, nil
}

// Skip advances the cursor by count rows.
func (c *Cursor) Skip(count int) error {
	for count > 0 {
		segment, err := c.readSegment(count)
		if err != nil {
			return err
		}
		count -= segment.rowCount
	}
	return nil
}

// readColumn fills out with the next rows. decode writes the non-null values of a segment to its
// argument; readColumn then moves them to their rows, and stores null in the others.
func readColumn[T any](c *Cursor, out []T, null T, decode func(segment pageSegment, out []T) error) error {
	for len(out) > 0 {
		segment, err := c.readSegment(len(out))
		if err != nil {
			return err
		}
		if segment.end > segment.start {
			if err := decode(segment, out[:segment.end-segment.start]); err != nil {
				return err
			}
		}
		for row, value := len(segment.levels)-1, segment.end-segment.start; row >= 0; row-- {
			if segment.levels[row] == 0 {
				out[row] = null
			} else {
				value--
				out[row] = out[value]
			}
		}
		out = out[segment.rowCount:]
	}
	return nil
}

// ReadNumbers fills out from a numeric column, with null for each null.
func ReadNumbers[T Number](c *Cursor, out []T, null T) error {
	return readColumn(c, out, null, func(segment pageSegment, out []T) error {
		values := segment.page.Data()
		var codes []int32
		if dictionary := segment.page.Dictionary(); dictionary != nil {
			codes = values.Int32()[segment.start:segment.end]
			values = dictionary.Page().Data()
		}
		switch kind := segment.page.Type().Kind(); {
		case kind == parquet.Float:
			convertValues(out, values.Float(), codes, segment.start)
		case kind == parquet.Double:
			convertValues(out, values.Double(), codes, segment.start)
		case kind == parquet.Int32 && c.isUnsigned:
			convertValues(out, values.Uint32(), codes, segment.start)
		case kind == parquet.Int32:
			convertValues(out, values.Int32(), codes, segment.start)
		case kind == parquet.Int64 && c.isUnsigned:
			convertValues(out, values.Uint64(), codes, segment.start)
		case kind == parquet.Int64:
			convertValues(out, values.Int64(), codes, segment.start)
		default:
			return fmt.Errorf("a column of %s holds no numbers", segment.page.Type())
		}
		return nil
	})
}

func convertValues[To Number, From Number | uint32 | uint64](out []To, values []From, codes []int32, start int) {
	if codes == nil {
		for i, value := range values[start:][:len(out)] {
			out[i] = To(value)
		}
	}
	for i, code := range codes {
		out[i] = To(values[code])
	}
}

// ReadTexts fills out from a text column, with "" for each null.
func ReadTexts(c *Cursor, out []string) error {
	return readColumn(c, out, "", func(segment pageSegment, out []string) error {
		values := segment.page.Data()
		if dictionary := segment.page.Dictionary(); dictionary != nil {
			for i, code := range values.Int32()[segment.start:segment.end] {
				out[i] = string(dictionary.Index(code).ByteArray())
			}
			return nil
		}
		data, offsets := values.ByteArray()
		offsets = offsets[segment.start : segment.end+1]
		joined := string(data[offsets[0]:offsets[len(out)]])
		for i := range out {
			out[i] = joined[offsets[i]-offsets[0] : offsets[i+1]-offsets[0]]
		}
		return nil
	})
}

// ReadCoded reads a column that AddCoded wrote, as indexes into texts, which must be ascending.
func ReadCoded(c *Cursor, out []int32, texts []string) error {
	var codes []int32 // of each dictionary entry
	return readColumn(c, out, MissingInt32, func(segment pageSegment, out []int32) error {
		if codes == nil {
			entries := segment.page.Dictionary().Page().Data()
			data, offsets := entries.ByteArray()
			codes = make([]int32, len(offsets)-1)
			code := 0
			for i := range codes {
				for code < len(texts) && texts[code] != string(data[offsets[i]:offsets[i+1]]) {
					code++
				}
				if code == len(texts) {
					return fmt.Errorf("%q is not a known name", data[offsets[i]:offsets[i+1]])
				}
				codes[i] = int32(code)
			}
		}
		values := segment.page.Data()
		convertValues(out, codes, values.Int32()[segment.start:segment.end], 0)
		return nil
	})
}

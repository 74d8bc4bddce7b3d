package tablefile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/corank/corank/internal/format/parquetfile"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

type parquetBatch struct {
	group parquet.RowGroup
	// leaves holds the result of classifyParquetField for each column.
	leaves []*parquet.Column
	// partitionValues holds the value of each column after those.
	partitionValues []string
}

func (b parquetBatch) countRows() int { return int(b.group.NumRows()) }
func (parquetBatch) close()           {}

func (b parquetBatch) openCursor(index, firstRow int) (cursor, error) {
	if index >= len(b.leaves) {
		return constantCursor{b.partitionValues[index-len(b.leaves)]}, nil
	}
	leaf := b.leaves[index]
	if leaf == nil {
		return constantCursor{}, nil
	}
	chunk := b.group.ColumnChunks()[leaf.Index()]
	logicalType := getLogicalType(leaf.Type())
	kind := leaf.Type().Kind()
	_, isInteger := logicalType.(*format.IntType)
	_, isString := logicalType.(*format.StringType)
	isPlain := logicalType == nil && kind != parquet.Boolean && kind != parquet.Int96 && kind != parquet.FixedLenByteArray
	if leaf.MaxRepetitionLevel() == 0 && (isPlain || isInteger || isString) {
		cursor := pageCursor{parquetfile.NewCursor(chunk), kind}
		return cursor, cursor.pages.Skip(firstRow)
	}
	cursor := &valueCursor{values: parquet.NewColumnChunkValueReader(chunk), logicalType: logicalType}
	skipped := make([]string, 1)
	for range firstRow {
		if err := cursor.readTexts(skipped); err != nil {
			return nil, err
		}
	}
	return cursor, nil
}

// constantCursor reads a column that has the same text in every row, and no numbers.
type constantCursor struct{ text string }

func (constantCursor) close() {}

func (c constantCursor) readTexts(out []string) error {
	for i := range out {
		out[i] = c.text
	}
	return nil
}

func (c constantCursor) readNumbers(out []float64) error { return parseTexts(c, out) }

// pageCursor converts entire pages of strings, integers or floats.
type pageCursor struct {
	pages *parquetfile.Cursor
	kind  parquet.Kind
}

func (c pageCursor) close() { c.pages.Close() }

func (c pageCursor) readNumbers(out []float64) error {
	if c.kind == parquet.ByteArray {
		return parseTexts(c, out)
	}
	return parquetfile.ReadNumbers(c.pages, out, math.NaN())
}

func (c pageCursor) readTexts(out []string) error {
	switch c.kind {
	case parquet.ByteArray:
		return parquetfile.ReadTexts(c.pages, out)
	case parquet.Float, parquet.Double:
		numbers := make([]float64, len(out))
		err := c.readNumbers(numbers)
		for i, number := range numbers {
			out[i] = formatFloat(number)
		}
		return err
	}
	integers := make([]int64, len(out))
	err := parquetfile.ReadNumbers(c.pages, integers, math.MinInt64)
	for i, integer := range integers {
		out[i] = ""
		if integer != math.MinInt64 {
			out[i] = strconv.FormatInt(integer, 10)
		}
	}
	return err
}

// valueCursor formats values one by one. It reads lists and the less common logical types.
type valueCursor struct {
	values      parquet.ColumnChunkValueReader
	logicalType any
	buffer      [256]parquet.Value
	pending     []parquet.Value
}

func (c *valueCursor) close() { _ = c.values.Close() } // It only releases buffers.

func (c *valueCursor) readNumbers(out []float64) error { return parseTexts(c, out) }

func (c *valueCursor) readTexts(out []string) error {
	// A row starts at each value of repetition level 0, and ends before the next.
	for row := -1; ; c.pending = c.pending[1:] {
		for len(c.pending) == 0 {
			valueCount, err := c.values.ReadValues(c.buffer[:])
			c.pending = c.buffer[:valueCount]
			if valueCount > 0 || err == nil {
				continue
			}
			if !errors.Is(err, io.EOF) {
				return err
			}
			if row < len(out)-1 {
				return io.ErrUnexpectedEOF
			}
			return nil
		}
		value := c.pending[0]
		switch {
		case value.RepetitionLevel() > 0:
			out[row] += listSeparator + c.formatValue(value)
		case row == len(out)-1:
			return nil
		default:
			row++
			out[row] = c.formatValue(value)
		}
	}
}

func (c *valueCursor) formatValue(value parquet.Value) string {
	if value.IsNull() {
		return ""
	}
	switch logicalType := c.logicalType.(type) {
	case *format.DecimalType:
		return formatDecimal(decodeUnscaled(value), logicalType.Scale)
	case *format.Float16Type:
		return formatFloat(decodeFloat16(binary.LittleEndian.Uint16(value.ByteArray())))
	case *format.DateType:
		return time.Unix(0, 0).UTC().AddDate(0, 0, int(value.Int32())).Format(time.DateOnly)
	}
	if value.Kind() == parquet.Double {
		return formatFloat(value.Double())
	}
	return value.String()
}

// decodeUnscaled returns the unscaled value of a decimal: an integer, or big-endian two's complement bytes.
func decodeUnscaled(value parquet.Value) *big.Int {
	switch value.Kind() {
	case parquet.Int32:
		return big.NewInt(int64(value.Int32()))
	case parquet.Int64:
		return big.NewInt(value.Int64())
	}
	data := value.ByteArray()
	unscaled := new(big.Int).SetBytes(data)
	if len(data) > 0 && data[0] >= 0x80 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return unscaled
}

// formatDecimal formats the float64 that is nearest to unscaled / 10^scale.
func formatDecimal(unscaled *big.Int, scale int32) string {
	value, _ := strconv.ParseFloat(fmt.Sprintf("%de%d", unscaled, -scale), 64) // An overflow is infinite, which callers reject.
	return formatFloat(value)
}

// decodeFloat16 converts an IEEE 754 binary16 number. Arrow v15's conversion is wrong for subnormal numbers.
func decodeFloat16(bits uint16) float64 {
	exponent := int(bits >> 10 & 0x1f)
	fraction := float64(bits & 0x3ff)
	magnitude := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		magnitude = math.Ldexp(fraction, -24)
	case exponent == 0x1f && fraction > 0:
		return math.NaN()
	case exponent == 0x1f:
		magnitude = math.Inf(1)
	}
	if bits>>15 == 1 {
		return -magnitude
	}
	return magnitude
}

package tablefile

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/arrowfile"
	"github.com/corank/corank/internal/mapped"
	"github.com/corank/corank/internal/option"
)

// OpenArrow returns the batches of f, whose encoding is Arrow or ArrowStream. Every
// call returns the same scanner. memoryLimit is in bytes.
func (f *File) OpenArrow(memoryLimit int64) (_ *arrowfile.Scanner, err error) {
	maxBatchBytes := max(16<<20, memoryLimit/8) // A compressed batch is buffered twice.
	switch {
	case f.arrow != nil:
	case f.Encoding == ArrowStream:
		f.arrow, err = arrowfile.NewStreamScanner(f.stream, maxBatchBytes, f.tempDir)
	default:
		f.arrow, err = arrowfile.NewFileScanner(mapped.File{File: f.Handle, Size: f.Size}, maxBatchBytes)
	}
	return f.arrow, WrapArrowError(f.Name, err)
}

// OpenRecords returns records as a file called name, with the encoding ArrowStream.
func OpenRecords(name string, records array.RecordReader) (*File, error) {
	scanner, err := arrowfile.NewRecordScanner(records)
	return &File{Name: name, Encoding: ArrowStream, arrow: scanner, isBorrowed: true}, err
}

// WrapArrowError adds the remedy to an error in decoding the Arrow input called name. err may be nil.
func WrapArrowError(name string, err error) error {
	_, isExternal := errors.AsType[*arrowfile.ExternalError](err)
	switch {
	case err == nil || isExternal || errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, arrowfile.ErrTruncatedStream):
		return arrowfile.ErrTruncatedStream
	case errors.Is(err, arrowfile.ErrBatchTooLarge):
		return option.Errorf("%w; raise {Memory}, or write the table in smaller batches", err)
	}
	return disk.NewCorruptError(name, err)
}

// openArrow sets the columns and metadata of r, and the batches of source. memoryLimit is in bytes.
func (r *Reader) openArrow(ctx context.Context, source *columnarSource, memoryLimit int64) error {
	scanner, err := r.file.OpenArrow(memoryLimit)
	if err != nil {
		return err
	}
	for _, field := range scanner.Schema.Fields() {
		r.Columns = append(r.Columns, Column{Name: field.Name, Type: classifyArrowType(field.Type)})
	}
	r.Metadata = scanner.Schema.Metadata().ToMap()
	source.loadBatch = func() (batch, error) {
		records, err := scanner.Scan(ctx, 1)
		if err != nil || len(records) == 0 {
			return nil, cmp.Or(WrapArrowError(r.Name, err), io.EOF)
		}
		return arrowBatch{&records[0]}, nil
	}
	return nil
}

func classifyArrowType(dataType arrow.DataType) Type {
	id := dataType.ID()
	switch {
	case id == arrow.NULL:
		return EmptyType
	case arrow.IsInteger(id):
		return IntegerType
	case arrow.IsFloating(id) || id == arrow.FLOAT16 || arrow.IsDecimal(id):
		return FloatType
	}
	switch dataType := dataType.(type) {
	case *arrow.DictionaryType:
		return classifyArrowType(dataType.ValueType)
	case arrow.ListLikeType:
		if classifyArrowType(dataType.Elem()) == NestedType {
			return NestedType
		}
	case arrow.NestedType:
		return NestedType
	}
	return TextType
}

type arrowBatch struct{ record *arrowfile.Batch }

func (b arrowBatch) close() { b.record.Close() }

func (b arrowBatch) countRows() int { return int(b.record.NumRows()) }

func (b arrowBatch) openCursor(index, firstRow int) (cursor, error) {
	return &arrowCursor{column: b.record.Column(index), row: firstRow}, nil
}

type arrowCursor struct {
	column arrow.Array
	row    int
}

func (*arrowCursor) close() {}

func (c *arrowCursor) readTexts(out []string) error {
	for i := range out {
		out[i] = formatArrowValue(c.column, c.row+i)
	}
	c.row += len(out)
	return nil
}

func formatArrowValue(column arrow.Array, row int) string {
	if columnType := classifyArrowType(column.DataType()); columnType == EmptyType || columnType == NestedType || column.IsNull(row) {
		return ""
	}
	switch column := column.(type) {
	case *array.Dictionary:
		return formatArrowValue(column.Dictionary(), column.GetValueIndex(row))
	case array.ListLike:
		var elements []string
		for start, end := column.ValueOffsets(row); start < end; start++ {
			elements = append(elements, formatArrowValue(column.ListValues(), int(start)))
		}
		return strings.Join(elements, listSeparator)
	case *array.Binary:
		return string(column.Value(row))
	case *array.LargeBinary:
		return string(column.Value(row))
	case *array.Float16:
		return formatFloat(decodeFloat16(column.Value(row).Uint16()))
	case *array.Float32:
		return formatFloat(float64(column.Value(row)))
	case *array.Float64:
		return formatFloat(column.Value(row))
	case *array.Decimal128:
		return formatDecimal(column.Value(row).BigInt(), column.DataType().(arrow.DecimalType).GetScale())
	case *array.Decimal256:
		return formatDecimal(column.Value(row).BigInt(), column.DataType().(arrow.DecimalType).GetScale())
	}
	return strings.Clone(column.ValueStr(row)) // A substring would retain the batch.
}

// formatFloat returns the shortest text that parses to value, or "" for NaN. An integer has no exponent, since it may be an ID.
func formatFloat(value float64) string {
	switch {
	case math.IsNaN(value):
		return ""
	case value == math.Trunc(value) && math.Abs(value) < 1e15:
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', -1, 64)
}

// parseTexts implements cursor.readNumbers through readTexts, for the types that have no direct conversion.
func parseTexts(source cursor, out []float64) error {
	texts := make([]string, len(out))
	err := source.readTexts(texts)
	for i := 0; i < len(out) && err == nil; i++ {
		out[i] = math.NaN()
		if texts[i] != "" {
			out[i], err = strconv.ParseFloat(texts[i], 64)
		}
	}
	return err
}

var arrowConverters = map[arrow.Type]func(column arrow.Array, firstRow int, out []float64){
	arrow.INT8: convertValues[int8], arrow.INT16: convertValues[int16],
	arrow.INT32: convertValues[int32], arrow.INT64: convertValues[int64],
	arrow.UINT8: convertValues[uint8], arrow.UINT16: convertValues[uint16],
	arrow.UINT32: convertValues[uint32], arrow.UINT64: convertValues[uint64],
	arrow.FLOAT32: convertValues[float32], arrow.FLOAT64: convertValues[float64],
}

func convertValues[T arrow.IntType | arrow.UintType | float32 | float64](column arrow.Array, firstRow int, out []float64) {
	for i, value := range arrow.GetValues[T](column.Data(), 1)[firstRow:][:len(out)] {
		out[i] = float64(value)
	}
}

func (c *arrowCursor) readNumbers(out []float64) error {
	convert, ok := arrowConverters[c.column.DataType().ID()]
	if !ok {
		return parseTexts(c, out)
	}
	convert(c.column, c.row, out)
	for i := 0; i < len(out) && c.column.NullN() > 0; i++ {
		if c.column.IsNull(c.row + i) {
			out[i] = math.NaN()
		}
	}
	c.row += len(out)
	return nil
}

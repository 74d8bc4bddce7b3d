package matrix

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/arrowfile"
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/format/tablefile"
	"github.com/corank/corank/internal/mapped"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

// The columns of the sparse stored format, after geneColumn. The last is optional.
//
// The checksum is a fixed-size list of one element, because readers of version 1 look at
// the format version only if the second column is a fixed-size list.
const (
	sparseChecksumColumn = iota + 1
	sparseIndexesColumn
	sparseValuesColumn
	sparseLengthColumn
)

var storedValueTypes = []arrow.FixedWidthDataType{
	matrixspec.Float64Values: &arrow.Float64Type{},
	matrixspec.Float32Values: &arrow.Float32Type{},
	matrixspec.Uint16Values:  &arrow.Uint16Type{},
}

// sparseLayout is the element types of a sparse stored matrix.
type sparseLayout struct {
	indexType arrow.FixedWidthDataType
	valueType matrixspec.ValueType
}

func newSparseLayout(sampleCount int, values matrixspec.ValueType) sparseLayout {
	if sampleCount <= math.MaxUint16+1 {
		return sparseLayout{&arrow.Uint16Type{}, values}
	}
	return sparseLayout{&arrow.Uint32Type{}, values}
}

func (l sparseLayout) listFields() []arrow.Field {
	return []arrow.Field{
		geneColumn:           {Name: "gene", Type: arrow.BinaryTypes.String},
		sparseChecksumColumn: {Name: "checksum", Type: arrow.FixedSizeListOf(1, arrow.PrimitiveTypes.Uint32)},
		sparseIndexesColumn:  {Name: "sample_indexes", Type: arrow.ListOf(l.indexType)},
		sparseValuesColumn:   {Name: "values", Type: arrow.ListOf(storedValueTypes[l.valueType])},
	}
}

type storedNumber interface {
	uint16 | uint32 | int32 | float32 | float64
}

// appendAs appends values to data as elements of type Stored.
func appendAs[Stored, T storedNumber](data []byte, values []T) []byte {
	start := len(data)
	data = append(data, make([]byte, len(values)*len(scratch.Cast[byte](make([]Stored, 1))))...)
	stored := scratch.Cast[Stored](data[start:])
	for i, value := range values {
		stored[i] = Stored(value)
	}
	return data
}

// decodeAs fills values from data, whose elements have the type Stored.
func decodeAs[Stored, T storedNumber](values []T, data []byte) {
	for i, value := range scratch.Cast[Stored](data)[:len(values)] {
		values[i] = T(value)
	}
}

// selectCodec returns appendAs and decodeAs for the Go type of dataType.
func selectCodec[T storedNumber](dataType arrow.DataType) (func([]byte, []T) []byte, func([]T, []byte)) {
	switch dataType.ID() {
	case arrow.UINT16:
		return appendAs[uint16, T], decodeAs[uint16, T]
	case arrow.UINT32:
		return appendAs[uint32, T], decodeAs[uint32, T]
	case arrow.FLOAT32:
		return appendAs[float32, T], decodeAs[float32, T]
	}
	return appendAs[float64, T], decodeAs[float64, T]
}

// sparseBatch is the rows of one record batch in their stored form.
type sparseBatch struct {
	sparseLayout
	firstRow int
	isLast   bool
	geneIDs  []string
	// Row i has the elements [offsets[i], offsets[i+1]) of indexes and of values.
	offsets         []int32
	indexes, values []byte
	// lengths has an element for each row, or is nil.
	lengths []float64
}

// computeChecksum covers row i of b: its index in the matrix, gene ID, sample indexes, values and length.
func (b *sparseBatch) computeChecksum(i int) uint32 {
	sliceRow := func(data []byte, dataType arrow.FixedWidthDataType) []byte {
		return data[int(b.offsets[i])*dataType.Bytes() : int(b.offsets[i+1])*dataType.Bytes()]
	}
	return computeRowChecksum(b.firstRow+i, b.geneIDs[i], b.isLast && i == len(b.geneIDs)-1,
		sliceRow(b.indexes, b.indexType), sliceRow(b.values, storedValueTypes[b.valueType]),
		scratch.Cast[byte](sliceLength(b.lengths, i)))
}

// writeSparseStored is writeStored for a sparse matrix.
func writeSparseStored(ctx context.Context, out io.Writer, from *Reader, isStream bool) error {
	b := &sparseBatch{sparseLayout: newSparseLayout(len(from.Samples), from.ValueType), offsets: []int32{0}}
	appendIndexes, _ := selectCodec[int32](b.indexType)
	appendValues, _ := selectCodec[float64](storedValueTypes[b.valueType])
	schema := buildStoredSchema(from, matrixspec.SparseFormatVersion, b.listFields())
	file, err := arrowfile.NewBatchWriter(out, schema, isStream)
	if err != nil {
		return err
	}
	const maxBatchRows = 16 << 10
	err = from.ScanSparse(ctx, func(geneID string, row SparseRow) error {
		rowIndex := b.firstRow + len(b.geneIDs)
		if len(b.indexes)+len(b.values) >= storedBatchBytes || len(b.geneIDs) == maxBatchRows {
			if err := file.Write(b.buildRecord(schema)); err != nil {
				return err
			}
			*b = sparseBatch{
				sparseLayout: b.sparseLayout, firstRow: rowIndex,
				offsets: b.offsets[:1], indexes: b.indexes[:0], values: b.values[:0],
			}
		}
		if err := from.checkLength(geneID, rowIndex); err != nil {
			return err
		}
		b.geneIDs = append(b.geneIDs, geneID)
		b.offsets = append(b.offsets, b.offsets[len(b.offsets)-1]+int32(len(row.Values)))
		b.indexes = appendIndexes(b.indexes, row.SampleIndexes)
		b.values = appendValues(b.values, row.Values)
		b.lengths = append(b.lengths, sliceLength(from.Lengths, rowIndex)...)
		return nil
	})
	if err != nil {
		return err
	}
	b.isLast = true
	if err := file.Write(b.buildRecord(schema)); err != nil {
		return err
	}
	return closeStored(file, from.Labels)
}

func (b *sparseBatch) buildRecord(schema *arrow.Schema) arrow.Record {
	rowCount := len(b.geneIDs)
	checksums := make([]uint32, rowCount)
	for i := range checksums {
		checksums[i] = b.computeChecksum(i)
	}
	buildList := func(column int, buffers []*memory.Buffer, elementCount int, elements []byte) arrow.Array {
		listType := schema.Field(column).Type.(arrow.ListLikeType)
		children := []arrow.ArrayData{wrapBytes(listType.Elem(), elementCount, elements)}
		return array.MakeFromData(array.NewData(listType, rowCount, buffers, children, 0, 0))
	}
	offsets := []*memory.Buffer{nil, memory.NewBufferBytes(scratch.Cast[byte](b.offsets))}
	columns := []arrow.Array{
		table.Batch{{Values: table.Texts(b.geneIDs)}}.Record().Column(0),
		buildList(sparseChecksumColumn, []*memory.Buffer{nil}, rowCount, scratch.Cast[byte](checksums)),
		buildList(sparseIndexesColumn, offsets, int(b.offsets[rowCount]), b.indexes),
		buildList(sparseValuesColumn, offsets, int(b.offsets[rowCount]), b.values),
	}
	return array.NewRecord(schema, appendLengthColumn(columns, b.lengths), int64(rowCount))
}

// sparseStoredSource decodes and verifies the batches of the sparse stored format.
type sparseStoredSource struct {
	*storedSource
	sparseLayout
	rowCount int
	// buffers holds the decoded values of each batch that is loaded at once.
	buffers []SparseRow
}

// openSparse sets the source of s.reader, whose file has the sparse layout.
func (s *storedSource) openSparse(schema *arrow.Schema) error {
	r := s.reader
	for candidate := range storedValueTypes {
		layout := newSparseLayout(len(r.Samples), matrixspec.ValueType(candidate))
		fields := schema.Fields()
		if !slices.EqualFunc(layout.listFields(), fields[:min(len(fields), sparseLengthColumn)], arrow.Field.Equal) {
			continue
		}
		if len(fields) > sparseLengthColumn {
			r.Lengths = []float64{}
		}
		decoder := &sparseStoredSource{storedSource: s, sparseLayout: layout, buffers: make([]SparseRow, s.prefetchCount)}
		r.source = &sparseSource{threads: r.threads, produceRows: decoder.produceRows}
		r.ValueType = layout.valueType
		r.isSparse = true
		r.isFinite = true
		return nil
	}
	return disk.NewCorruptError(r.Name(), "its columns are not those of a sparse matrix")
}

// produceRows implements sparseSource.produceRows.
func (s *sparseStoredSource) produceRows(ctx context.Context) ([]string, []SparseRow, error) {
	geneIDs, rows, err := s.decodeBatches(ctx)
	return geneIDs, rows, tablefile.WrapArrowError(s.reader.Name(), err)
}

func (s *sparseStoredSource) decodeBatches(ctx context.Context) (geneIDs []string, _ []SparseRow, err error) {
	defer mapped.Guard(&err)()
	arrowfile.CloseBatches(s.pending)
	s.pending, err = s.file.Scan(ctx, s.prefetchCount)
	if err != nil {
		return nil, nil, err
	}
	batches := make([]*sparseBatch, len(s.pending))
	for i, record := range s.pending {
		batches[i], err = s.viewRecord(record)
		if err != nil {
			return nil, nil, err
		}
		batches[i].isLast = i == len(batches)-1 && s.file.IsExhausted()
		geneIDs = append(geneIDs, batches[i].geneIDs...)
		s.reader.Lengths = append(s.reader.Lengths, batches[i].lengths...)
	}
	rows := make([]SparseRow, len(geneIDs))
	return geneIDs, rows, parallel.For(ctx, s.reader.threads, len(batches), func(_, i int) (err error) {
		defer mapped.Guard(&err)()
		checksums := getListElements[uint32](s.pending[i].Column(sparseChecksumColumn))
		batchRows := rows[batches[i].firstRow-batches[0].firstRow:]
		return batches[i].decodeRows(checksums, len(s.reader.Samples), &s.buffers[i], batchRows)
	})
}

// viewRecord returns the batch that aliases record, which follows the rows viewed so far.
func (s *sparseStoredSource) viewRecord(record arrow.Record) (*sparseBatch, error) {
	rowCount := int(record.NumRows())
	if rowCount <= 0 {
		return nil, errors.New("a batch is empty")
	}
	indexes := record.Column(sparseIndexesColumn).(*array.List)
	values := record.Column(sparseValuesColumn).(*array.List)
	getElements := func(list *array.List) []byte {
		if buffer := list.ListValues().Data().Buffers()[1]; buffer != nil {
			return slices.Clip(buffer.Bytes())
		}
		return nil
	}
	b := &sparseBatch{
		sparseLayout: s.sparseLayout, firstRow: s.rowCount,
		offsets: indexes.Offsets()[:rowCount+1], indexes: getElements(indexes), values: getElements(values),
	}
	if !slices.Equal(b.offsets, values.Offsets()[:rowCount+1]) || !slices.IsSorted(b.offsets) ||
		b.offsets[0] != 0 || int(b.offsets[rowCount]) > len(b.indexes)/b.indexType.Bytes() {
		return nil, fmt.Errorf("the batch at row %d has invalid list offsets", b.firstRow+1)
	}
	for i := range rowCount {
		b.geneIDs = append(b.geneIDs, strings.Clone(record.Column(geneColumn).ValueStr(i)))
	}
	if s.reader.Lengths != nil {
		b.lengths = arrow.GetValues[float64](record.Column(sparseLengthColumn).Data(), 1)[:rowCount]
	}
	s.rowCount += rowCount
	return b, nil
}

// decodeRows verifies b against checksums, decodes it into buffer, and sets the leading elements of rows.
func (b *sparseBatch) decodeRows(checksums []uint32, sampleCount int, buffer *SparseRow, rows []SparseRow) error {
	_, decodeIndexes := selectCodec[int32](b.indexType)
	_, decodeValues := selectCodec[float64](storedValueTypes[b.valueType])
	buffer.resize(int(b.offsets[len(b.geneIDs)]))
	decodeIndexes(buffer.SampleIndexes, b.indexes)
	decodeValues(buffer.Values, b.values)
	for i := range b.geneIDs {
		if checksums[i] != b.computeChecksum(i) {
			return fmt.Errorf("row %d fails its checksum", b.firstRow+i+1)
		}
		rows[i] = buffer.slice(int(b.offsets[i]), int(b.offsets[i+1]))
		if err := matrixspec.CheckSparseRow(rows[i].SampleIndexes, rows[i].Values, sampleCount); err != nil {
			return fmt.Errorf("row %d %w", b.firstRow+i+1, err)
		}
	}
	return nil
}

package parquetfile

import (
	"encoding/binary"
	"io"

	"github.com/corank/corank/internal/disk"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Magic starts and ends a Parquet file.
const Magic = "PAR1"

// createdBy is the writer's name in the footer.
const createdBy = "corank"

// Span is the size and the CRC-32C of a byte range of a file.
type Span struct {
	Bytes    int64  `json:"bytes"`
	Checksum uint32 `json:"crc32c"`
}

// Writer appends row groups to a file.
type Writer struct {
	out    io.Writer
	fields []Field
	// sortOrder is declared for each row group.
	sortOrder []format.SortingColumn
	groups    []format.RowGroup
	spans     []Span
	offset    int64
	rowCount  int64
	// data accumulates the checksum of a standalone file. It is nil for any other.
	data *checksumWriter
}

// NewWriter starts a file without a checksum block. The caller stores the spans that Finish returns.
func NewWriter(out io.Writer, fields []Field) (*Writer, error) {
	w := &Writer{out: out, fields: fields}
	return w, w.writeSpan([]byte(Magic))
}

// NewStandaloneWriter starts a file with a checksum block, which Open verifies.
func NewStandaloneWriter(out io.Writer, fields []Field) (*Writer, error) {
	data := new(checksumWriter)
	w, err := NewWriter(io.MultiWriter(out, data), fields)
	w.data = data
	return w, err
}

func (w *Writer) writeSpan(data []byte) error {
	w.spans = append(w.spans, Span{int64(len(data)), disk.Checksum(0, data)})
	w.offset += int64(len(data))
	_, err := w.out.Write(data)
	return err
}

// Write appends group, which must have at least one row.
func (w *Writer) Write(group *Group) error {
	size := int64(len(group.data))
	metadata := format.RowGroup{
		NumRows: int64(group.rowCount), FileOffset: w.offset, Ordinal: int16(len(w.groups)),
		TotalByteSize: size, TotalCompressedSize: size, SortingColumns: w.sortOrder,
	}
	paths := listLeafPaths(w.fields)
	for i, column := range group.columns {
		if column.DataPageOffset > 0 {
			column.DictionaryPageOffset = w.offset
		}
		column.DataPageOffset += w.offset
		column.PathInSchema = paths[i]
		metadata.Columns = append(metadata.Columns, format.ColumnChunk{MetaData: column})
		w.offset += column.TotalCompressedSize
	}
	w.groups = append(w.groups, metadata)
	w.spans = append(w.spans, group.spans...)
	w.rowCount += int64(group.rowCount)
	_, err := w.out.Write(group.data)
	return err
}

// Finish writes the footer. It returns consecutive spans that cover the file:
// the magic number, each column chunk, any checksum block, and the footer.
func (w *Writer) Finish() ([]Span, error) {
	footer := w.encodeFooter()
	if w.data != nil {
		if err := w.writeSpan(appendChecksumBlock(nil, w.data.checksum, disk.Checksum(0, footer))); err != nil {
			return nil, err
		}
	}
	err := w.writeSpan(footer)
	return w.spans, err
}

// encodeFooter returns the file's metadata, followed by its length and the magic number.
func (w *Writer) encodeFooter() []byte {
	metadata := format.FileMetaData{Version: 1, NumRows: w.rowCount, RowGroups: w.groups, CreatedBy: createdBy}
	metadata.Schema = []format.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(w.fields)))}}
	for _, field := range w.fields {
		metadata.Schema = append(metadata.Schema, field.listSchemaElements()...)
	}
	for range listLeafPaths(w.fields) {
		metadata.ColumnOrders = append(metadata.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}
	return encodeMetadata(&metadata)
}

func encodeMetadata(metadata *format.FileMetaData) []byte {
	footer := marshalThrift(metadata)
	return append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), Magic...)
}

// WriteSchema writes a file with the schema of source and no rows.
func WriteSchema(out io.Writer, source *parquet.File) error {
	metadata := format.FileMetaData{Version: 1, Schema: source.Metadata().Schema, CreatedBy: createdBy}
	_, err := out.Write(append([]byte(Magic), encodeMetadata(&metadata)...))
	return err
}

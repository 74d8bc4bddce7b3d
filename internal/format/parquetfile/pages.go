package parquetfile

import (
	"github.com/corank/corank/internal/disk"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// addDictionaryPage adds g.page as a dictionary of entryCount entries.
func (g *Group) addDictionaryPage(entryCount int) {
	header := format.DictionaryPageHeader{NumValues: int32(entryCount), Encoding: format.Plain}
	g.addPage(format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(header)})
}

// addPages adds the data pages of column, whose chunk starts at g.data[chunkStart] with any dictionary page.
// Each row has valuesPerRow values. appendPage appends the rows [start, end) to g.page, and sets g.pageNulls.
func (g *Group) addPages(
	column format.ColumnMetaData, encoding format.Encoding, chunkStart, valuesPerRow int,
	appendPage func(start, end int),
) {
	column.NumValues = int64(g.rowCount * valuesPerRow)
	column.DataPageOffset = int64(len(g.data) - chunkStart)
	column.Encoding = []format.Encoding{format.Plain, format.RLE}
	if encoding != format.Plain {
		column.Encoding = append(column.Encoding, encoding)
	}
	column.Statistics.NullCount = 0
	for start := 0; start < g.rowCount; start += pageRows {
		end := min(g.rowCount, start+pageRows)
		appendPage(start, end)
		header := format.DataPageHeader{
			NumValues: int32((end - start) * valuesPerRow), Encoding: encoding,
			DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
		}
		header.Statistics.NullCount = g.pageNulls
		column.Statistics.NullCount += g.pageNulls
		g.pageNulls = 0
		g.addPage(format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(header)})
	}
	g.finishColumn(column, chunkStart)
}

// finishColumn records column as the chunk g.data[start:].
func (g *Group) finishColumn(column format.ColumnMetaData, start int) {
	column.TotalCompressedSize = int64(len(g.data) - start)
	column.TotalUncompressedSize = column.TotalCompressedSize
	g.columns = append(g.columns, column)
	g.spans = append(g.spans, Span{column.TotalCompressedSize, disk.Checksum(0, g.data[start:])})
}

func (g *Group) addPage(header format.PageHeader) {
	header.UncompressedPageSize = int32(len(g.page))
	header.CompressedPageSize = int32(len(g.page))
	g.data = append(append(g.data, marshalThrift(&header)...), g.page...)
	g.page = g.page[:0]
}

func marshalThrift(value any) []byte {
	data, err := thrift.Marshal(new(thrift.CompactProtocol), value)
	if err != nil {
		panic(err) // Only a type that Thrift cannot encode fails.
	}
	return data
}

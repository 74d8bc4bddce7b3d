package parquetfile

import (
	"bytes"
	"math"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// boundsFunc returns the minimum and maximum of the rows [start, end) of a column without nulls.
type boundsFunc func(start, end int) format.Statistics

// pageIndex is the encoded page index of one column chunk. bounds is nil if the chunk has only offsets.
type pageIndex struct{ bounds, offsets []byte }

// CopyIndexedFloats is CopyColumn for a float32 column without nulls, whose bounds in each page are indexed.
func CopyIndexedFloats(name string) Column {
	copied := CopyColumn(name, format.Float)
	return Column{copied.field, func(r *rewriter) error {
		leaf, _ := r.source.Schema().Lookup(name)
		values, err := r.readFloats(leaf.ColumnIndex)
		if err != nil {
			return err
		}
		r.boundsByLeaf[len(r.group.columns)] = func(start, end int) format.Statistics {
			return computeStatistics(values[start:end])
		}
		return copied.add(r)
	}}
}

// readFloats decodes the source's column at columnIndex in the current row group. Null is NaN.
func (r *rewriter) readFloats(columnIndex int) ([]float32, error) {
	values := make([]float32, r.group.rowCount)
	cursor := NewCursor(r.source.RowGroups()[r.groupIndex].ColumnChunks()[columnIndex])
	defer cursor.Close()
	return values, ReadNumbers(cursor, values, float32(math.NaN()))
}

// indexPages returns the page index of each column chunk of g, which starts at fileOffset. A reader
// can skip pages only if it has the offsets of every column, but needs bounds only for those of its filter.
func (g *Group) indexPages(fileOffset int64, boundsByLeaf map[int]boundsFunc) ([]pageIndex, error) {
	indexes := make([]pageIndex, len(g.columns))
	chunkStart := int64(0)
	for leaf, column := range g.columns {
		chunkEnd := chunkStart + column.TotalCompressedSize
		valuesPerRow := int(column.NumValues) / g.rowCount
		var offsets format.OffsetIndex
		var bounds format.ColumnIndex
		for pageStart, row := chunkStart+column.DataPageOffset, 0; pageStart < chunkEnd; {
			var header format.PageHeader
			remaining := bytes.NewReader(g.data[pageStart:chunkEnd])
			if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(remaining)).Decode(&header); err != nil {
				return nil, err
			}
			pageEnd := chunkEnd - int64(remaining.Len()) + int64(header.CompressedPageSize)
			endRow := row + int(header.DataPageHeader.V.NumValues)/valuesPerRow
			offsets.PageLocations = append(offsets.PageLocations, format.PageLocation{
				Offset: fileOffset + pageStart, CompressedPageSize: int32(pageEnd - pageStart), FirstRowIndex: int64(row),
			})
			if computeBounds := boundsByLeaf[leaf]; computeBounds != nil {
				statistics := computeBounds(row, endRow)
				bounds.MinValues = append(bounds.MinValues, statistics.MinValue)
				bounds.MaxValues = append(bounds.MaxValues, statistics.MaxValue)
				bounds.NullPages = append(bounds.NullPages, false)
				bounds.NullCounts = append(bounds.NullCounts, 0)
			}
			pageStart = pageEnd
			row = endRow
		}
		indexes[leaf].offsets = marshalThrift(&offsets)
		if boundsByLeaf[leaf] != nil {
			indexes[leaf].bounds = marshalThrift(&bounds)
		}
		chunkStart = chunkEnd
	}
	return indexes, nil
}

// writePageIndexes writes indexes, by row group and column chunk, after the last row group.
func (w *Writer) writePageIndexes(indexes [][]pageIndex) error {
	var data []byte
	for groupIndex, chunkIndexes := range indexes {
		for leaf, index := range chunkIndexes {
			chunk := &w.groups[groupIndex].Columns[leaf]
			if index.bounds != nil {
				chunk.ColumnIndexOffset = w.offset + int64(len(data))
				chunk.ColumnIndexLength = int32(len(index.bounds))
				data = append(data, index.bounds...)
			}
			chunk.OffsetIndexOffset = w.offset + int64(len(data))
			chunk.OffsetIndexLength = int32(len(index.offsets))
			data = append(data, index.offsets...)
		}
	}
	return w.writeSpan(data)
}

package parquetfile

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// Column defines one column of the file that Rewrite writes.
type Column struct {
	field Field
	add   func(r *rewriter) error
}

// SortKey is one key of a declared sort order.
type SortKey struct {
	Name         string
	IsDescending bool
}

// rewriter holds the state of Rewrite at one row group.
type rewriter struct {
	source     *parquet.File
	fields     []Field
	groupIndex int
	// firstRow is the number of rows in the earlier row groups.
	firstRow int64
	group    Group
	// boundsByLeaf has an entry for each column chunk of group whose page bounds are indexed.
	boundsByLeaf map[int]boundsFunc
}

// Rewrite writes a standalone file with the rows and row groups of source, a flat file from this package,
// and the schema columns. It declares sortOrder, which the caller guarantees, for each row group.
// If there is a sort order, it also writes a page index.
func Rewrite(ctx context.Context, out io.Writer, source *parquet.File, columns []Column, sortOrder []SortKey) error {
	r := &rewriter{source: source, boundsByLeaf: map[int]boundsFunc{}}
	for _, column := range columns {
		r.fields = append(r.fields, column.field)
	}
	writer, err := NewStandaloneWriter(out, r.fields)
	if err != nil {
		return err
	}
	for _, key := range sortOrder {
		leafIndex := slices.IndexFunc(listLeafPaths(r.fields), func(path []string) bool { return path[0] == key.Name })
		sorting := format.SortingColumn{ColumnIdx: int32(leafIndex), Descending: key.IsDescending}
		writer.sortOrder = append(writer.sortOrder, sorting)
	}
	var indexes [][]pageIndex
	for groupIndex, metadata := range source.Metadata().RowGroups {
		if err := ctx.Err(); err != nil {
			return err
		}
		r.groupIndex = groupIndex
		r.group.Reset(int(metadata.NumRows))
		for _, column := range columns {
			if err := column.add(r); err != nil {
				return fmt.Errorf("column %s: %w", column.field.Name, err)
			}
		}
		if len(sortOrder) > 0 {
			groupIndexes, err := r.group.indexPages(writer.offset, r.boundsByLeaf)
			if err != nil {
				return err
			}
			indexes = append(indexes, groupIndexes)
		}
		if err := writer.Write(&r.group); err != nil {
			return err
		}
		r.firstRow += metadata.NumRows
	}
	if err := writer.writePageIndexes(indexes); err != nil {
		return err
	}
	_, err = writer.Finish()
	return err
}

// CopyColumn returns the source's column called name, whose pages are copied without decoding.
// If the source has no such column, every row is null.
func CopyColumn(name string, kind format.Type) Column {
	return Column{Field{name, kind}, func(r *rewriter) error {
		leaf, isPresent := r.source.Schema().Lookup(name)
		if !isPresent {
			r.group.AddNulls(kind)
			return nil
		}
		chunk := r.source.Metadata().RowGroups[r.groupIndex].Columns[leaf.ColumnIndex].MetaData
		if chunk.Type != kind {
			return fmt.Errorf("the type is %v, expected %v", chunk.Type, kind)
		}
		return r.group.addEncodedColumn(r.source, chunk)
	}}
}

// addEncodedColumn adds the column chunk of in that chunk describes.
func (g *Group) addEncodedColumn(in io.ReaderAt, chunk format.ColumnMetaData) error {
	offset := chunk.DataPageOffset
	if chunk.DictionaryPageOffset > 0 {
		offset = chunk.DictionaryPageOffset
	}
	start := len(g.data)
	g.data = append(g.data, make([]byte, chunk.TotalCompressedSize)...)
	if _, err := in.ReadAt(g.data[start:], offset); err != nil {
		return err
	}
	chunk.DataPageOffset -= offset
	g.finishColumn(chunk, start)
	return nil
}

// RepeatFloat returns a column that has value in every row. NaN is null.
func RepeatFloat(name string, value float32) Column {
	return Column{Field{name, format.Float}, func(r *rewriter) error {
		r.group.AddNumbers(slices.Repeat([]float32{value}, r.group.rowCount))
		return nil
	}}
}

// NumberRows returns an int64 column that counts the rows, starting at first. Its bounds in each page are indexed.
func NumberRows(name string, first int64) Column {
	return Column{Field{name, format.Int64}, func(r *rewriter) error {
		groupFirst := first + r.firstRow
		r.boundsByLeaf[len(r.group.columns)] = func(start, end int) format.Statistics {
			return computeStatistics([]int64{groupFirst + int64(start), groupFirst + int64(end) - 1})
		}
		r.group.addSequence(groupFirst)
		return nil
	}}
}

// MapRemainingColumns returns a map from name to float32 value of the source's columns that the
// rewritten schema lacks. If there are none, every row is null.
func MapRemainingColumns(name string) Column {
	return Column{Field{name, floatMap}, func(r *rewriter) error {
		var keys []string
		var columns [][]float32
		for i, chunk := range r.source.RowGroups()[r.groupIndex].ColumnChunks() {
			key := r.source.Schema().Fields()[i].Name()
			if slices.Contains(r.fields, Field{key, format.Type(chunk.Type().Kind())}) {
				continue
			}
			values, err := r.readFloats(i)
			if err != nil {
				return err
			}
			keys = append(keys, key)
			columns = append(columns, values)
		}
		r.group.addFloatMap(keys, columns)
		return nil
	}}
}

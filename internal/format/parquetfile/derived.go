package parquetfile

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

// addSequence adds the int64 column first, first+1, ..., in delta encoding, which takes 5 bytes for 128 rows.
func (g *Group) addSequence(first int64) {
	bounds := computeStatistics([]int64{first, first + int64(g.rowCount) - 1})
	column := format.ColumnMetaData{Type: format.Int64, Statistics: bounds}
	values := make([]int64, min(pageRows, g.rowCount))
	g.addPages(column, format.DeltaBinaryPacked, len(g.data), 1, func(start, end int) {
		for i := range end - start {
			values[i] = first + int64(start+i)
		}
		encoded := mustEncode(new(delta.BinaryPackedEncoding).EncodeInt64(nil, values[:end-start]))
		g.page = append(appendLevelRun(g.page, end-start, 1), encoded...)
	})
}

// The definition levels of a floatMap.
const (
	nullMapLevel  = 0
	mapKeyLevel   = 2 // an entry with a null value
	mapValueLevel = 3
)

// addFloatMap adds a floatMap whose row i maps keys[k] to columns[k][i], where NaN is null.
// If keys is empty, every row is null.
func (g *Group) addFloatMap(keys []string, columns [][]float32) {
	if len(keys) == 0 {
		g.addNullMapLeaf(format.ByteArray)
		g.addNullMapLeaf(format.Float)
		return
	}
	g.addMapKeys(keys)
	g.addMapValues(columns)
}

func (g *Group) addNullMapLeaf(kind format.Type) {
	g.addPages(format.ColumnMetaData{Type: kind}, format.Plain, len(g.data), 1, func(start, end int) {
		g.appendRepetitionLevels(end-start, 1)
		g.page = appendLevelRun(g.page, end-start, nullMapLevel)
		g.pageNulls = int64(end - start)
	})
}

func (g *Group) addMapKeys(keys []string) {
	chunkStart := len(g.data)
	rowCodes := make([]int32, len(keys))
	for code, key := range keys {
		g.page = appendText(g.page, key)
		rowCodes[code] = int32(code)
	}
	g.addDictionaryPage(len(keys))
	column := format.ColumnMetaData{Type: format.ByteArray}
	g.addPages(column, format.RLEDictionary, chunkStart, len(keys), func(start, end int) {
		g.appendRepetitionLevels(end-start, len(keys))
		codes := mustEncode(new(rle.DictionaryEncoding).EncodeInt32(nil, slices.Repeat(rowCodes, end-start)))
		g.page = append(appendLevelRun(g.page, (end-start)*len(keys), mapKeyLevel), codes...)
	})
}

func (g *Group) addMapValues(columns [][]float32) {
	var levels, values []byte
	metadata := format.ColumnMetaData{Type: format.Float}
	g.addPages(metadata, format.Plain, len(g.data), len(columns), func(start, end int) {
		levels = levels[:0]
		values = values[:0]
		for row := start; row < end; row++ {
			for _, column := range columns {
				if IsMissing(column[row]) {
					levels = append(levels, mapKeyLevel)
					g.pageNulls++
					continue
				}
				levels = append(levels, mapValueLevel)
				values = binary.LittleEndian.AppendUint32(values, math.Float32bits(column[row]))
			}
		}
		g.appendRepetitionLevels(end-start, len(columns))
		g.appendLevels(levels, mapValueLevel)
		g.page = append(g.page, values...)
	})
}

// appendRepetitionLevels appends to g.page the levels of rowCount maps of entryCount entries each:
// 0 for a row's first entry, and 1 for the others.
func (g *Group) appendRepetitionLevels(rowCount, entryCount int) {
	rowLevels := slices.Repeat([]byte{1}, entryCount)
	rowLevels[0] = 0
	g.appendLevels(slices.Repeat(rowLevels, rowCount), 1)
}

// appendLevels appends to g.page the encoded length of levels, and levels, which are in [0, maxLevel].
func (g *Group) appendLevels(levels []byte, maxLevel uint) {
	encoding := rle.Encoding{BitWidth: bits.Len(maxLevel)}
	encoded := mustEncode(encoding.EncodeLevels(nil, levels))
	g.page = append(binary.LittleEndian.AppendUint32(g.page, uint32(len(encoded))), encoded...)
}

// mustEncode returns encoded. The encoders fail only for an invalid bit width, which is a programming error.
func mustEncode(encoded []byte, err error) []byte {
	if err != nil {
		panic(err)
	}
	return encoded
}

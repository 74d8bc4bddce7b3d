package parquetfile

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/corank/corank/internal/scratch"
	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/format"
)

const pageRows = 64 << 10

// MissingInt32 represents null in an int32 column, as NaN does in a float column.
const MissingInt32 = math.MinInt32

// Group is a row group being encoded. Add its columns in the schema's order.
type Group struct {
	rowCount int
	data     []byte
	columns  []format.ColumnMetaData // with offsets into data
	spans    []Span

	page        []byte
	pageNulls   int64
	codes       []int32
	codeByValue []int32
}

// NewGroup returns a group that encodes into buffer until it exceeds its capacity.
func NewGroup(buffer []byte) *Group { return &Group{data: buffer[:0]} }

// Reset starts a group of rowCount rows.
func (g *Group) Reset(rowCount int) {
	g.rowCount = rowCount
	g.data = g.data[:0]
	g.columns = nil
	g.spans = nil
}

// AddNulls adds a column with no values.
func (g *Group) AddNulls(kind format.Type) {
	g.addColumn(kind, nil, format.Statistics{NullCount: int64(g.rowCount)}, func(start, end int) {
		g.page = appendLevelRun(g.page, end-start, 0)
		g.pageNulls = int64(end - start)
	})
}

// AddTexts adds a column of strings, in which "" is null.
func (g *Group) AddTexts(texts []string) {
	var stats format.Statistics
	for _, text := range texts {
		if text == "" {
			stats.NullCount++
		}
	}
	g.addColumn(format.ByteArray, nil, stats, func(start, end int) {
		g.addLevels(end-start, func(i int) bool { return texts[start+i] == "" })
		for _, text := range texts[start:end] {
			if text != "" {
				g.page = appendText(g.page, text)
			}
		}
	})
}

// addLevels appends the bit-packed definition levels of count values.
func (g *Group) addLevels(count int, isNull func(i int) bool) {
	levels := binary.AppendUvarint(nil, uint64((count+7)/8)<<1|1)
	offset := len(levels)
	levels = append(levels, make([]byte, (count+7)/8)...)
	for i := range count {
		if isNull(i) {
			g.pageNulls++
		} else {
			levels[offset+i/8] |= 1 << (i % 8)
		}
	}
	g.page = append(binary.LittleEndian.AppendUint32(g.page, uint32(len(levels))), levels...)
}

// AddCoded adds a column of strings, each given as its index in texts.
func (g *Group) AddCoded(codes []int32, texts []string) {
	var minValue, maxValue string
	entries := 0
	g.addDictionaryColumn(format.ByteArray, codes, len(texts), format.Statistics{}, func(code int) {
		text := texts[code]
		entries++
		if entries == 1 {
			minValue = text
			maxValue = text
		}
		minValue = min(minValue, text)
		maxValue = max(maxValue, text)
		g.page = appendText(g.page, text)
	})
	g.columns[len(g.columns)-1].Statistics = format.Statistics{MinValue: []byte(minValue), MaxValue: []byte(maxValue)}
}

// AddSmallInts adds an int32 column whose values are in [0, limit).
func (g *Group) AddSmallInts(values []int32, limit int) {
	g.addDictionaryColumn(format.Int32, values, limit, format.Statistics{}, func(value int) {
		g.page = binary.LittleEndian.AppendUint32(g.page, uint32(value))
	})
	g.columns[len(g.columns)-1].Statistics = computeStatistics(values)
}

// addDictionaryColumn adds a dictionary-encoded column of values in [0, limit). appendEntry appends
// to g.page the dictionary entry of each value that occurs.
func (g *Group) addDictionaryColumn(kind format.Type, values []int32, limit int, bounds format.Statistics, appendEntry func(value int)) {
	g.codeByValue = slices.Grow(g.codeByValue[:0], limit)[:limit]
	codeByValue := g.codeByValue
	clear(codeByValue)
	for _, value := range values {
		codeByValue[value] = 1
	}
	entries := 0
	dictionary := func() int {
		for value, used := range codeByValue {
			if used != 0 {
				appendEntry(value)
				codeByValue[value] = int32(entries)
				entries++
			}
		}
		return entries
	}
	g.addColumn(kind, dictionary, bounds, func(start, end int) {
		padded := scratch.RoundUp(end-start, 8)
		g.codes = slices.Grow(g.codes[:0], padded)[:padded]
		codes := g.codes
		clear(codes[end-start:])
		for i, value := range values[start:end] {
			codes[i] = codeByValue[value]
		}
		width := computeCodeWidth(entries)
		g.page = append(appendLevelRun(g.page, end-start, 1), byte(width))
		g.page = binary.AppendUvarint(g.page, uint64(padded/8)<<1|1)
		offset := len(g.page)
		size := padded / 8 * width
		g.page = slices.Grow(g.page, size+bitpack.PaddingInt32)[:offset+size]
		bitpack.Pack(g.page[offset:], codes, uint(width))
	})
}

// AddCounts adds a column of floats. If all are small integers, as ranks and votes are, it
// dictionary-encodes them. It overwrites buffer, which has the length of values.
func (g *Group) AddCounts(values []float32, buffer []int32) {
	minValue, maxValue := convertCounts(buffer, values, int32(min(len(values)/4, 1<<23)))
	if maxValue < 0 {
		g.AddNumbers(values)
		return
	}
	if minValue == maxValue {
		g.AddSorted(values)
		return
	}
	g.addDictionaryColumn(
		format.Float,
		buffer,
		int(maxValue)+1,
		computeStatistics([]float32{float32(minValue), float32(maxValue)}),
		func(value int) {
			g.page = binary.LittleEndian.AppendUint32(g.page, math.Float32bits(float32(value)))
		},
	)
}

// convertCounts converts values to counts, and returns their range. maxCount is negative
// unless every value is an integer in [0, limit). limit is at most 2²³.
//
//go:noinline
func convertCounts(counts []int32, values []float32, limit int32) (minCount, maxCount int32) {
	// Adding 2²³ moves the units digit to the last bit, which is faster than two conversions.
	const shift = 1 << 23
	counts = counts[:len(values)]
	minCount = math.MaxInt32
	maxCount = -1
	for i, value := range values {
		shifted := value + shift
		count := int32(math.Float32bits(shifted) - math.Float32bits(shift))
		if uint32(count) >= uint32(limit) || math.Float32bits(shifted-shift) != math.Float32bits(value) {
			return 0, -1
		}
		counts[i] = count
		minCount = min(minCount, count)
		maxCount = max(maxCount, count)
	}
	return minCount, maxCount
}

// AddSorted adds a column of ascending or descending floats without NaN. If few are distinct, it
// run-length encodes them.
func (g *Group) AddSorted(values []float32) {
	runCount := 0
	for i := range values {
		if i == 0 || values[i] != values[i-1] {
			runCount++
		}
	}
	if runCount > len(values)/4 {
		g.AddNumbers(values)
		return
	}
	dictionary := func() int {
		for i, value := range values {
			if i == 0 || value != values[i-1] {
				g.page = binary.LittleEndian.AppendUint32(g.page, math.Float32bits(value))
			}
		}
		return runCount
	}
	code := -1
	width := computeCodeWidth(runCount)
	g.addColumn(format.Float, dictionary, computeStatistics([]float32{values[0], values[len(values)-1]}), func(start, to int) {
		g.page = append(appendLevelRun(g.page, to-start, 1), byte(width))
		for start < to {
			if start == 0 || values[start] != values[start-1] {
				code++
			}
			end := start + 1
			for end < to && values[end] == values[start] {
				end++
			}
			g.page = binary.AppendUvarint(g.page, uint64(end-start)<<1)
			g.page = binary.LittleEndian.AppendUint32(g.page, uint32(code))[:len(g.page)+(width+7)/8]
			start = end
		}
	})
}

// Number is a type that AddNumbers stores.
type Number interface {
	int32 | int64 | float32 | float64
}

// TypeOf returns the Parquet type that stores T.
func TypeOf[T Number]() format.Type {
	switch any(T(0)).(type) {
	case int32:
		return format.Int32
	case int64:
		return format.Int64
	case float32:
		return format.Float
	}
	return format.Double
}

// IsMissing reports whether value represents null.
func IsMissing[T Number](value T) bool {
	isInteger := T(1)/2 == 0
	return math.IsNaN(float64(value)) || isInteger && value == MissingInt32
}

// AddNumbers adds a column of values in plain encoding.
func (g *Group) AddNumbers[T Number](values []T) {
	stats := computeStatistics(values)
	g.addColumn(TypeOf[T](), nil, stats, func(start, end int) {
		page := values[start:end]
		if stats.NullCount == 0 {
			g.page = append(appendLevelRun(g.page, len(page), 1), scratch.Cast[byte](page)...)
			return
		}
		g.addLevels(len(page), func(i int) bool { return IsMissing(page[i]) })
		for i, value := range page {
			if !IsMissing(value) {
				g.page = append(g.page, scratch.Cast[byte](page[i:i+1])...)
			}
		}
	})
}

func computeStatistics[T Number](values []T) (stats format.Statistics) {
	first := slices.IndexFunc(values, func(value T) bool { return !IsMissing(value) })
	if first < 0 {
		return format.Statistics{NullCount: int64(len(values))}
	}
	minValue := values[first]
	maxValue := values[first]
	for _, value := range values {
		switch {
		case minValue <= value && value <= maxValue:
		case IsMissing(value):
			stats.NullCount++
		default:
			minValue = min(minValue, value)
			maxValue = max(maxValue, value)
		}
	}
	// Parquet requires a lower bound of zero written as -0, and an upper one as +0.
	if minValue == 0 {
		minValue = T(math.Copysign(0, -1))
	}
	if maxValue == 0 {
		maxValue = 0
	}
	stats.MinValue = scratch.Cast[byte]([]T{minValue})
	stats.MaxValue = scratch.Cast[byte]([]T{maxValue})
	return stats
}

// addColumn lays out a column. The callbacks append to g.page; dictionary, if
// there is one, returns its number of entries.
func (g *Group) addColumn(kind format.Type, dictionary func() int, stats format.Statistics, page func(start, end int)) {
	chunkStart := len(g.data)
	encoding := format.Plain
	if dictionary != nil {
		encoding = format.RLEDictionary
		g.addDictionaryPage(dictionary())
	}
	g.addPages(format.ColumnMetaData{Type: kind, Statistics: stats}, encoding, chunkStart, 1, page)
}

// appendLevelRun appends the definition levels of count values that are all present (level 1) or
// all null (level 0).
func appendLevelRun(page []byte, count int, level byte) []byte {
	run := append(binary.AppendUvarint(make([]byte, 0, 8), uint64(count)<<1), level)
	return append(binary.LittleEndian.AppendUint32(page, uint32(len(run))), run...)
}

func appendText(page []byte, text string) []byte {
	return append(binary.LittleEndian.AppendUint32(page, uint32(len(text))), text...)
}

func computeCodeWidth(entries int) int { return max(1, bits.Len(uint(entries-1))) }

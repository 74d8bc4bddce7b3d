package table

import (
	"encoding/binary"
	"iter"
	"math"
	"math/bits"
	"strconv"

	"github.com/corank/corank/internal/format/parquetfile"
)

// Batch is consecutive rows of a table, stored by column.
type Batch []Column

// Column is a name and a value for each row of a batch.
type Column struct {
	Name   string
	Values Values
}

// Cell returns the string or number in row, or nil if it is missing.
func (c Column) Cell(row int) any { return c.Values.getValue(row) }

// Batches is a complete table. A batch is valid until the next iteration.
type Batches = iter.Seq2[Batch, error]

// Of returns the table whose only batch is columns.
func Of(columns ...Column) Batches {
	return func(yield func(Batch, error) bool) { yield(columns, nil) }
}

// RowCount returns the number of rows.
func (b Batch) RowCount() int { return b[0].Values.countRows() }

// Values is Texts, Coded, Numbers or Mixed.
type Values interface {
	countRows() int
	getValue(row int) any
	appendField(line []byte, row int, style *textStyle) []byte
	newArrayBuilder() arrayBuilder
	toParquetField(name string) parquetfile.Field
	addToGroup(group *parquetfile.Group)
}

// Texts is a column of strings.
type Texts []string

// Coded is a dictionary-encoded column of strings: row i is Texts[Codes[i]].
type Coded struct {
	Codes []int32
	Texts []string
}

// Numbers is a column of numbers. A missing one is NaN or MissingInt.
type Numbers[T int32 | int64 | float32 | float64] []T

// terminalDigits is the number of significant digits on a terminal. An integer part is never shortened.
const terminalDigits = 4

// MissingInt represents a missing integer.
const MissingInt = parquetfile.MissingInt32

func (t Texts) countRows() int { return len(t) }

func (c Coded) countRows() int { return len(c.Codes) }

func (n Numbers[T]) countRows() int { return len(n) }

func (t Texts) getValue(row int) any { return t[row] }

func (c Coded) getValue(row int) any { return c.Texts[c.Codes[row]] }

func (n Numbers[T]) getValue(row int) any {
	if parquetfile.IsMissing(n[row]) {
		return nil
	}
	return n[row]
}

func (t Texts) appendField(line []byte, row int, style *textStyle) []byte {
	return style.appendText(line, t[row])
}

func (c Coded) appendField(line []byte, row int, style *textStyle) []byte {
	return style.appendText(line, c.Texts[c.Codes[row]])
}

func (n Numbers[T]) appendField(line []byte, row int, style *textStyle) []byte {
	value := n[row]
	if 0 <= value && value < 10000 && T(int32(value)) == value {
		return appendSmallInteger(line, uint32(value))
	}
	if parquetfile.IsMissing(value) || style.finiteOnly && math.IsInf(float64(value), 0) {
		return append(line, style.missing...)
	}
	// A larger float is shorter with an exponent.
	const maxPlainFloat = 1e15
	isIntegerType := T(1)/2 == 0
	magnitude := math.Abs(float64(value))
	if integer := int64(value); T(integer) == value && (magnitude < maxPlainFloat || isIntegerType) {
		return strconv.AppendInt(line, integer, 10)
	}
	if style.isRounded {
		if magnitude >= 1000 && magnitude < maxPlainFloat {
			return strconv.AppendFloat(line, float64(value), 'f', 0, 64)
		}
		return strconv.AppendFloat(line, float64(value), 'g', terminalDigits, 64)
	}
	if _, isFloat32 := any(value).(float32); isFloat32 {
		return strconv.AppendFloat(line, float64(value), 'g', -1, 32)
	}
	return strconv.AppendFloat(line, float64(value), 'g', -1, 64)
}

// appendSmallInteger appends the decimal digits of value < 10000, as most ranks are, without a
// branch on their number.
func appendSmallInteger(line []byte, value uint32) []byte {
	digits := value/1000 | value/100%10<<8 | value/10%10<<16 | value%10<<24
	leadingZeros := bits.TrailingZeros32(digits|1<<24) / 8
	line = binary.LittleEndian.AppendUint32(line, (digits|0x30303030)>>(8*leadingZeros))
	return line[:len(line)-leadingZeros]
}

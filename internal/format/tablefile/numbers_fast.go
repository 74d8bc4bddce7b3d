package tablefile

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
)

// cutNumbers fills values from the first fields of line, and returns how many it
// parsed and the rest of line. It stops early at the end of line, where rest is
// nil, or before a field that is not a number.
func (d dialect) cutNumbers(line []byte, values []float64) (valueCount int, rest []byte) {
	for {
		var plainCount int
		plainCount, line = d.cutPlainNumbers(line, values[valueCount:])
		valueCount += plainCount
		if valueCount == len(values) || line == nil {
			return valueCount, line
		}
		field, rest := cutField(line, d.separator)
		value, ok := d.ParseNumber(string(field))
		if !ok {
			return valueCount, line
		}
		values[valueCount] = value
		valueCount++
		line = rest
	}
}

// cutPlainNumbers is cutNumbers for the leading fields that parsePlainNumbers accepts.
func (d dialect) cutPlainNumbers(line []byte, values []float64) (valueCount int, rest []byte) {
	mark := byte('.')
	if d.hasDecimalComma {
		mark = ','
	}
	if mark == d.separator || line == nil {
		return 0, line
	}
	valueCount, byteCount := parsePlainNumbers(line, values, d.separator, mark)
	line = line[byteCount:]
	if len(line) >= lookaheadBytes {
		return valueCount, line
	}
	// The end of a line is parsed from a padded copy.
	var padded [2 * lookaheadBytes]byte
	padded[copy(padded[:], line)] = d.separator
	tailCount, byteCount := parsePlainNumbers(padded[:], values[valueCount:], d.separator, mark)
	if byteCount > len(line) {
		return valueCount + tailCount, nil
	}
	return valueCount + tailCount, line[byteCount:]
}

// lookaheadBytes is how far parsePlainNumbers may read from the start of a field.
const lookaheadBytes = 40

// The tables have 32 elements, so that a masked index needs no bounds check.
var (
	powersOfTen      = [32]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}
	floatPowersOfTen = [32]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16}
)

// parsePlainNumbers parses leading fields such as -12.345, eight digits at a time,
// and returns how many fields and bytes it consumed. The mantissa and the power
// of ten are exact as float64, so one division rounds correctly.
func parsePlainNumbers(line []byte, values []float64, separator, mark byte) (valueCount, byteCount int) {
	valueCount, byteCount = parseShortNumbers(line, values, separator, mark)
	for ; valueCount < len(values) && byteCount+lookaheadBytes <= len(line); valueCount++ {
		field := (*[lookaheadBytes]byte)(line[byteCount:])
		var sign uint64
		if field[0] == '-' {
			sign = 1
		}
		word := binary.LittleEndian.Uint64(field[sign:])
		integerDigits := countDigits(word)
		mantissa := decodeDigits(word, integerDigits)
		end := (sign + integerDigits) & 15
		var fractionDigits uint64
		if field[end] == mark {
			word = binary.LittleEndian.Uint64(field[end+1:])
			fractionDigits = countDigits(word)
			mantissa = mantissa*powersOfTen[fractionDigits&31] + decodeDigits(word, fractionDigits)
			if field[(end+1+fractionDigits)&31] != separator && fractionDigits == 8 {
				word = binary.LittleEndian.Uint64(field[end+9:])
				extraDigits := countDigits(word)
				fractionDigits += extraDigits
				if integerDigits+fractionDigits > 19 {
					break
				}
				mantissa = mantissa*powersOfTen[extraDigits&31] + decodeDigits(word, extraDigits)
			}
			end += 1 + fractionDigits
		}
		if field[end&31] != separator || integerDigits == 0 || mantissa > 1<<53 {
			break
		}
		magnitude := float64(int64(mantissa)) / floatPowersOfTen[fractionDigits&31]
		values[valueCount] = math.Float64frombits(math.Float64bits(magnitude) | sign<<63)
		byteCount += int(end) + 1
	}
	return valueCount, byteCount
}

// byteBroadcast replicates a byte into every byte of a word.
const byteBroadcast = 0x0101010101010101

// countDigits returns how many consecutive bytes of word, from the lowest, are ASCII digits.
func countDigits(word uint64) uint64 {
	word ^= '0' * byteBroadcast
	// A carry out of a non-digit affects only the bytes after it.
	return uint64(bits.TrailingZeros64((word+0x76*byteBroadcast|word)&(0x80*byteBroadcast))) / 8
}

// decodeDigits returns the value of the first digitCount digits of word. Each
// multiplication merges adjacent lanes: digits into pairs, then fours, then eight.
func decodeDigits(word, digitCount uint64) uint64 {
	word = word << (64 - 8*digitCount) & (0x0f * byteBroadcast)
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}

// ParseNumberList fills values from line, and reports whether line is exactly that many numbers separated by spaces or tabs.
func ParseNumberList(line []byte, values []float64) bool {
	if bytes.IndexByte(line, '\t') >= 0 {
		line = bytes.Join(bytes.Fields(line), []byte(" "))
	}
	valueCount, rest := dialect{separator: ' '}.cutNumbers(line, values)
	return valueCount == len(values) && rest == nil
}

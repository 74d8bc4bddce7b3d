// Package radix sorts 64-bit keys in time nearly linear in their number.
package radix

import (
	"math"
	"math/bits"
	"slices"

	"github.com/corank/corank/internal/scratch"
)

const (
	maxDigitBits   = 11
	insertionLimit = 48
)

// Sort sorts keys in ascending order. buffer is at least as long as keys.
//
// Two counting passes order the keys by the leading bits of their range, which separates
// nearly all of them. Runs with equal leading bits are sorted recursively.
func Sort(keys, buffer []uint64) {
	if len(keys) <= insertionLimit {
		insertionSort(keys)
		return
	}
	low, high := keys[0], keys[0]
	for _, key := range keys {
		low = min(low, key)
		high = max(high, key)
	}
	if low == high {
		return
	}
	digit := uint(min(maxDigitBits, bits.Len(uint(len(keys)))/2+4))
	shift := uint(max(0, bits.Len64(high-low)-2*int(digit)))
	sortPrefixes(keys, buffer[:len(keys)], low, shift, digit)
	if shift == 0 {
		return
	}
	shift &= 63
	for i := countAscending(keys); i < len(keys); i += countAscending(keys[i:]) {
		prefix := (keys[i] - low) >> shift
		from := i - 1
		for from > 0 && (keys[from-1]-low)>>shift == prefix {
			from--
		}
		for i < len(keys) && (keys[i]-low)>>shift == prefix {
			i++
		}
		Sort(keys[from:i], buffer)
	}
}

// countAscending returns the length of the longest sorted prefix of keys.
func countAscending(keys []uint64) int {
	var previous uint64
	for i, key := range keys {
		if key < previous {
			return i
		}
		previous = key
	}
	return len(keys)
}

const maxDigit = 1<<maxDigitBits - 1

// digitTable holds a count or a position for each value of a digit.
type digitTable [maxDigit + 1]uint32

// sortPrefixes sorts keys by the two digits of digitBits bits that start at bit shift of key − low.
func sortPrefixes(keys, buffer []uint64, low uint64, shift, digitBits uint) {
	var minor, major digitTable
	mask := uint64(1)<<digitBits - 1
	countDigits(&minor, &major, keys, low, shift, digitBits)
	var minorPosition, majorPosition uint32
	for d := range mask + 1 {
		minor[d&maxDigit], minorPosition = minorPosition, minorPosition+minor[d&maxDigit]
		major[d&maxDigit], majorPosition = majorPosition, majorPosition+major[d&maxDigit]
	}
	scatter(buffer, keys, &minor, low, shift, mask)
	scatter(keys, buffer, &major, low, shift+digitBits, mask)
}

// countDigits counts the values of both digits. Like scatter, it loads several keys before it
// updates a table, because the processor otherwise delays each load until the last update is done.
func countDigits(minor, major *digitTable, keys []uint64, low uint64, shift, digitBits uint) {
	mask := uint64(1)<<digitBits - 1
	// Multiplying avoids a second variable shift, which amd64 allows only through one register.
	majorFactor := uint64(1) << (32 - digitBits)
	count := func(key uint64) {
		prefix := (key - low) >> (shift & 63)
		minor[prefix&mask&maxDigit]++
		major[prefix*majorFactor>>32&maxDigit]++
	}
	for ; len(keys) >= 2; keys = keys[2:] {
		first, second := keys[0], keys[1]
		count(first)
		count(second)
	}
	for _, key := range keys {
		count(key)
	}
}

// scatter moves each key to the position in out that positions holds for its digit, and advances that.
func scatter(out, keys []uint64, positions *digitTable, low uint64, shift uint, mask uint64) {
	takePosition := func(key uint64) uint32 {
		next := &positions[(key-low)>>(shift&63)&mask&maxDigit]
		position := *next
		*next = position + 1
		return position
	}
	for ; len(keys) >= 4; keys = keys[4:] {
		k0, k1, k2, k3 := keys[0], keys[1], keys[2], keys[3]
		p0, p1, p2, p3 := takePosition(k0), takePosition(k1), takePosition(k2), takePosition(k3)
		out[p0], out[p1], out[p2], out[p3] = k0, k1, k2, k3
	}
	for _, key := range keys {
		out[takePosition(key)] = key
	}
}

func insertionSort(keys []uint64) {
	for i := 1; i < len(keys); i++ {
		key, j := keys[i], i
		for ; j > 0 && keys[j-1] > key; j-- {
			keys[j] = keys[j-1]
		}
		keys[j] = key
	}
}

// Order sorts items whose order needs more than 64 bits. Each key holds a prefix of its item's
// order above the item's index, which takes indexBits bits. On return, keys holds only the
// indexes. compare is called only for items with equal prefixes.
func Order(keys, buffer []uint64, indexBits int, compare func(i, j uint64) int) {
	Sort(keys, buffer)
	index := uint64(1)<<indexBits - 1
	for from := 0; from < len(keys); {
		prefix := keys[from] &^ index
		to := from
		for ; to < len(keys) && keys[to]&^index == prefix; to++ {
			keys[to] &= index
		}
		if to-from > 1 {
			slices.SortFunc(keys[from:to], compare)
		}
		from = to
	}
}

// SortFloat64s sorts values, none of which is NaN, in ascending order, and replaces −0 by 0. buffer is
// at least as long as values.
func SortFloat64s(values, buffer []float64) {
	keys := scratch.Cast[uint64](values)
	for i, value := range values {
		keys[i] = Float64Key(value)
	}
	Sort(keys, scratch.Cast[uint64](buffer))
	for i, key := range keys {
		values[i] = Float64Of(key)
	}
}

// Float64Key maps x to a key with the same order. Both zeros have the same key.
func Float64Key(x float64) uint64 {
	b := math.Float64bits(x + 0)
	return b ^ (uint64(int64(b)>>63) | 1<<63)
}

// Float64Of is the inverse of Float64Key.
func Float64Of(key uint64) float64 {
	return math.Float64frombits(key ^ (uint64(int64(^key)>>63) | 1<<63))
}

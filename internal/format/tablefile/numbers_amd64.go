package tablefile

import "golang.org/x/sys/cpu"

// vectorBytes is the size of the register that holds a field and its separator.
const vectorBytes = 16

var hasVectorParser = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// shortNumberTables holds the constants of parseShortNumbersAVX2, for a field of length bytes whose decimal
// mark is at markIndex. A field without a mark has markIndex == length.
type shortNumberTables struct {
	// shuffles[length][markIndex] right-aligns the bytes of the field, without the mark.
	shuffles [vectorBytes][vectorBytes][vectorBytes]byte
	// divisors[length-markIndex] is 10 to the power of the number of digits after the mark.
	divisors [vectorBytes]float64
}

var parserTables = buildShortNumberTables()

func buildShortNumberTables() *shortNumberTables {
	const zeroByte = 0x80 // PSHUFB clears the destination of this index.
	tables := new(shortNumberTables)
	for length := range vectorBytes {
		tables.divisors[length] = floatPowersOfTen[max(0, length-1)]
		for markIndex := range length + 1 {
			source := length - 1
			for target := vectorBytes - 1; target >= 0; target-- {
				if source == markIndex {
					source--
				}
				tables.shuffles[length][markIndex][target] = zeroByte
				if source >= 0 {
					tables.shuffles[length][markIndex][target] = byte(source)
				}
				source--
			}
		}
	}
	return tables
}

// parseShortNumbers is parsePlainNumbers for fields of fewer than vectorBytes bytes, each in
// one register. It parses none if the processor lacks the instructions.
func parseShortNumbers(line []byte, values []float64, separator, mark byte) (valueCount, byteCount int) {
	if !hasVectorParser {
		return 0, 0
	}
	return parseShortNumbersAVX2(line, values, parserTables, separator, mark)
}

//go:noescape
func parseShortNumbersAVX2(
	line []byte, values []float64, tables *shortNumberTables, separator, mark byte,
) (valueCount, byteCount int)

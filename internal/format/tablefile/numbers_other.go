//go:build !amd64

package tablefile

// parseShortNumbers parses no field, and so leaves all to parsePlainNumbers.
func parseShortNumbers([]byte, []float64, byte, byte) (valueCount, byteCount int) { return 0, 0 }

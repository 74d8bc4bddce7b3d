package tablefile

import (
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/corank/corank/internal/testutil"
)

func TestParseShortNumbersEqualsStrconv(t *testing.T) {
	if !hasVectorParser {
		t.Skip("the processor lacks AVX2")
	}
	plainPattern := regexp.MustCompile(`^-?\d+(\.\d*)?$`)
	random := rand.New(rand.NewPCG(1, 1))
	for range 50_000 {
		var line strings.Builder
		for range 4 {
			field := make([]byte, random.IntN(18))
			for i := range field {
				field[i] = byte('0' + random.IntN(10))
			}
			// Half of the fields may get a sign, and a few another byte that is not a digit.
			const others = "...........-+e /:\x00\xb9"
			for count := random.IntN(3); count > 0 && len(field) > 0; count-- {
				field[random.IntN(len(field))] = others[random.IntN(len(others))]
				count -= random.IntN(2)
			}
			line.WriteString(strings.Repeat("-", random.IntN(2)) + string(field) + "\t")
		}
		text := line.String() + strings.Repeat("x", random.IntN(20))
		capacity := random.IntN(5)
		var expected []float64
		expectedBytes := 0
		for field := range strings.SplitSeq(text, "\t") {
			if len(expected) == capacity || len(field) >= vectorBytes || expectedBytes+vectorBytes > len(text) ||
				!plainPattern.MatchString(field) {
				break
			}
			expected = append(expected, testutil.Must(strconv.ParseFloat(field, 64)))
			expectedBytes += len(field) + 1
		}
		actual := make([]float64, capacity+1)
		valueCount, byteCount := parseShortNumbers([]byte(text), actual[:capacity], '\t', '.')
		isEqual := valueCount == len(expected) && byteCount == expectedBytes && actual[valueCount] == 0
		for i, value := range expected {
			isEqual = isEqual && math.Float64bits(actual[i]) == math.Float64bits(value)
		}
		if !isEqual {
			t.Fatalf("%q gave %v and %d bytes, expected %v and %d", text, actual[:valueCount], byteCount, expected, expectedBytes)
		}
	}
}

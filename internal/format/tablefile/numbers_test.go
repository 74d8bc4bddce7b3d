package tablefile

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// checkCutNumbers compares cutNumbers, bit for bit, with splitting line and parsing each field.
func checkCutNumbers(t *testing.T, dialect dialect, line string) {
	t.Helper()
	fields := appendFields(nil, []byte(line), dialect.separator)
	values := make([]float64, len(fields)+1)
	valueCount, rest := dialect.cutNumbers([]byte(line), values)
	for i, field := range fields {
		expected, ok := dialect.ParseNumber(string(field))
		if !ok {
			if next, _ := cutField(rest, dialect.separator); valueCount != i || string(next) != string(field) {
				t.Fatalf("%q stopped after %d fields, at %q; expected %d", line, valueCount, rest, i)
			}
			return
		}
		if i >= valueCount || math.Float64bits(values[i]) != math.Float64bits(expected) {
			t.Fatalf("field %d of %q is %v (%d parsed), expected %v", i, line, values[i], valueCount, expected)
		}
	}
	if valueCount != len(fields) || rest != nil {
		t.Fatalf("%q gave %d fields and the rest %q", line, valueCount, rest)
	}
}

var dialects = []dialect{
	{separator: '\t'},
	{separator: ' '},
	{separator: ';', hasDecimalComma: true},
	{separator: ',', hasDecimalComma: true, allowsGrouping: true},
}

func TestCutNumbersMatchesParseNumber(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		fields := make([]string, 1+random.IntN(12))
		for i := range fields {
			fields[i] = strconv.FormatFloat(random.NormFloat64()*math.Pow10(random.IntN(14)-3), 'f', random.IntN(20)-1, 64)
		}
		checkCutNumbers(t, dialects[0], strings.Join(fields, "\t"))
		checkCutNumbers(t, dialects[2], strings.ReplaceAll(strings.Join(fields, ";"), ".", ","))
	}
}

func FuzzCutNumbers(f *testing.F) {
	for _, seed := range []string{
		"0\t-0\t12.5\t.5\t5.\t", "1;-;2,5", ".", "1e5 NA  2", "0.1234567890123456789",
		"90071992.54740993", "18446744073709551617", "1.2.3", `1,"2,5",3`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		for _, dialect := range dialects {
			checkCutNumbers(t, dialect, line)
		}
	})
}

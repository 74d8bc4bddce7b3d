package matrix

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
)

// storeAndOpen writes from in the stored format, and opens the result.
func storeAndOpen(t *testing.T, encoding table.Encoding, from *Reader) *Reader {
	var data strings.Builder
	limits := resource.Limits{Threads: 2, Memory: 1 << 30}
	testutil.Must(0, Write(t.Context(), &data, table.Format{Encoding: encoding}, from, limits))
	return testutil.Must(Open(t.Context(), testutil.WriteFile(t, "m", data.String()), limits))
}

func TestSparseStoredFormatUsesNarrowestTypes(t *testing.T) {
	for _, test := range []struct {
		sampleCount  int
		value        float64
		bytesInEntry int
	}{
		{100, math.MaxUint16, 2 + 2}, {100, math.MaxUint16 + 1, 2 + 4}, {100, -0.5, 2 + 4}, {100, 1<<24 + 1, 2 + 8},
		{1 << 16, 0.1, 2 + 8}, {1<<16 + 1, 3, 4 + 2},
	} {
		d := simulateSparse(rand.New(rand.NewPCG(1, 1)), 3, test.sampleCount, 0.3, func() float64 { return test.value })
		d.rows[2][test.sampleCount-1] = 1
		from := testutil.Must(Open(t.Context(), d.writeMarket(t, nil, "\n"), resource.Limits{}))
		stored := storeAndOpen(t, table.Arrow, from)
		layout := newSparseLayout(test.sampleCount, stored.ValueType)
		if actual := layout.indexType.Bytes() + storedValueTypes[layout.valueType].Bytes(); actual != test.bytesInEntry {
			t.Errorf("%v takes %d bytes, expected %d", test.value, actual, test.bytesInEntry)
		}
		d.checkReader(t, stored, true)
	}
}

func TestSparseStoredFormatRoundTripsLengths(t *testing.T) {
	d := simulateCounts(5, 1500, 2000)
	d.checkReader(t, storeAndOpen(t, table.Arrow, d.newDenseReader()), true)
	lengths := slices.Repeat([]float64{5, 7, 9}, 500)
	for _, encoding := range []table.Encoding{table.Arrow, table.ArrowStream} {
		from := d.newSparseReader()
		from.Lengths = lengths
		stored := storeAndOpen(t, encoding, from)
		d.checkReader(t, stored, true)
		if !slices.Equal(stored.Lengths, lengths) {
			t.Errorf("got %d lengths, which differ from those written", len(stored.Lengths))
		}
	}
}

func (d denseReference) newDenseReader() *Reader {
	return testutil.Must(FromRows(d.geneIDs, d.samples, d.rows))
}

func TestDenseInputIsStoredByDensity(t *testing.T) {
	for _, test := range []struct {
		geneCount, sampleCount int
		density                float64
		isSparse               bool
	}{
		{50, minDetectionSamples, 0.2, true}, {50, minDetectionSamples - 1, 0.2, false},
		{50, minDetectionSamples, 0.4, false}, {5000, minDetectionSamples, 1, false},
	} {
		random := rand.New(rand.NewPCG(1, 1))
		d := simulateSparse(random, test.geneCount, test.sampleCount, test.density, random.Float64)
		d.checkReader(t, storeAndOpen(t, table.Arrow, d.newDenseReader()), test.isSparse)
	}
	d := simulateCounts(1, 50, minDetectionSamples)
	d.rows[49][7] = math.NaN()
	stored := storeAndOpen(t, table.Arrow, d.newDenseReader())
	if actual := testutil.Must(formatLoaded(t, stored, 1<<20)); stored.IsSparse() || strings.Count(actual, "NaN") != 1 {
		t.Errorf("IsSparse is %v, with %d missing values", stored.IsSparse(), strings.Count(actual, "NaN"))
	}
}

func TestCorruptSparseMatrixIsNeverMisread(t *testing.T) {
	testutil.SkipIfShort(t)
	data := encodeMatrix(t, "arrow", simulateCounts(6, 5, 20).newSparseReader())
	path := testutil.WriteFile(t, "m", "")
	expected := testutil.Must(decodeMatrix(t, path, data, 1<<20))
	for offset := range data {
		corrupt := slices.Clone(data)
		corrupt[offset] ^= 1 << (offset % 8)
		if actual, err := decodeMatrix(t, path, corrupt, 1<<20); err == nil && actual != expected {
			t.Errorf("a flipped bit at offset %d gave %s", offset, actual)
		}
	}
}

func TestSparseMatrixExceedsDenseSampleLimit(t *testing.T) {
	header := Header{Samples: make([]string, matrixspec.MaxSamples+1)}
	for i := range header.Samples {
		header.Samples[i] = fmt.Sprint(i)
	}
	fill := func(_ int, row *SparseRow) error {
		*row = SparseRow{[]int32{matrixspec.MaxSamples}, []float64{2}}
		return nil
	}
	stored := storeAndOpen(t, table.Arrow, testutil.Must(GenerateSparse(header, []string{"x"}, 1, fill)))
	expected := denseReference{[]string{"x"}, header.Samples, [][]float64{append(make([]float64, matrixspec.MaxSamples), 2)}}
	expected.checkReader(t, stored, true)
}

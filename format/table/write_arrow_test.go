package table

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/corank/corank/internal/testutil"
)

func TestCodedArrowArrayEqualsCells(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var buffers arrayBuffers
	for _, maxLength := range []int{0, 64, 15, 16, 31, 32, 63, 300} {
		column := Coded{}
		for _, length := range random.Perm(maxLength + 1) {
			column.Texts = append(column.Texts, strings.Repeat(string(rune('A'+length%60)), length))
		}
		for range 200 {
			buffers.reset()
			actual := column.newArrayBuilder()(0, len(column.Codes), &buffers).(*array.String)
			for row := range len(column.Codes) {
				if actual.Len() != len(column.Codes) || actual.Value(row) != column.getValue(row) {
					t.Fatalf("row %d of %d is %q, expected %q", row, len(column.Codes), actual.Value(row), column.getValue(row))
				}
			}
			column.Codes = append(column.Codes, random.Int32N(int32(len(column.Texts))))
		}
	}
}

func checkMissingAtEachRow[T int32 | int64 | float32 | float64](t *testing.T, present, missing T) {
	const rowCount = 19
	for missingRow := range rowCount {
		column := slices.Repeat(Numbers[T]{present}, rowCount)
		column[missingRow] = missing
		if actual := column.toArrowArray(new(arrayBuffers)); actual.NullN() != 1 || !actual.IsNull(missingRow) {
			t.Errorf("%T with row %d missing gives %v", column, missingRow, actual)
		}
	}
}

func TestNumbersArrowArrayMarksMissing(t *testing.T) {
	checkMissingAtEachRow[int32](t, 3, MissingInt)
	checkMissingAtEachRow[int64](t, -3, MissingInt)
	checkMissingAtEachRow(t, 0.5, float32(math.NaN()))
	checkMissingAtEachRow(t, math.Inf(-1), math.NaN())
}

func TestWriteArrowSplitsLongBatch(t *testing.T) {
	const rowCount = 2*maxRecordRows + 3
	short := Coded{Texts: []string{"", "AT1G01010", "b"}}
	numbers := make(Numbers[int32], rowCount)
	texts := make(Texts, rowCount)
	for row := range int32(rowCount) {
		short.Codes = append(short.Codes, row%3)
		numbers[row] = row
		texts[row] = strconv.Itoa(int(row))
	}
	numbers[maxRecordRows+1] = MissingInt
	long := Coded{Codes: short.Codes, Texts: []string{"a", strings.Repeat("long", 20), ""}}
	batch := Batch{{"short", short}, {"long", long}, {"number", numbers}, {"text", texts}}
	var out bytes.Buffer
	testutil.Must(0, Write(t.Context(), &out, Format{Encoding: ArrowStream}, 1, Of(batch...)))
	reader := testutil.Must(ipc.NewReader(&out))
	expected := batch.Record()
	var start int64
	for reader.Next() {
		end := start + reader.Record().NumRows()
		if !array.RecordEqual(reader.Record(), expected.NewSlice(start, end)) {
			t.Errorf("rows [%d, %d) differ from those of the batch", start, end)
		}
		start = end
	}
	if start != rowCount || reader.Err() != nil {
		t.Errorf("read %d rows, expected %d: %v", start, rowCount, reader.Err())
	}
}

// yieldReusedBatches yields 50 batches that share their memory. Every value of batch i is i.
func yieldReusedBatches(yield func(Batch, error) bool) {
	values := make(Numbers[int32], 10_000)
	for i := range int32(50) {
		for row := range values {
			values[row] = i
		}
		if !yield(Batch{{Name: "batch", Values: values}}, nil) {
			return
		}
	}
}

func TestArrowStreamOfReusedBatches(t *testing.T) {
	var out bytes.Buffer
	testutil.Must(0, Write(t.Context(), &out, Format{Encoding: ArrowStream}, 2, yieldReusedBatches))
	reader := testutil.Must(ipc.NewReader(&out))
	for i := range int32(50) {
		for _, value := range testutil.Must(reader.Read()).Column(0).(*array.Int32).Int32Values() {
			if value != i {
				t.Fatalf("batch %d has the value %d", i, value)
			}
		}
	}
}

func TestArrowStreamReturnsWriteError(t *testing.T) {
	reader, writer := io.Pipe()
	testutil.Must(0, reader.Close())
	for _, batches := range []Batches{yieldReusedBatches, Of(Column{Name: "a", Values: Numbers[int32]{1}})} {
		if err := Write(t.Context(), writer, Format{Encoding: ArrowStream}, 2, batches); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("the error is %v", err)
		}
	}
}

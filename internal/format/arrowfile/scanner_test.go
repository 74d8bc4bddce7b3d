package arrowfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/mapped"
	"github.com/corank/corank/internal/testutil"
)

var decodableTypes = []arrow.DataType{
	arrow.Null, arrow.FixedWidthTypes.Boolean, arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Uint32,
	arrow.PrimitiveTypes.Float64, &arrow.Decimal128Type{Precision: 9}, arrow.BinaryTypes.String,
	arrow.BinaryTypes.LargeString, arrow.BinaryTypes.StringView, arrow.ListOf(arrow.BinaryTypes.String),
	arrow.LargeListOf(arrow.FixedWidthTypes.Boolean), arrow.FixedSizeListOf(3, arrow.PrimitiveTypes.Float32),
}

// appendRandomValue appends to builder a value that is null with a probability of 0.2.
func appendRandomValue(random *rand.Rand, builder array.Builder) {
	if random.IntN(5) == 0 || builder.Type().ID() == arrow.NULL {
		builder.AppendNull()
		return
	}
	switch builder := builder.(type) {
	case array.ListLikeBuilder:
		builder.Append(true)
		elementCount := 3
		if builder.Type().ID() != arrow.FIXED_SIZE_LIST {
			elementCount = random.IntN(4)
		}
		for range elementCount {
			appendRandomValue(random, builder.ValueBuilder())
		}
	case *array.BooleanBuilder:
		builder.Append(random.IntN(2) == 0)
	case array.StringLikeBuilder:
		builder.Append(strings.Repeat(fmt.Sprint(random.IntN(100)), random.IntN(15)))
	default:
		testutil.Must(0, builder.AppendValueFromString(fmt.Sprint(random.IntN(100))))
	}
}

func generateRecord(rowCount int, types ...arrow.DataType) arrow.Record {
	random := rand.New(rand.NewPCG(1, uint64(rowCount)))
	fields := make([]arrow.Field, len(types))
	for i, dataType := range types {
		fields[i] = arrow.Field{Name: fmt.Sprint("c", i), Type: dataType, Nullable: true}
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	for _, column := range builder.Fields() {
		for range rowCount {
			appendRandomValue(random, column)
		}
	}
	return builder.NewRecord()
}

func encodeRecords(isStream bool, records []arrow.Record, options ...ipc.Option) []byte {
	var out bytes.Buffer
	options = append(options, ipc.WithSchema(records[0].Schema()))
	var writer BatchWriter = ipc.NewWriter(&out, options...)
	if !isStream {
		writer = testutil.Must(ipc.NewFileWriter(&countingWriter{Writer: &out}, options...))
	}
	for _, record := range records {
		testutil.Must(0, writer.Write(record))
	}
	testutil.Must(0, writer.Close())
	return out.Bytes()
}

func openMappedFile(t testing.TB, data []byte) mapped.File {
	file := testutil.Must(os.Open(testutil.WriteFile(t, "table.arrow", string(data))))
	t.Cleanup(func() { _ = file.Close() })
	return mapped.File{File: file, Size: int64(len(data))}
}

func openScanner(t *testing.T, isStream bool, data []byte, maxBatchBytes int64) (*Scanner, error) {
	if isStream {
		return NewStreamScanner(bufio.NewReader(bytes.NewReader(data)), maxBatchBytes, t.TempDir())
	}
	return NewFileScanner(openMappedFile(t, data), maxBatchBytes)
}

func formatRows(record arrow.Record) (text string, err error) {
	defer mapped.Guard(&err)()
	var rows strings.Builder
	for row := range int(record.NumRows()) {
		for _, column := range record.Columns() {
			rows.WriteString(column.ValueStr(row) + "\t")
		}
		rows.WriteString("\n")
	}
	return rows.String(), nil
}

// scanRows closes scanner, and returns its rows as text and the number of its batches.
func scanRows(t *testing.T, scanner *Scanner) (text string, batchCount int, err error) {
	defer scanner.Close()
	for {
		batches, err := scanner.Scan(t.Context(), 2)
		if err != nil || len(batches) == 0 {
			return text, batchCount, err
		}
		for _, batch := range batches {
			rows, formatErr := formatRows(batch)
			err = errors.Join(err, formatErr)
			text += rows
			batchCount++
		}
		CloseBatches(batches)
		if err != nil {
			return "", 0, err
		}
	}
}

func TestScannerReturnsWrittenRows(t *testing.T) {
	dictionary := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int16, ValueType: arrow.PrimitiveTypes.Int32}
	var plain []arrow.Record
	for _, rowCount := range []int{1, 0, 701, 64, 333} {
		plain = append(plain, generateRecord(rowCount, decodableTypes...))
	}
	for name, test := range map[string]struct {
		records       []arrow.Record
		options       []ipc.Option
		maxBatchBytes int64
		isSplit       bool
	}{
		"aliased":    {plain, nil, 1 << 20, false},
		"split":      {plain, nil, 8 << 10, true},
		"compressed": {plain, []ipc.Option{ipc.WithLZ4()}, 1 << 20, false},
		"dictionary": {[]arrow.Record{generateRecord(50, dictionary, arrow.BinaryTypes.String)}, nil, 1 << 20, false},
	} {
		var expected strings.Builder
		for _, record := range test.records {
			expected.WriteString(testutil.Must(formatRows(record)))
		}
		for _, isStream := range []bool{false, true} {
			data := encodeRecords(isStream, test.records, test.options...)
			actual, batchCount, err := scanRows(t, testutil.Must(openScanner(t, isStream, data, test.maxBatchBytes)))
			if err != nil || actual != expected.String() || test.isSplit != (batchCount > len(test.records)) {
				t.Errorf("%s, isStream=%t: %d batches, error %v, rows %.300q", name, isStream, batchCount, err, actual)
			}
		}
	}
}

func TestFileBatchAliasesMap(t *testing.T) {
	record := generateRecord(1000, arrow.PrimitiveTypes.Float64)
	file := openMappedFile(t, encodeRecords(false, []arrow.Record{record}))
	batches := testutil.Must(testutil.Must(NewFileScanner(file, 1<<20)).Scan(t.Context(), 1))
	defer CloseBatches(batches)
	values := arrow.GetValues[float64](batches[0].Column(0).Data(), 1)
	if uintptr(unsafe.Pointer(&values[0]))%8 != 0 {
		t.Error("the values are not aligned")
	}
	// A write to the file shows in the batch only if that is not a copy.
	writable := testutil.Must(os.OpenFile(file.Name(), os.O_WRONLY, 0))
	testutil.Must(writable.Write(bytes.Repeat([]byte{0x40}, int(file.Size))))
	testutil.Must(0, writable.Close())
	if expected := 32.501960784313724; values[999] != expected {
		t.Errorf("the last value is %v, expected %v", values[999], expected)
	}
}

func TestFileTruncatedDuringScanIsError(t *testing.T) {
	record := generateRecord(3000, arrow.PrimitiveTypes.Float64)
	data := encodeRecords(false, []arrow.Record{record, record})
	// The last size ends in the final page of the last batch, where a read raises no signal.
	for _, size := range []int{0, 5000, len(data) / 2, len(data) - 400} {
		for _, maxBatchBytes := range []int64{8 << 10, 1 << 20} {
			file := openMappedFile(t, data)
			scanner := testutil.Must(NewFileScanner(file, maxBatchBytes))
			testutil.Must(0, os.Truncate(file.Name(), int64(size)))
			if _, _, err := scanRows(t, scanner); err == nil {
				t.Errorf("size=%d, maxBatchBytes=%d: no error", size, maxBatchBytes)
			}
		}
	}
}

func TestSplitStreamTruncationIsError(t *testing.T) {
	record := generateRecord(600, arrow.PrimitiveTypes.Float64)
	data := encodeRecords(true, []arrow.Record{record, record})
	for size := 0; size < len(data); size += 8 {
		scanner, err := NewStreamScanner(bufio.NewReader(bytes.NewReader(data[:size])), 4<<10, os.TempDir())
		if err == nil {
			_, _, err = scanRows(t, scanner)
		}
		if !errors.Is(err, ErrTruncatedStream) {
			t.Fatalf("%d of %d bytes gave the error %v", size, len(data), err)
		}
	}
}

func TestSpoolFailureIsExternalError(t *testing.T) {
	data := encodeRecords(true, []arrow.Record{generateRecord(600, arrow.PrimitiveTypes.Float64)})
	scanner := testutil.Must(openScanner(t, true, data, 4<<10))
	defer scanner.Close()
	_, err := scanner.Scan(disk.WithFaults(t.Context(), func(string, string) error { return syscall.ENOSPC }), 1)
	if _, isExternal := errors.AsType[*ExternalError](err); !isExternal || !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("the error is %v", err)
	}
}

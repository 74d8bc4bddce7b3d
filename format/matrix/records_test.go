package matrix

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/testutil"
)

func TestRecordsRoundTripMatrix(t *testing.T) {
	// The matrix fills several windows, so each record must outlive the batch that it came from.
	const geneCount, sampleCount = 70_000, 3
	from := generateRandomMatrix(geneCount, sampleCount)
	defer from.Close()
	reader := testutil.Must(table.NewRecordReader(from.Table(t.Context())))
	defer reader.Release()
	var records []arrow.Record
	for reader.Next() {
		records = append(records, reader.Record())
	}
	if reader.Err() != nil || len(records) < 2 {
		t.Fatalf("%d records, error %v", len(records), reader.Err())
	}
	replay := testutil.Must(array.NewRecordReader(reader.Schema(), records))
	actual, err := formatLoaded(t, testutil.Must(FromRecords(t.Context(), replay, Options{})), 1<<30)
	if actual != testutil.Must(formatLoaded(t, generateRandomMatrix(geneCount, sampleCount), 1<<30)) {
		t.Errorf("the matrix differs: %.200s, %v", actual, err)
	}
}

func TestFromRecordsReadsSlicesAndReleasesThem(t *testing.T) {
	expected := testutil.Must(formatLoaded(t, generateRandomMatrix(9, 4), 1<<20))
	var wide bytes.Buffer
	format := table.Format{Encoding: table.ArrowStream}
	testutil.Must(0, table.Write(t.Context(), &wide, format, 1, generateRandomMatrix(9, 4).Table(t.Context())))
	for _, stream := range [][]byte{wide.Bytes(), encodeMatrix(t, "arrows", generateRandomMatrix(9, 4))} {
		allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
		decoder := testutil.Must(ipc.NewReader(bytes.NewReader(stream), ipc.WithAllocator(allocator)))
		record := testutil.Must(decoder.Read())
		parts := []arrow.Record{record.NewSlice(0, 4), record.NewSlice(4, 9)}
		records := testutil.Must(array.NewRecordReader(record.Schema(), parts))
		actual, err := formatLoaded(t, testutil.Must(FromRecords(t.Context(), records, Options{})), 1<<20)
		if actual != expected {
			t.Errorf("actual %q, error %v, expected %q", actual, err, expected)
		}
		for _, owner := range []interface{ Release() }{parts[0], parts[1], records, decoder} {
			owner.Release()
		}
		allocator.AssertSize(t, 0)
	}
}

func TestFromRecordsReturnsReaderError(t *testing.T) {
	errProducer := errors.New("the query failed")
	records := testutil.Must(table.NewRecordReader(func(yield func(table.Batch, error) bool) {
		if yield(table.Batch{{Name: "gene", Values: table.Texts{"g"}}, {Name: "a", Values: table.Numbers[float64]{1}}}, nil) {
			yield(nil, errProducer)
		}
	}))
	defer records.Release()
	from, err := FromRecords(t.Context(), records, Options{})
	if err == nil {
		_, err = formatLoaded(t, from, 1<<20)
	}
	if !errors.Is(err, errProducer) || errors.Is(err, disk.ErrCorrupt) || !strings.HasPrefix(err.Error(), "the matrix") {
		t.Errorf("the error is %v", err)
	}
}

package parquetfile

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/testutil"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// encodeFile returns a file of groupCount small row groups.
func encodeFile(groupCount int) []byte {
	var out bytes.Buffer
	writer := testutil.Must(NewStandaloneWriter(&out, []Field{{"gene", format.ByteArray}, {"value", format.Double}}))
	group := NewGroup(nil)
	for range groupCount {
		group.Reset(2)
		group.AddTexts([]string{"a", "b"})
		group.AddNumbers([]float64{1.5, -2})
		testutil.Must(0, writer.Write(group))
	}
	testutil.Must(writer.Finish())
	return out.Bytes()
}

func openBytes(data []byte) (*parquet.File, error) {
	return Open(bytes.NewReader(data), int64(len(data)))
}

func TestOpenDetectsEveryBitFlip(t *testing.T) {
	for _, groupCount := range []int{0, 2} {
		original := encodeFile(groupCount)
		testutil.Must(openBytes(original))
		for bit := range 8 * len(original) {
			corrupt := slices.Clone(original)
			corrupt[bit/8] ^= 1 << (bit % 8)
			_, err := openBytes(corrupt)
			isInTrailer := bit/8 >= len(original)-int(trailerBytes)
			if err == nil || !isInTrailer && !errors.Is(err, disk.ErrCorrupt) {
				t.Fatalf("%d groups, byte %d of %d: Open() = %v, expected ErrCorrupt", groupCount, bit/8, len(original), err)
			}
		}
	}
}

func TestOpenAcceptsRewrittenFile(t *testing.T) {
	source := testutil.Must(openBytes(encodeFile(2)))
	var out bytes.Buffer
	config := &parquet.WriterConfig{CreatedBy: source.Metadata().CreatedBy, KeyValueMetadata: map[string]string{}}
	for _, entry := range source.Metadata().KeyValueMetadata {
		config.KeyValueMetadata[entry.Key] = entry.Value
	}
	writer := parquet.NewWriter(&out, source.Schema(), config)
	testutil.Must(writer.WriteRowGroup(source.RowGroups()[0]))
	testutil.Must(0, writer.Close())
	if file, err := openBytes(out.Bytes()); err != nil || file.NumRows() != 2 {
		t.Errorf("Open() = %v, expected a file of 2 rows", err)
	}
}

package matrix

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/testutil"
)

// encodeTableStream returns an Arrow stream of a wide table, with batchCount batches of one gene.
func encodeTableStream(t *testing.T, batchCount int, geneID string) []byte {
	var out bytes.Buffer
	batches := func(yield func(table.Batch, error) bool) {
		for i := range batchCount {
			ids := table.Texts{geneID + strings.Repeat("x", i)}
			yield(table.Batch{{Name: "gene", Values: ids}, {Name: "a", Values: table.Numbers[float64]{float64(i)}}}, nil)
		}
	}
	testutil.Must(0, table.Write(t.Context(), &out, table.Format{Encoding: table.ArrowStream}, 1, batches))
	return out.Bytes()
}

func TestStreamWithoutEndMarkerIsRejected(t *testing.T) {
	path := filepath.Join(t.TempDir(), "matrix")
	for _, intact := range [][]byte{encodeTableStream(t, 3, "g"), encodeMatrix(t, "arrows", generateRandomMatrix(5, 3))} {
		testutil.Must(decodeMatrix(t, path, intact, 1<<20))
		for size := 4; size < len(intact); size += 4 {
			_, err := decodeMatrix(t, path, intact[:size], 1<<20)
			if err == nil || !strings.Contains(err.Error(), "stream is truncated") {
				t.Fatalf("%d of %d bytes gave the error %v", size, len(intact), err)
			}
		}
		if _, err := decodeMatrix(t, path, bytes.Repeat(intact, 2), 1<<20); err == nil {
			t.Error("a second stream was ignored")
		}
	}
}

func TestStreamBatchIsBoundedByMemory(t *testing.T) {
	stream := encodeTableStream(t, 1, strings.Repeat("g", 17<<20))
	_, err := decodeMatrix(t, filepath.Join(t.TempDir(), "matrix"), stream, 1<<20)
	if err == nil || !strings.Contains(err.Error(), "raise Memory") {
		t.Errorf("the error is %.200v", err)
	}
}

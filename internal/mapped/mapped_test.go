package mapped

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/testutil"
)

func createRandomFile(t testing.TB, size int) (File, []byte) {
	content := make([]byte, size)
	testutil.Must(rand.NewChaCha8([32]byte{}).Read(content))
	file := testutil.Must(os.Open(testutil.WriteFile(t, "random", string(content))))
	t.Cleanup(func() { _ = file.Close() })
	return File{file, int64(size)}, content
}

func TestViewReturnsRange(t *testing.T) {
	file, content := createRandomFile(t, 3*offsetAlignment+5)
	for _, offset := range []int64{0, 1, offsetAlignment - 1, offsetAlignment, file.Size} {
		for _, byteCount := range []int64{-1, 0, 1, offsetAlignment + 1, file.Size - offset, file.Size - offset + 1} {
			var actual []byte
			err := file.View(offset, byteCount, func(data []byte) error {
				actual = bytes.Clone(data)
				return nil
			})
			if byteCount < 0 || offset+byteCount > file.Size {
				if !errors.Is(err, io.ErrUnexpectedEOF) {
					t.Errorf("offset=%d, byteCount=%d: the error is %v", offset, byteCount, err)
				}
			} else if err != nil || !bytes.Equal(actual, content[offset:][:byteCount]) {
				t.Errorf("offset=%d, byteCount=%d: %d bytes, error %v", offset, byteCount, len(actual), err)
			}
		}
	}
}

func TestViewOfTruncatedFileIsError(t *testing.T) {
	file, _ := createRandomFile(t, 4*offsetAlignment)
	err := file.View(0, file.Size, func(data []byte) error {
		if err := os.Truncate(file.Name(), 100); err != nil {
			t.Skip("this system cannot truncate a mapped file:", err)
		}
		disk.Checksum(0, data)
		return nil
	})
	if !errors.Is(err, ErrTruncated) || !errors.Is(file.CheckSize(), ErrTruncated) {
		t.Errorf("View returned %v, and CheckSize %v", err, file.CheckSize())
	}
}

func TestGuardDistinguishesOtherPanics(t *testing.T) {
	file, _ := createRandomFile(t, 10)
	err := file.View(0, 5, func([]byte) error { panic("not a fault") })
	if _, isPanic := errors.AsType[*parallel.PanicError](err); !isPanic {
		t.Errorf("the error is %v", err)
	}
}

//go:build unix

package mapped

import (
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"

	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/testutil"
)

func readProcessorNanoseconds() int64 {
	var usage syscall.Rusage
	testutil.Must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano() + usage.Stime.Nano()
}

// BenchmarkChecksumRange compares a mapped window with a plain read into a reused buffer, for
// ranges at random offsets of a file in the page cache. cpu-ns/op is user and system time.
func BenchmarkChecksumRange(b *testing.B) {
	file, _ := createRandomFile(b, 128<<20)
	for _, byteCount := range []int64{256, 16 << 10, 64 << 10, 256 << 10, 1 << 20, 2 << 20} {
		buffer := make([]byte, byteCount)
		for _, method := range []struct {
			name string
			read func(offset int64) error
		}{
			{"read", func(offset int64) error {
				_, err := file.ReadAt(buffer, offset)
				disk.Checksum(0, buffer)
				return err
			}},
			{"map", func(offset int64) error {
				return file.View(offset, byteCount, func(data []byte) error {
					disk.Checksum(0, data)
					return nil
				})
			}},
		} {
			b.Run(fmt.Sprintf("bytes=%d/%s", byteCount, method.name), func(b *testing.B) {
				random := rand.New(rand.NewPCG(1, 1))
				start := readProcessorNanoseconds()
				for b.Loop() {
					testutil.Must(0, method.read(random.Int64N(file.Size-byteCount)))
				}
				b.ReportMetric(float64(readProcessorNanoseconds()-start)/float64(b.N), "cpu-ns/op")
			})
		}
	}
}

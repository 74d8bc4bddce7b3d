package disk

import (
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Compress calls write with a writer that compresses into out. compression is "gz", "zst", or ""
// for none.
func Compress(out io.Writer, compression string, write func(io.Writer) error) (err error) {
	var compressor io.WriteCloser
	switch compression {
	case "gz":
		compressor = gzip.NewWriter(out)
	case "zst":
		if compressor, err = zstd.NewWriter(out, zstd.WithEncoderConcurrency(1)); err != nil {
			return err
		}
	default:
		return write(out)
	}
	if err := write(compressor); err != nil {
		return err
	}
	return compressor.Close()
}

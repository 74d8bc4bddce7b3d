package table

import (
	"archive/zip"
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corank/corank/internal/disk"
)

// Encoding is a way to store a table.
type Encoding string

// The encodings. Each is also a file suffix. Aligned is for a terminal, and rounds
// numbers to four significant digits; every other retains full precision.
const (
	TSV         Encoding = "tsv"
	CSV         Encoding = "csv"
	JSON        Encoding = "json"
	Parquet     Encoding = "parquet"
	Arrow       Encoding = "arrow"
	ArrowStream Encoding = "arrows"
	Excel       Encoding = "xlsx"
	Aligned     Encoding = "aligned"
)

// Format is an encoding and, for text, a compression: "", "gz" or "zst".
type Format struct {
	Encoding    Encoding
	Compression string
}

// ParseFormat returns the format that the suffix of path names. path may also be a bare suffix, such
// as "csv.gz".
func ParseFormat(path string) (Format, error) {
	parts := strings.Split(strings.ToLower(filepath.Base(path)), ".")
	var format Format
	if last := len(parts) - 1; last > 0 && (parts[last] == "gz" || parts[last] == "zst") {
		format.Compression = parts[last]
		parts = parts[:last]
	}
	format.Encoding = Encoding(parts[len(parts)-1])
	if format.Encoding == "txt" {
		format.Encoding = TSV
	}
	isText := slices.Contains([]Encoding{TSV, CSV, JSON, Aligned}, format.Encoding)
	if isText || format.Compression == "" && slices.Contains([]Encoding{Parquet, Arrow, ArrowStream, Excel}, format.Encoding) {
		return format, nil
	}
	return format, fmt.Errorf("%q names no table format; use tsv, csv or json (each may end in .gz or .zst), parquet, arrow or xlsx", path)
}

// encoder receives at least one batch, and then finish.
type encoder interface {
	writeBatch(Batch) error
	finish() error
}

// Write writes batches to out in format. Text is formatted by at most threadCount threads.
func Write(ctx context.Context, out io.Writer, format Format, threadCount int, batches Batches) error {
	return disk.Compress(out, format.Compression, func(out io.Writer) error {
		var tableEncoder encoder
		switch format.Encoding {
		case Parquet:
			tableEncoder = &parquetEncoder{out: out}
		case Arrow, ArrowStream:
			tableEncoder = &arrowEncoder{out: out, isStream: format.Encoding == ArrowStream}
		case Excel:
			tableEncoder = &excelEncoder{archive: zip.NewWriter(out)}
		default:
			tableEncoder = newTextEncoder(ctx, out, format.Encoding, threadCount)
		}
		for batch, err := range batches {
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			if err := tableEncoder.writeBatch(batch); err != nil {
				return err
			}
		}
		return tableEncoder.finish()
	})
}

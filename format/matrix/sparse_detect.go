package matrix

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/scratch"
)

// minDetectionSamples is the number of samples from which dense input may be stored as sparse. Bulk
// studies with many unexpressed genes have fewer, and retain the dense format.
const minDetectionSamples = 1000

// replaySource yields rows that were buffered from a reader, and then the rest of that reader.
type replaySource struct {
	rowRange
	rows    bufferedRows
	geneIDs []string
	from    *Reader
	// to is the reader of this source.
	to *Reader
}

// detectSparsity returns a reader of the same matrix as from, which is sparse if at most a quarter of the
// values are non-zero and none is missing. It buffers rows, through window, until the leading ones are
// clearly dense. The caller closes both readers.
func (o opener) detectSparsity(ctx context.Context, from *Reader, window []float64) (*Reader, error) {
	// This many values beyond half of those read so far make the leading rows clearly dense.
	const maxExcessCount = 1 << 20
	pool := o.newPool(ctx, 1)
	sampleCount := len(from.Samples)
	rows := bufferedRows{values: scratch.NewBuckets[float64](pool, 1), sampleCount: sampleCount, rowOffsets: []int{0}}
	r := &Reader{Header: from.Header, name: from.Name(), threads: from.threads, isFinite: true,
		ValueType: matrixspec.Uint16Values}
	s := &replaySource{from: from, to: r}
	r.source = s
	r.closers = []func(){pool.Close}
	var packed []float64
	for isCandidate := true; isCandidate; {
		geneIDs, err := from.Read(ctx, window)
		nonZeroCount := rows.rowOffsets[len(s.geneIDs)] / 2
		if errors.Is(err, io.EOF) {
			r.isSparse = 4*nonZeroCount <= len(s.geneIDs)*sampleCount
			break
		}
		for i := 0; i < len(geneIDs) && err == nil; i++ {
			row := window[i*from.Stride():][:sampleCount]
			isCandidate = isCandidate && !slices.ContainsFunc(row, math.IsNaN)
			r.ValueType = r.ValueType.Widen(row)
			packed = rows.appendRow(packed[:0], row)
			nonZeroCount += len(packed) / 2
			err = rows.values.Append(0, packed)
		}
		if err != nil {
			r.Close()
			return nil, err
		}
		s.geneIDs = append(s.geneIDs, geneIDs...)
		isCandidate = isCandidate && nonZeroCount <= len(s.geneIDs)*sampleCount/2+maxExcessCount
	}
	s.rows = rows
	r.Lengths = from.Lengths
	return r, nil
}

func (s *replaySource) readRows(ctx context.Context, window rowWindow) ([]string, error) {
	if s.end < len(s.geneIDs) {
		s.advance(min(window.countRows(), len(s.geneIDs)-s.end))
		return s.geneIDs[s.start:s.end], window.forEachRow(ctx, s.to.threads, s.end-s.start, func(i int, row []float64) error {
			return s.rows.readValues(s.start+i, 0, row)
		})
	}
	geneIDs, err := s.from.Read(ctx, window.values)
	s.advance(len(geneIDs))
	s.to.Lengths = s.from.Lengths
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return geneIDs, err
}

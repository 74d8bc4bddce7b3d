package matrix

import (
	"context"
	"math"

	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/scratch"
)

// tileColumns is the number of columns that one task copies, so that workers seldom share a cache line.
const tileColumns = 16

// newPool returns scratch space for matrices that must be buffered completely. It takes
// a small fraction of the memory limit, because the job that reads them plans for the rest.
func (o opener) newPool(ctx context.Context, bucketCount int) *scratch.Pool {
	return scratch.NewPool(ctx, o.TempDir, o.Memory/16, bucketCount)
}

// bufferedRows is all the rows of a matrix, without padding, in one bucket.
type bufferedRows struct {
	values              *scratch.Buckets[float64]
	bucket, sampleCount int
	// rowOffsets is nil for dense rows. Otherwise row i is pairs of a sample index and a
	// non-zero value, at [rowOffsets[i], rowOffsets[i+1]) of the bucket.
	rowOffsets []int
}

// bufferRows reads the rest of from into a bucket of values, and closes it. It
// first passes each row to visit, which may modify it.
func (o opener) bufferRows(
	ctx context.Context, from *Reader, values *scratch.Buckets[float64], bucket int, visit func(geneID string, row []float64),
) (bufferedRows, error) {
	const flushValues = 8 << 10
	defer from.Close()
	var arena scratch.Arena
	defer arena.Free()
	var packed []float64
	rows := bufferedRows{values: values, bucket: bucket, sampleCount: len(from.Samples)}
	if from.isSparse {
		rows.rowOffsets = []int{0}
	}
	window := scratch.Make[float64](&arena, from.WindowLength(resource.Limits{Memory: o.Memory / 4}))
	err := from.Scan(ctx, window, func(geneID string, row []float64) error {
		visit(geneID, row)
		packed = rows.appendRow(packed, row)
		if len(packed) < flushValues {
			return nil
		}
		err := values.Append(bucket, packed)
		packed = packed[:0]
		return err
	})
	if err == nil {
		err = values.Append(bucket, packed)
	}
	return rows, err
}

// appendRow appends to packed the encoding of row, which is the next row of b.
func (b *bufferedRows) appendRow(packed, row []float64) []float64 {
	if b.rowOffsets == nil {
		return append(packed, row...)
	}
	start := len(packed)
	for sample, value := range row {
		if math.Float64bits(value) != 0 { // A negative zero is retained.
			packed = append(packed, float64(sample), value)
		}
	}
	b.rowOffsets = append(b.rowOffsets, b.rowOffsets[len(b.rowOffsets)-1]+len(packed)-start)
	return packed
}

// readValues fills out with consecutive values, starting at the given row and column.
func (b bufferedRows) readValues(row, column int, out []float64) error {
	if b.rowOffsets == nil {
		return b.values.Read(b.bucket, row*b.sampleCount+column, out)
	}
	clear(out)
	// rowStart is the index in out of the first sample of row.
	for rowStart := -column; rowStart < len(out); rowStart += b.sampleCount {
		pairs := make([]float64, b.rowOffsets[row+1]-b.rowOffsets[row])
		if err := b.values.Read(b.bucket, b.rowOffsets[row], pairs); err != nil {
			return err
		}
		for i := 0; i < len(pairs); i += 2 {
			if index := rowStart + int(pairs[i]); index >= 0 && index < len(out) {
				out[index] = pairs[i+1]
			}
		}
		row++
	}
	return nil
}

// rearrangeMatrix buffers from, passing each row to visit. derive then sets the source of the resulting reader.
func (o opener) rearrangeMatrix(
	ctx context.Context, from *Reader, visit func(geneID string, row []float64), derive func(bufferedRows, *Reader) error,
) (*Reader, error) {
	pool := o.newPool(ctx, 1)
	r := &Reader{
		Header:        from.Header,
		Path:          from.Path,
		threads:       from.threads,
		hasLocalNames: from.hasLocalNames,
		closers:       []func(){pool.Close},
	}
	r.isSparse = from.isSparse
	rows, err := o.bufferRows(ctx, from, scratch.NewBuckets[float64](pool, 1), 0, visit)
	if err == nil {
		err = derive(rows, r)
	}
	if err == nil {
		err = r.checkHeader()
	}
	if err != nil {
		r.Close()
		return nil, r.wrapError(err)
	}
	return r, nil
}

// computeGatherWindowBytes returns the window size for a source that visits every sample for each window.
func computeGatherWindowBytes(header Header) int64 { return min(512<<20, 4096*int64(header.Stride())) }

// transposedSource yields the columns of a buffered matrix as rows.
type transposedSource struct {
	rowRange
	from    bufferedRows
	geneIDs []string
	threads int
}

func (o opener) transposeMatrix(ctx context.Context, from *Reader) (*Reader, error) {
	var sampleNames []string
	from.ids.allowsDuplicates = true
	addSample := func(name string, _ []float64) { sampleNames = append(sampleNames, name) }
	return o.rearrangeMatrix(ctx, from, addSample, func(rows bufferedRows, r *Reader) error {
		r.Header = Header{Samples: sampleNames, Unit: from.Unit, Steps: from.Steps}
		r.source = &transposedSource{from: rows, geneIDs: from.Samples, threads: r.threads}
		r.MaxGeneCount = len(from.Samples)
		r.PreferredWindowBytes = computeGatherWindowBytes(r.Header)
		r.isFinite = true
		return nil
	})
}

func (s *transposedSource) readRows(ctx context.Context, window rowWindow) ([]string, error) {
	const tileGenes = 4096
	s.advance(min(window.countRows(), len(s.geneIDs)-s.end))
	return s.geneIDs[s.start:s.end], parallel.Ranges(
		ctx,
		s.threads,
		window.sampleCount,
		tileColumns,
		func(_, startSample, endSample int) error {
			column := make([]float64, min(tileGenes, s.end-s.start))
			for firstGene := s.start; firstGene < s.end; firstGene += len(column) {
				column = column[:min(len(column), s.end-firstGene)]
				for sample := startSample; sample < endSample; sample++ {
					if err := s.from.readValues(sample, firstGene, column); err != nil {
						return err
					}
					for i, value := range column {
						window.values[(firstGene-s.start+i)*window.stride+sample] = value
					}
				}
			}
			return nil
		},
	)
}

func (s *transposedSource) locateRow(int) string { return "the header" }

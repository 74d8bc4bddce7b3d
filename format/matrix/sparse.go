package matrix

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/scratch"
)

// maxSparseSamples replaces MaxSamples for a sparse matrix.
const maxSparseSamples = 10_000_000

// isSparseEnough reports whether nonZeroCount values are at most half of a matrix of the given size.
func isSparseEnough(nonZeroCount int64, geneCount, sampleCount int) bool {
	return 2*nonZeroCount <= int64(geneCount)*int64(sampleCount)
}

// SparseRow is the non-zero values of one gene, in ascending order of sample index. The values are finite.
type SparseRow struct {
	SampleIndexes []int32
	Values        []float64
}

func makeSparseRow(arena *scratch.Arena, count int) SparseRow {
	return SparseRow{scratch.Make[int32](arena, count), scratch.Make[float64](arena, count)}
}

// slice returns the values at [start, end), with a capacity equal to their length.
func (row SparseRow) slice(start, end int) SparseRow {
	return SparseRow{row.SampleIndexes[start:end:end], row.Values[start:end:end]}
}

// resize sets the number of values to count. Their contents are unspecified.
func (row *SparseRow) resize(count int) {
	row.SampleIndexes = slices.Grow(row.SampleIndexes[:0], count)[:count]
	row.Values = slices.Grow(row.Values[:0], count)[:count]
}

// compress replaces the row by the non-zero values of dense.
func (row *SparseRow) compress(dense []float64) {
	row.resize(0)
	for sample, value := range dense {
		if value != 0 {
			row.SampleIndexes = append(row.SampleIndexes, int32(sample))
			row.Values = append(row.Values, value)
		}
	}
}

// sparseSource is an input whose rows are produced in sparse form.
type sparseSource struct {
	rowRange
	threads int
	// produceRows returns the next rows, which are valid until it is called again. It returns none only at the end.
	produceRows func(ctx context.Context) (geneIDs []string, rows []SparseRow, err error)
	// pendingIDs and pendingRows are produced but not yet read.
	pendingIDs  []string
	pendingRows []SparseRow
}

// readSparseRows returns at most maxCount rows, which are valid until the next call.
func (s *sparseSource) readSparseRows(ctx context.Context, maxCount int) (_ []string, _ []SparseRow, err error) {
	if len(s.pendingIDs) == 0 {
		s.pendingIDs, s.pendingRows, err = s.produceRows(ctx)
		if err != nil {
			return nil, nil, err
		}
	}
	count := min(maxCount, len(s.pendingIDs))
	geneIDs := slices.Clone(s.pendingIDs[:count])
	rows := s.pendingRows[:count]
	s.pendingIDs = s.pendingIDs[count:]
	s.pendingRows = s.pendingRows[count:]
	s.advance(count)
	return geneIDs, rows, ctx.Err()
}

func (s *sparseSource) readRows(ctx context.Context, window rowWindow) ([]string, error) {
	geneIDs, rows, err := s.readSparseRows(ctx, window.countRows())
	if err != nil {
		return nil, err
	}
	return geneIDs, window.forEachRow(ctx, s.threads, len(rows), func(i int, dense []float64) error {
		matrixspec.ExpandRow(dense, rows[i].SampleIndexes, rows[i].Values)
		return nil
	})
}

// IsSparse reports whether the matrix is mostly zeros and has no missing values, so that
// ScanSparse and LoadSparse suit it. Read and Scan yield dense rows in either case.
func (r *Reader) IsSparse() bool { return r.isSparse }

// ScanSparse passes the non-zero values of every remaining row to visit. A row is valid
// during that call. If IsSparse is false, the values may include NaN.
func (r *Reader) ScanSparse(ctx context.Context, visit func(geneID string, row SparseRow) error) error {
	source, isNative := r.source.(*sparseSource)
	if !isNative {
		var arena scratch.Arena
		defer arena.Free()
		var row SparseRow
		window := scratch.Make[float64](&arena, r.WindowLength(resource.Limits{Memory: 4 * matrixspec.StreamBytes}))
		return r.Scan(ctx, window, func(geneID string, dense []float64) error {
			row.compress(dense)
			return visit(geneID, row)
		})
	}
	for {
		geneIDs, rows, err := r.readSparseBlock(ctx, source)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return r.wrapError(err)
		}
		for i, geneID := range geneIDs {
			if err := visit(geneID, rows[i]); err != nil {
				return err
			}
		}
	}
}

// readSparseBlock is readBlock for sparse rows. It returns io.EOF at the end of a valid matrix.
func (r *Reader) readSparseBlock(ctx context.Context, source *sparseSource) (_ []string, _ []SparseRow, err error) {
	defer parallel.Recover(&err)
	geneIDs, rows, err := source.readSparseRows(ctx, matrixspec.MaxGenes)
	if err == nil {
		err = r.acceptRows(geneIDs)
	}
	if err == nil && len(geneIDs) == 0 {
		err = io.EOF
	}
	return geneIDs, rows, err
}

// GenerateSparse is Generate for a sparse matrix. fill appends the non-zero values of a gene to an empty row.
func GenerateSparse(
	header Header, geneIDs []string, threads int, fill func(geneIndex int, row *SparseRow) error,
) (*Reader, error) {
	threads = parallel.Workers(threads)
	source := &sparseSource{threads: threads}
	rows := make([]SparseRow, min(len(geneIDs),
		max(1, matrixspec.StreamBytes/matrixspec.SparseEntryBytes/max(1, len(header.Samples)))))
	source.produceRows = func(ctx context.Context) ([]string, []SparseRow, error) {
		first := source.end
		count := min(len(rows), len(geneIDs)-first)
		err := parallel.For(ctx, threads, count, func(_, i int) error {
			rows[i].resize(0)
			if err := fill(first+i, &rows[i]); err != nil {
				return err
			}
			if err := matrixspec.CheckSparseRow(rows[i].SampleIndexes, rows[i].Values, len(header.Samples)); err != nil {
				return fmt.Errorf("gene %q %w", geneIDs[first+i], err)
			}
			return nil
		})
		return geneIDs[first:][:count], rows[:count], err
	}
	r := &Reader{Header: header, threads: threads, MaxGeneCount: len(geneIDs), source: source}
	r.isSparse = true
	r.isFinite = true
	return r, r.wrapError(r.checkHeader())
}

package matrix

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/arrowfile"
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/format/tablefile"
	"github.com/corank/corank/internal/mapped"
)

// storedSource reads and verifies the stored format.
type storedSource struct {
	rowRange
	reader *Reader
	file   *arrowfile.Scanner
	// prefetchCount is the number of batches that are loaded at once.
	prefetchCount int
	// pending holds the loaded batches with unread rows. rowOffset rows of pending[0] are consumed.
	pending   []arrowfile.Batch
	rowOffset int
}

// openStored sets the header and the source of r if the Arrow input in has the stored format. Otherwise it leaves r unchanged.
func (o opener) openStored(r *Reader, in *tablefile.File) (err error) {
	s := &storedSource{reader: r}
	s.file, err = in.OpenArrow(o.Memory)
	if err != nil {
		return err
	}
	schema := s.file.Schema
	if schema.NumFields() <= valuesColumn || schema.Field(valuesColumn).Type.ID() != arrow.FIXED_SIZE_LIST {
		return nil
	}
	r.Header, err = decodeHeader(r.Name(), schema.Metadata())
	switch {
	case err != nil:
		return err
	case s.file.IsExhausted():
		return disk.NewCorruptError(r.Name(), "it has no rows")
	case o.Column != "" && o.Column != r.Unit:
		return errSingleValue
	}
	if _, hasLabels := schema.Metadata().GetValue(labelsKey); hasLabels && in.Encoding == tablefile.Arrow {
		r.Labels, err = readStoredLabels(r.Name(), mapped.File{File: in.Handle, Size: in.Size})
		if err != nil {
			return err
		}
	}
	s.prefetchCount = min(r.threads, 1+int(o.Memory/64)/max(storedBatchBytes, 8*len(r.Samples)))
	r.isStored = true
	r.source = s
	r.closers = append(r.closers, func() { arrowfile.CloseBatches(s.pending) })
	if version, _ := schema.Metadata().GetValue(versionKey); version == strconv.Itoa(matrixspec.SparseFormatVersion) {
		return s.openSparse(schema)
	}
	if schema.NumFields() > lengthColumn {
		r.Lengths = []float64{}
	}
	return nil
}

func (s *storedSource) readRows(ctx context.Context, window rowWindow) ([]string, error) {
	geneIDs, err := s.readBatchRows(ctx, window)
	return geneIDs, tablefile.WrapArrowError(s.reader.Name(), err)
}

// readBatchRows is readRows within one batch.
func (s *storedSource) readBatchRows(ctx context.Context, window rowWindow) (geneIDs []string, err error) {
	defer mapped.Guard(&err)()
	if len(s.pending) == 0 {
		s.pending, err = s.file.Scan(ctx, s.prefetchCount)
		if err != nil || len(s.pending) == 0 {
			return nil, err
		}
	}
	batch := s.pending[0]
	batchRows := int(batch.NumRows())
	if batchRows <= 0 {
		return nil, errors.New("a batch is empty")
	}
	geneIDs = make([]string, min(window.countRows(), batchRows-s.rowOffset))
	for i := range geneIDs {
		geneIDs[i] = strings.Clone(batch.Column(geneColumn).ValueStr(s.rowOffset + i))
	}
	s.advance(len(geneIDs))
	var lengths []float64
	if s.reader.Lengths != nil {
		lengths = arrow.GetValues[float64](batch.Column(lengthColumn).Data(), 1)[s.rowOffset:][:len(geneIDs)]
		s.reader.Lengths = append(s.reader.Lengths, lengths...)
	}
	values := getListElements[float64](batch.Column(valuesColumn))
	checksums := arrow.GetValues[uint32](batch.Column(checksumColumn).Data(), 1)
	isLastBatch := len(s.pending) == 1 && s.file.IsExhausted()
	err = window.forEachRow(ctx, s.reader.threads, len(geneIDs), func(i int, row []float64) (err error) {
		defer mapped.Guard(&err)()
		batchRow := s.rowOffset + i
		copy(row, values[batchRow*len(row):][:len(row)])
		isLastRow := isLastBatch && batchRow == batchRows-1
		if checksums[batchRow] != computeDenseChecksum(s.start+i, geneIDs[i], row, sliceLength(lengths, i), isLastRow) {
			return fmt.Errorf("%s fails its checksum", s.locateRow(i))
		}
		return nil
	})
	s.rowOffset += len(geneIDs)
	if s.rowOffset == batchRows {
		s.pending[0].Close()
		s.pending = s.pending[1:]
		s.rowOffset = 0
	}
	return geneIDs, err
}

// getListElements returns the elements of column, which is a fixed-size list of T, from its first row on.
func getListElements[T uint32 | float64](column arrow.Array) []T {
	list := column.(*array.FixedSizeList)
	start, _ := list.ValueOffsets(0)
	return arrow.GetValues[T](list.ListValues().Data(), 1)[start:]
}

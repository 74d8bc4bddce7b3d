package matrix

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/corank/corank/internal/format/hdf5"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

// hdf5Matrix is a two-dimensional dataset, or a matrix in compressed sparse row or column form. Its
// elements are stored in lines, each of which is one gene if isGeneMajor is set, and otherwise one sample.
type hdf5Matrix struct {
	// indexes holds the position of each element of values in its line. It is nil for a dense matrix.
	values, indexes *hdf5.Object
	// Line i has the elements [lineOffsets[i], lineOffsets[i+1]).
	lineOffsets []int64
	lineLength  int64
	isGeneMajor bool
}

// newDenseHDF5Matrix returns the matrix of dataset, which has a row for each sample.
func newDenseHDF5Matrix(dataset *hdf5.Object, geneCount, sampleCount int) (*hdf5Matrix, error) {
	array, err := dataset.Dataset()
	if err != nil {
		return nil, err
	}
	m := &hdf5Matrix{values: dataset, lineOffsets: make([]int64, sampleCount+1), lineLength: int64(geneCount)}
	for i := range m.lineOffsets {
		m.lineOffsets[i] = int64(i) * m.lineLength
	}
	return m, checkHDF5Shape(dataset.Path, array.Shape, sampleCount, geneCount)
}

// newCompressedHDF5Matrix returns the matrix in the datasets data, indices and indptr of group.
func newCompressedHDF5Matrix(group *hdf5.Object, geneCount, sampleCount int, isGeneMajor bool) (_ *hdf5Matrix, err error) {
	m := &hdf5Matrix{lineLength: int64(geneCount), isGeneMajor: isGeneMajor}
	lineCount := sampleCount
	if isGeneMajor {
		lineCount = geneCount
		m.lineLength = int64(sampleCount)
	}
	m.lineOffsets, err = readIntegers(group, "indptr", lineCount+1)
	if err != nil {
		return nil, err
	}
	for i, end := range m.lineOffsets[1:] {
		if start := m.lineOffsets[i]; m.lineOffsets[0] != 0 || end < start || end-start > m.lineLength {
			return nil, fmt.Errorf("%w: %s/indptr has %d before %d, expected offsets that ascend from 0 by at most %d",
				hdf5.ErrCorrupt, group.Path, start, end, m.lineLength)
		}
	}
	m.values, err = getObject(group, "data")
	if err == nil {
		m.indexes, err = getObject(group, "indices")
	}
	return m, err
}

// hdf5Worker decodes elements of an hdf5Matrix.
type hdf5Worker struct {
	values, indexes *hdf5.Array
	batch           entryBatch
}

func (m *hdf5Matrix) newWorker() (_ *hdf5Worker, err error) {
	w := new(hdf5Worker)
	elementCount := m.lineOffsets[len(m.lineOffsets)-1]
	w.values, err = m.values.Dataset()
	if err != nil || m.indexes == nil {
		return w, err
	}
	w.indexes, err = m.indexes.Dataset()
	if err == nil && (w.values.Len != elementCount || w.indexes.Len != elementCount || w.indexes.Kind != hdf5.Integer) {
		err = fmt.Errorf("%w: %s has %d values with %d indexes, expected %d of each, and integer indexes",
			hdf5.ErrCorrupt, m.values.Path, w.values.Len, w.indexes.Len, elementCount)
	}
	return w, err
}

// readHDF5Entries adds the non-zero values of m to s.
func (o opener) readHDF5Entries(ctx context.Context, m *hdf5Matrix, s *entrySorter) error {
	// bytesPerElement covers an element's encoded entry, and three buffers for each of two arrays.
	const minTaskElements, bytesPerElement = 256 << 10, 24 + 3*2*8
	first, err := m.newWorker()
	if err != nil {
		return err
	}
	// A task is complete chunks, so that each is decompressed once. A single worker caches its chunk instead.
	taskElements := scratch.RoundUp(minTaskElements, int(first.values.ChunkLen))
	largestBuffer := int64(taskElements)
	if first.indexes != nil {
		largestBuffer = max(largestBuffer, first.indexes.ChunkLen)
	}
	workers := make([]*hdf5Worker, o.countEntryWorkers(largestBuffer*bytesPerElement))
	workers[0] = first
	if len(workers) == 1 {
		taskElements = minTaskElements
	}
	elementCount := int(first.values.Len)
	taskErrors := make([]error, len(workers))
	decode := func(worker, task int) (err error) {
		if workers[worker] == nil {
			workers[worker], err = m.newWorker()
		}
		if err == nil {
			start := task * taskElements
			taskErrors[worker] = m.decodeElements(workers[worker], s, int64(start), int64(min(elementCount, start+taskElements)))
		}
		return err
	}
	taskCount := (elementCount + taskElements - 1) / taskElements
	return parallel.Ordered(ctx, len(workers), taskCount, decode, func(worker, _ int) error {
		if taskErrors[worker] != nil {
			return taskErrors[worker]
		}
		return s.commitBatch(&workers[worker].batch)
	})
}

// decodeElements adds the elements [start, end) of m to w.batch. s provides the names for errors.
func (m *hdf5Matrix) decodeElements(w *hdf5Worker, s *entrySorter, start, end int64) error {
	const bufferElements = 4096
	values := make([]float64, bufferElements)
	indexes := make([]int64, bufferElements)
	line, _ := slices.BinarySearch(m.lineOffsets, start+1)
	line--
	for ; start < end; start += bufferElements {
		values = values[:min(bufferElements, end-start)]
		err := w.values.ReadNumbers(start, values)
		if err == nil && w.indexes != nil {
			err = w.indexes.ReadNumbers(start, indexes[:len(values)])
		}
		if err != nil {
			return err
		}
		for i, value := range values {
			element := start + int64(i)
			for element >= m.lineOffsets[line+1] {
				line++
			}
			position := indexes[i]
			if w.indexes == nil {
				position = element - m.lineOffsets[line]
			} else if position < 0 || position >= m.lineLength {
				return fmt.Errorf("%w: element %d of %s is %d, which is out of the range [0, %d)",
					hdf5.ErrCorrupt, element, m.indexes.Path, position, m.lineLength)
			}
			gene := int(position)
			sample := line
			if m.isGeneMajor {
				gene, sample = sample, gene
			}
			if math.IsInf(value, 0) {
				return newInfinityError(s.geneIDs[gene], s.sampleNames[sample])
			}
			w.batch.add(gene, sample, value)
		}
	}
	return nil
}

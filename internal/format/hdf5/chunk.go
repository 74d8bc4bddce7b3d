package hdf5

import (
	"bytes"
	"cmp"
	"slices"
)

// chunk locates one stored chunk.
type chunk struct {
	// row and column are the indexes of its first element.
	row, column int64
	address     uint64
	storedBytes uint32
	// skippedFilters has a bit for each filter that was not applied.
	skippedFilters uint32
}

// chunkReader reads a chunked array one slab at a time. A slab is the rows that one row of
// chunks covers. A one-dimensional array has a single column, so its slab is one chunk.
type chunkReader struct {
	file     *file
	pipeline pipeline
	// chunks is sorted by row.
	chunks []chunk
	// fillValue is the element that stands for chunks that are not stored.
	fillValue []byte

	elementBytes            int64
	rowCount, columnCount   int64
	chunkRows, chunkColumns int64

	slab []byte
	// slabRow is the first row of slab, or -1 if slab is invalid.
	slabRow int64
}

// newChunkReader returns a reader of a, whose layout message continues in d.
func newChunkReader(a *Array, d *decoder) (*chunkReader, error) {
	rank := len(a.Shape)
	if rank != 1 && rank != 2 {
		return nil, unsupportedf("a chunked array of %d dimensions", rank)
	}
	r := &chunkReader{
		file: a.object.file, elementBytes: int64(a.datatype.size),
		rowCount: a.Shape[0], columnCount: 1, chunkColumns: 1, slabRow: -1,
	}
	dimensionCount := int(d.uint8())
	treeAddress := d.uint64()
	r.chunkRows = int64(d.uint32())
	if rank == 2 {
		r.columnCount = a.Shape[1]
		r.chunkColumns = int64(d.uint32())
	}
	if int64(d.uint32()) != r.elementBytes || dimensionCount != rank+1 || r.chunkRows == 0 || r.chunkColumns == 0 {
		return nil, corruptf("the chunk dimensions do not match the dataset")
	}
	// The product is in float64 because it can exceed 64 bits.
	slabBytes := float64(r.chunkRows) * float64(max(r.columnCount, r.chunkColumns)) * float64(r.elementBytes)
	if err := r.file.checkBufferSize(uint64(min(slabBytes, 1<<62)), "a row of chunks"); err != nil {
		return nil, err
	}
	var err error
	if r.pipeline.filterIDs, err = parseFilters(a.object.message(filtersMessage)); err != nil {
		return nil, err
	}
	r.fillValue = parseFillValue(a.object.message(fillValueMessage), a.datatype.size)
	if treeAddress == undefinedAddress {
		return r, nil
	}
	return r, r.loadIndex(treeAddress, rank)
}

// parseFillValue returns the fill value of a fill value message, which may be nil. The default is zero.
func parseFillValue(d *decoder, elementBytes int) []byte {
	if d != nil {
		if version := d.uint8(); version < 3 {
			d.skip(2)
		}
		d.skip(1) // An undefined value has no size, or the size 0.
		if value := d.bytes(int(d.uint32())); len(value) == elementBytes {
			return value
		}
	}
	return make([]byte, elementBytes)
}

// loadIndex reads the locations of all chunks from the B-tree at treeAddress.
func (r *chunkReader) loadIndex(treeAddress uint64, rank int) error {
	err := r.file.traverseTree(treeAddress, uint64(8+8*(rank+1)), func(key []byte, address uint64) error {
		d := decoder{data: key}
		c := chunk{address: address}
		c.storedBytes = d.uint32()
		c.skippedFilters = d.uint32()
		c.row = int64(d.uint64())
		c.column = int64(d.uint64()) // In one dimension this is the offset within an element, which is 0.
		if c.row < 0 || c.row >= r.rowCount || c.row%r.chunkRows != 0 ||
			c.column < 0 || c.column >= r.columnCount || c.column%r.chunkColumns != 0 {
			return corruptf("a chunk starts at (%d, %d), which is not on the chunk grid", c.row, c.column)
		}
		r.chunks = append(r.chunks, c)
		return r.file.checkRange(address, uint64(c.storedBytes))
	})
	if err != nil {
		return err
	}
	slices.SortFunc(r.chunks, compareChunks)
	for i := 1; i < len(r.chunks); i++ {
		if c := r.chunks[i]; compareChunks(r.chunks[i-1], c) == 0 {
			return corruptf("two chunks start at (%d, %d)", c.row, c.column)
		}
	}
	return nil
}

func compareChunks(a, b chunk) int {
	return cmp.Or(cmp.Compare(a.row, b.row), cmp.Compare(a.column, b.column))
}

// readElements implements Array.readElements.
func (r *chunkReader) readElements(first, maxCount int64) ([]byte, error) {
	slabRow := first / r.columnCount / r.chunkRows * r.chunkRows
	if slabRow != r.slabRow {
		if err := r.loadSlab(slabRow); err != nil {
			return nil, err
		}
	}
	data := r.slab[(first-slabRow*r.columnCount)*r.elementBytes:]
	return data[:min(int64(len(data)), maxCount*r.elementBytes)], nil
}

// loadSlab decodes the chunks that start at slabRow into r.slab.
func (r *chunkReader) loadSlab(slabRow int64) error {
	from, _ := slices.BinarySearchFunc(r.chunks, chunk{row: slabRow}, compareChunks)
	to, _ := slices.BinarySearchFunc(r.chunks, chunk{row: slabRow + 1}, compareChunks)
	if isComplete := int64(to-from)*r.chunkColumns >= r.columnCount; !isComplete || r.slab == nil {
		r.slab = bytes.Repeat(r.fillValue, int(r.chunkRows*r.columnCount))
	}
	r.slabRow = -1
	slabRowBytes := r.columnCount * r.elementBytes
	chunkRowBytes := r.chunkColumns * r.elementBytes
	for _, c := range r.chunks[from:to] {
		data, err := r.pipeline.readChunk(r.file, c, int(r.chunkRows*chunkRowBytes), int(r.elementBytes))
		if err != nil {
			return err
		}
		if chunkRowBytes == slabRowBytes {
			copy(r.slab, data)
			continue
		}
		for row := range r.chunkRows {
			destination := r.slab[row*slabRowBytes+c.column*r.elementBytes : (row+1)*slabRowBytes]
			copy(destination, data[row*chunkRowBytes:][:chunkRowBytes])
		}
	}
	r.slabRow = slabRow
	return nil
}

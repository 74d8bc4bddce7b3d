package hdf5

import (
	"math/bits"
	"slices"
)

// A group with a non-ASCII member name stores its links as messages. If there are over eight, the
// messages are in a fractal heap, and a version 2 B-tree lists their heap IDs.

// fractalHeap locates the objects of a heap whose root refers only to direct blocks.
type fractalHeap struct {
	file *file
	// offsetBytes is the size of an offset in the heap's address space.
	offsetBytes int
	// A row has width blocks. Those of rows 0 and 1 have startBytes, and each later row doubles that.
	width, startBytes, maxDirectBytes uint64
	rootAddress                       uint64
	// rowCount is 0 if the root is itself a direct block.
	rowCount uint64
}

func (f *file) openFractalHeap(address uint64) (*fractalHeap, error) {
	const headerBytes, statisticsBytes = 142, 1 + 4 + 12*8
	d, err := f.readStructure(address, headerBytes, "FRHP")
	if err != nil {
		return nil, err
	}
	d.skip(3)
	if filterBytes := d.uint16(); filterBytes != 0 {
		return nil, unsupportedf("a compressed fractal heap")
	}
	d.skip(statisticsBytes)
	h := &fractalHeap{file: f}
	h.width = uint64(d.uint16())
	h.startBytes = d.uint64()
	h.maxDirectBytes = d.uint64()
	h.offsetBytes = (int(d.uint16()) + 7) / 8
	d.skip(2)
	h.rootAddress = d.uint64()
	h.rowCount = uint64(d.uint16())
	if h.width == 0 || h.startBytes == 0 || h.startBytes > f.size || h.offsetBytes > 8 {
		return nil, corruptf("the fractal heap at address %d has invalid dimensions", address)
	}
	return h, nil
}

// readObject returns the object that id refers to.
func (h *fractalHeap) readObject(id []byte) ([]byte, error) {
	d := decoder{data: id}
	if kind := d.uint8(); kind != 0 {
		return nil, unsupportedf("a fractal heap ID of the type %#x", kind)
	}
	offset := d.uint(h.offsetBytes)
	length := d.uint(min(8, len(d.data)))
	if h.rowCount == 0 {
		return h.file.read(h.rootAddress+offset, length)
	}
	row := uint64(bits.Len64(offset / (h.width * h.startBytes)))
	blockBytes := h.startBytes << (max(row, 1) - 1)
	switch {
	case row >= h.rowCount || blockBytes == 0:
		return nil, corruptf("the offset %d is outside its fractal heap", offset)
	case blockBytes > h.maxDirectBytes:
		return nil, unsupportedf("a fractal heap with nested indirect blocks")
	}
	blockIndex := row*h.width + offset/blockBytes%h.width
	prefixBytes := uint64(1 + 8 + h.offsetBytes)
	root, err := h.file.readStructure(h.rootAddress, 4+prefixBytes+8*(blockIndex+1), "FHIB")
	if err != nil {
		return nil, err
	}
	root.skip(len(root.data) - 8)
	return h.file.read(root.uint64()+offset%blockBytes, length)
}

// readDenseLinks returns the link messages of the heap at heapAddress, whose name index is at treeAddress.
func (f *file) readDenseLinks(heapAddress, treeAddress uint64) (messages [][]byte, err error) {
	const hashBytes = 4
	heap, err := f.openFractalHeap(heapAddress)
	if err != nil {
		return nil, err
	}
	var totalBytes uint64
	err = f.traverseNameIndex(treeAddress, func(record []byte) error {
		message, err := heap.readObject(record[hashBytes:])
		messages = append(messages, message)
		totalBytes += uint64(len(message)) + 1
		if err == nil && totalBytes > min(f.size, f.maxBufferBytes) {
			return corruptf("the links in the fractal heap at address %d overlap", heapAddress)
		}
		return err
	})
	return messages, err
}

// traverseNameIndex calls visit with each record of the version 2 B-tree of link names at address.
func (f *file) traverseNameIndex(address uint64, visit func(record []byte) error) error {
	// A child is an address and a record count, which takes one byte in the library's nodes of 512 bytes.
	const headerBytes, nodePrefixBytes, recordBytes, childBytes, nodeBytes = 26, 6, 11, 9, 512
	d, err := f.readStructure(address, headerBytes, "BTHD")
	if err != nil {
		return err
	}
	d.skip(2)
	hasDefaultSizes := d.uint32() == nodeBytes && d.uint16() == recordBytes
	depth := d.uint16()
	if !hasDefaultSizes || depth > 1 {
		return unsupportedf("a group of about a thousand or more members, of which one has a non-ASCII name")
	}
	d.skip(2)
	// visitNode visits the records of a node, and returns the extraBytes that follow them.
	visitNode := func(address, recordCount, extraBytes uint64, signature string) (*decoder, error) {
		node, err := f.readStructure(address, nodePrefixBytes+recordCount*recordBytes+extraBytes, signature)
		if err != nil {
			return nil, err
		}
		node.skip(2)
		for record := range slices.Chunk(node.bytes(int(recordCount*recordBytes)), recordBytes) {
			if err := visit(record); err != nil {
				return nil, err
			}
		}
		return node, nil
	}
	rootAddress := d.uint64()
	recordCount := uint64(d.uint16())
	if depth == 0 {
		_, err := visitNode(rootAddress, recordCount, 0, "BTLF")
		return err
	}
	children, err := visitNode(rootAddress, recordCount, (recordCount+1)*childBytes, "BTIN")
	for err == nil && len(children.data) > 0 {
		_, err = visitNode(children.uint64(), uint64(children.uint8()), 0, "BTLF")
	}
	return err
}

package hdf5

// globalHeap resolves variable-length strings. It caches the collections that it has read,
// because consecutive strings may alternate between them.
type globalHeap struct {
	file *file
	// collections maps the address of a collection to its objects, by index.
	collections map[uint64]map[uint32][]byte
	cachedBytes uint64
}

// resolve returns the string that reference, an element of a variable-length array, points to.
func (h *globalHeap) resolve(reference []byte) ([]byte, error) {
	d := decoder{data: reference}
	length := d.uint32()
	address := d.uint64()
	index := d.uint32()
	if length == 0 {
		return nil, nil
	}
	if h.collections[address] == nil {
		if err := h.loadCollection(address); err != nil {
			return nil, err
		}
	}
	object := h.collections[address][index]
	if uint64(len(object)) < uint64(length) {
		return nil, corruptf("object %d of the heap at address %d is missing or shorter than %d bytes", index, address, length)
	}
	return object[:length], nil
}

func (h *globalHeap) loadCollection(address uint64) error {
	const headerBytes, objectHeaderBytes, maxCachedBytes = 16, 16, 8 << 20
	header, err := h.file.readStructure(address, headerBytes, "GCOL")
	if err != nil {
		return err
	}
	header.skip(4)
	length := header.uint64()
	d, err := h.file.readStructure(address+headerBytes, length-headerBytes, "")
	if err != nil {
		return err
	}
	objects := map[uint32][]byte{}
	for len(d.data) >= objectHeaderBytes {
		index := d.uint16()
		if index == 0 {
			break // The rest is free space.
		}
		d.skip(6)
		objects[uint32(index)] = d.paddedBytes(int(d.uint64()))
	}
	if h.collections == nil || h.cachedBytes > maxCachedBytes {
		h.collections = map[uint64]map[uint32][]byte{}
		h.cachedBytes = 0
	}
	h.collections[address] = objects
	h.cachedBytes += length
	return nil
}

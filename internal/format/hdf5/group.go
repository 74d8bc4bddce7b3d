package hdf5

import (
	"maps"
	"path"
	"slices"
)

// MemberNames returns the names of a group's members in ascending order. It omits soft and external links.
func (o *Object) MemberNames() ([]string, error) {
	if err := o.loadLinks(); err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(o.links)), nil
}

// Member returns the member of a group called name, or nil if the group has none of that name.
func (o *Object) Member(name string) (*Object, error) {
	if err := o.loadLinks(); err != nil {
		return nil, err
	}
	address, found := o.links[name]
	if !found {
		return nil, nil
	}
	return o.file.readObject(address, path.Join(o.Path, name))
}

func (o *Object) loadLinks() (err error) {
	if o.links != nil {
		return nil
	}
	if d := o.message(symbolTableMessage); d != nil {
		o.links, err = o.file.readSymbolTable(d.uint64(), d.uint64())
	} else {
		o.links, err = o.parseLinkMessages()
	}
	return o.wrapError(err)
}

// readSymbolTable returns the links of a group whose entries are in the B-tree at treeAddress,
// and whose names are in the local heap at heapAddress.
func (f *file) readSymbolTable(treeAddress, heapAddress uint64) (map[string]uint64, error) {
	const heapHeaderBytes, nodeHeaderBytes, entryBytes, keyBytes, maxNameBytes = 32, 8, 40, 8, 4096
	heap, err := f.readStructure(heapAddress, heapHeaderBytes, "HEAP")
	if err != nil {
		return nil, err
	}
	heap.skip(4)
	namesLength := heap.uint64()
	heap.skip(8)
	names, err := f.read(heap.uint64(), namesLength)
	if err != nil {
		return nil, err
	}
	links := map[string]uint64{}
	var totalNameBytes int
	err = f.traverseTree(treeAddress, keyBytes, func(_ []byte, nodeAddress uint64) error {
		header, err := f.readStructure(nodeAddress, nodeHeaderBytes, "SNOD")
		if err != nil {
			return err
		}
		header.skip(2)
		entries, err := f.read(nodeAddress+nodeHeaderBytes, entryBytes*uint64(header.uint16()))
		if err != nil {
			return err
		}
		for entry := range slices.Chunk(entries, entryBytes) {
			d := decoder{data: entry}
			nameOffset := d.uint64()
			if nameOffset >= namesLength {
				return corruptf("a member's name is outside its heap")
			}
			name := cString(names[nameOffset:min(namesLength, nameOffset+maxNameBytes)])
			totalNameBytes += len(name) + 1
			if totalNameBytes > len(names) {
				return corruptf("the names of the members overlap")
			}
			if address := d.uint64(); address != undefinedAddress {
				links[name] = address
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return links, nil
}

// parseLinkMessages returns the hard links of a group that stores them as messages, in its header or in a heap.
func (o *Object) parseLinkMessages() (map[string]uint64, error) {
	bodies := o.messages[linkMessage]
	if d := o.message(linkInfoMessage); d != nil {
		d.skip(1)
		if hasCreationOrder := d.uint8()&0x01 != 0; hasCreationOrder {
			d.skip(8)
		}
		if heapAddress := d.uint64(); heapAddress != undefinedAddress {
			var err error
			bodies, err = o.file.readDenseLinks(heapAddress, d.uint64())
			if err != nil {
				return nil, err
			}
		}
	}
	links := map[string]uint64{}
	for _, body := range bodies {
		const lengthSizeMask, creationOrderFlag, linkTypeFlag, characterSetFlag = 0x03, 0x04, 0x08, 0x10
		d := decoder{data: body}
		d.skip(1)
		flags := d.uint8()
		if flags&linkTypeFlag != 0 && d.uint8() != 0 {
			continue // not a hard link
		}
		if flags&creationOrderFlag != 0 {
			d.skip(8)
		}
		if flags&characterSetFlag != 0 {
			d.skip(1)
		}
		name := d.bytes(int(d.uint(1 << (flags & lengthSizeMask))))
		links[string(name)] = d.uint64()
		if d.overrun {
			return nil, corruptf("a link is truncated")
		}
	}
	return links, nil
}

// traverseTree calls visit with the key and the child address of each leaf entry of the
// version 1 B-tree at rootAddress, whose keys have keyBytes bytes. The order is unspecified.
func (f *file) traverseTree(rootAddress, keyBytes uint64, visit func(key []byte, child uint64) error) error {
	const headerBytes = 24
	visited := map[uint64]bool{}
	var totalBytes uint64
	for pending := []uint64{rootAddress}; len(pending) > 0; pending = pending[1:] {
		address := pending[0]
		header, err := f.readStructure(address, headerBytes, "TREE")
		if err != nil {
			return err
		}
		header.skip(1)
		isLeaf := header.uint8() == 0
		length := uint64(header.uint16()) * (keyBytes + 8)
		totalBytes += headerBytes + length
		if visited[address] || totalBytes > f.size {
			return corruptf("the B-tree at address %d has a cycle", rootAddress)
		}
		visited[address] = true
		entries, err := f.readStructure(address+headerBytes, length, "")
		if err != nil {
			return err
		}
		for len(entries.data) > 0 {
			key := entries.bytes(int(keyBytes))
			child := entries.uint64()
			if !isLeaf {
				pending = append(pending, child)
			} else if err := visit(key, child); err != nil {
				return err
			}
		}
	}
	return nil
}

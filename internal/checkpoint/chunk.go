package checkpoint

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

// A chunk file is a sequence of blocks. Numbers are little-endian, and sizes are in bytes.
//
//	block          length (4) | checksum (4) | content
//	first block    job digest (32) | dependency hash (8) | chunk name
//	data block     batches, each: length (8) | bytes, padded to a multiple of 8
//	last block     empty
//
// A checksum covers the block's content and the previous checksum, so a lost or reordered block is detected.
const (
	chunkSuffix      = ".piece" // Released work directories have this name for a chunk.
	blockHeaderBytes = 8
	// targetBlockBytes is how much a worker buffers before it locks the file.
	targetBlockBytes = 256 << 10
)

var byteOrder = binary.LittleEndian

// DependencyHash is a hash of the data on which a chunk depends, apart from its job.
type DependencyHash uint64

// BatchFunc receives a batch of bytes, which is valid during the call and aligned
// to 8 bytes. Calls with different values of worker may run concurrently.
type BatchFunc func(worker int, batch []byte) error

func (d *Directory) getChunkPath(name string) string { return filepath.Join(d.Path, name+chunkSuffix) }

// chainChecksum returns the checksum of a block, from that of the previous block and that of its content.
func chainChecksum(previous, content uint32) uint32 {
	return disk.Checksum(previous+1, byteOrder.AppendUint32(nil, content))
}

// blockWriter appends blocks to a chunk file. It is safe for concurrent use.
type blockWriter struct {
	mutex    sync.Mutex
	file     io.Writer
	checksum uint32
}

// writeBlock fills in the first blockHeaderBytes of block, and writes it.
func (w *blockWriter) writeBlock(block []byte) error {
	contentChecksum := disk.Checksum(0, block[blockHeaderBytes:])
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.checksum = chainChecksum(w.checksum, contentChecksum)
	byteOrder.PutUint32(block, uint32(len(block)-blockHeaderBytes))
	byteOrder.PutUint32(block[4:], w.checksum)
	_, err := w.file.Write(block)
	return err
}

// WriteChunk atomically creates or replaces the chunk called name, with the
// batches that produce passes to add from up to workerCount workers.
func (d *Directory) WriteChunk(
	ctx context.Context, name string, dependencies DependencyHash, workerCount int, produce func(add BatchFunc) error,
) error {
	delete(d.verified, name)
	return disk.Replace(ctx, d.getChunkPath(name), func(file io.Writer) error {
		writer := &blockWriter{file: file}
		var zeros [blockHeaderBytes]byte
		firstBlock := slices.Concat(zeros[:], d.jobDigest[:], byteOrder.AppendUint64(nil, uint64(dependencies)), []byte(name))
		if err := writer.writeBlock(firstBlock); err != nil {
			return err
		}
		blocks := make([][]byte, workerCount)
		err := produce(func(worker int, batch []byte) error {
			block := blocks[worker]
			if len(block) == 0 {
				block = append(block, zeros[:]...)
			}
			block = byteOrder.AppendUint64(block, uint64(len(batch)))
			block = append(block, batch...)
			block = append(block, zeros[:-len(batch)&7]...)
			if len(block) < targetBlockBytes {
				blocks[worker] = block
				return nil
			}
			blocks[worker] = block[:0]
			return writer.writeBlock(block)
		})
		for _, block := range append(blocks, zeros[:]) {
			if err == nil && len(block) > 0 {
				err = writer.writeBlock(block)
			}
		}
		return err
	})
}

// blockReader reads the blocks of a chunk file. It is safe for concurrent use.
type blockReader struct {
	mutex          sync.Mutex
	file           *os.File
	remainingBytes int64
	checksum       uint32
	isAtEnd        bool
}

// readBlock returns the verified content of the next block, reusing buffer. It is empty at the end of the chunk.
func (r *blockReader) readBlock(buffer []byte) ([]byte, error) {
	r.mutex.Lock()
	if r.isAtEnd {
		r.mutex.Unlock()
		return nil, nil
	}
	previousChecksum := r.checksum
	content, err := r.readUnverifiedBlock(buffer)
	checksum := r.checksum
	r.isAtEnd = len(content) == 0
	r.mutex.Unlock()
	if err == nil && checksum != chainChecksum(previousChecksum, disk.Checksum(0, content)) {
		err = disk.NewCorruptError(r.file.Name(), "it fails its checksum")
	}
	return content, err
}

// readUnverifiedBlock requires that the caller holds r.mutex.
func (r *blockReader) readUnverifiedBlock(buffer []byte) ([]byte, error) {
	var header [blockHeaderBytes]byte
	_, err := io.ReadFull(r.file, header[:])
	size := int(byteOrder.Uint32(header[:]))
	r.checksum = byteOrder.Uint32(header[4:])
	r.remainingBytes -= blockHeaderBytes + int64(size)
	if r.remainingBytes < 0 || size == 0 && r.remainingBytes > 0 {
		return nil, disk.NewCorruptError(r.file.Name(), "it has the wrong length")
	}
	if err != nil {
		return nil, err
	}
	buffer = slices.Grow(buffer[:0], max(size, targetBlockBytes))[:size]
	_, err = io.ReadFull(r.file, buffer)
	return buffer, err
}

// ReadChunk passes the batches of the chunk called name to visit, in file order if workerCount is 1.
// It may detect corruption after it has visited some batches, so call IsChunkValid first.
func (d *Directory) ReadChunk(ctx context.Context, name string, workerCount int, visit BatchFunc) (DependencyHash, error) {
	file, err := os.Open(d.getChunkPath(name))
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }() // The file is read-only.
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	reader := &blockReader{file: file, remainingBytes: info.Size()}
	firstBlock, err := reader.readBlock(nil)
	if err != nil {
		return 0, err
	}
	fields, isSameJob := bytes.CutPrefix(firstBlock, d.jobDigest[:])
	if !isSameJob || len(fields) < 8 || string(fields[8:]) != name {
		return 0, &JobMismatchError{Path: file.Name(), Property: "job digest"}
	}
	return DependencyHash(byteOrder.Uint64(fields)), parallel.For(ctx, workerCount, workerCount, func(worker, _ int) (err error) {
		var block []byte
		for err == nil {
			block, err = reader.readBlock(block)
			if err != nil || len(block) == 0 {
				break
			}
			for remaining := block; len(remaining) > 0 && err == nil; {
				size := int(byteOrder.Uint64(remaining))
				err = visit(worker, remaining[8:][:size])
				remaining = remaining[8+scratch.RoundUp(size, 8):]
			}
			err = errors.Join(err, ctx.Err())
		}
		return err
	})
}

// verifyChunk checks every block of the chunk called name, and returns its dependency hash. It caches success.
func (d *Directory) verifyChunk(ctx context.Context, name string, workerCount int) (DependencyHash, error) {
	if dependencies, isCached := d.verified[name]; isCached {
		return dependencies, nil
	}
	dependencies, err := d.ReadChunk(ctx, name, workerCount, func(int, []byte) error { return nil })
	if err == nil {
		d.verified[name] = dependencies
	}
	return dependencies, err
}

// HasChunkFile reports whether the chunk called name exists, without verifying it.
func (d *Directory) HasChunkFile(name string) bool {
	_, err := os.Stat(d.getChunkPath(name))
	return err == nil
}

// IsChunkValid reports whether the chunk called name exists, passes its checksums, and matches the job and dependencies.
func (d *Directory) IsChunkValid(ctx context.Context, name string, dependencies DependencyHash, workerCount int) bool {
	stored, err := d.verifyChunk(ctx, name, workerCount)
	return err == nil && stored == dependencies
}

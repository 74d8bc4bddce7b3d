package scratch

import (
	"context"
	"sync"

	"github.com/corank/corank/internal/disk"
)

const (
	slabBytes     = 4 << 20
	minChunkBytes = 4 << 10
	maxChunkBytes = 64 << 10
)

// Pool allocates equal-sized chunks to Buckets: from memory up to its limit, and from a
// scratch file after that. It is safe for concurrent use.
type Pool struct {
	create     func() (*disk.File, error)
	chunkBytes int

	mutex      sync.Mutex
	arena      Arena
	unreserved int64
	reserved   int64
	freeMemory []chunk
	freeFile   []chunk
	file       *disk.File
	fileBytes  int64
}

// chunk is a region of memory or, if memory is nil, an offset in the pool's file.
type chunk struct {
	memory []byte
	offset int64
}

// NewPool returns a pool of at most memory bytes, with a chunk size that suits bucketCount
// buckets. It creates a scratch file in dir on demand.
func NewPool(ctx context.Context, dir string, memory int64, bucketCount int) *Pool {
	size := maxChunkBytes
	for size > minChunkBytes && int64(size)*int64(bucketCount) > 64<<20 {
		size /= 2
	}
	return &Pool{
		create:     func() (*disk.File, error) { return disk.CreateTemp(ctx, dir) },
		chunkBytes: size,
		unreserved: memory,
	}
}

// SetLimit changes the maximum memory of the pool. Memory that is already allocated is retained.
func (p *Pool) SetLimit(memory int64) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.unreserved = memory - p.reserved
}

// ReservedBytes returns the memory that the pool has allocated so far.
func (p *Pool) ReservedBytes() int64 {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.reserved
}

func (p *Pool) allocate() (chunk, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(p.freeMemory) == 0 && p.unreserved >= int64(p.chunkBytes) {
		slab := Make[byte](&p.arena, int(min(slabBytes, p.unreserved)))
		p.unreserved -= int64(len(slab))
		p.reserved += int64(len(slab))
		for ; len(slab) >= p.chunkBytes; slab = slab[p.chunkBytes:] {
			p.freeMemory = append(p.freeMemory, chunk{memory: slab[:p.chunkBytes]})
		}
	}
	for _, free := range []*[]chunk{&p.freeMemory, &p.freeFile} {
		if last := len(*free) - 1; last >= 0 {
			c := (*free)[last]
			*free = (*free)[:last]
			return c, nil
		}
	}
	if p.file == nil {
		file, err := p.create()
		if err != nil {
			return chunk{}, fileError(err)
		}
		p.file = file
	}
	p.fileBytes += int64(p.chunkBytes)
	return chunk{offset: p.fileBytes - int64(p.chunkBytes)}, nil
}

func (p *Pool) release(chunks []chunk) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, c := range chunks {
		if c.memory != nil {
			p.freeMemory = append(p.freeMemory, c)
		} else {
			p.freeFile = append(p.freeFile, c)
		}
	}
}

func (p *Pool) write(c chunk, offset int, data []byte) error {
	if c.memory != nil {
		copy(c.memory[offset:], data)
		return nil
	}
	_, err := p.file.WriteAt(data, c.offset+int64(offset))
	return fileError(err)
}

func (p *Pool) read(c chunk, offset int, data []byte) error {
	if c.memory != nil {
		copy(data, c.memory[offset:])
		return nil
	}
	_, err := p.file.ReadAt(data, c.offset+int64(offset))
	return fileError(err)
}

// Close frees the memory and the file, which invalidates every Buckets of the pool.
func (p *Pool) Close() {
	p.arena.Free()
	if p.file != nil {
		p.file.Close()
	}
}

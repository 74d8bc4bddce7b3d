// Package scratch holds a job's working data within a memory budget, and the
// rest in temporary files.
//
// Large buffers live outside Go's heap. The collector would otherwise double
// their cost, and would not give them back at a known moment. Types stored
// here must hold no pointers.
package scratch

import (
	"context"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/edsrzf/mmap-go"
)

// Buffers below minMappedBytes come from the Go heap, which is cheaper than a system call.
const minMappedBytes = 128 << 10

// Arena owns buffers that are freed together. Its zero value is ready, and it
// is safe for concurrent use.
type Arena struct {
	mutex   sync.Mutex
	regions []mmap.MMap
}

// Make returns n zeroed values, which are valid until the arena is freed.
// Pages become resident when they are first touched. Like the built-in make,
// it panics if the system has no memory to give.
func Make[T any](arena *Arena, n int) []T {
	values := MakeSparse[T](arena, n)
	if region := Cast[byte](values); len(region) >= minMappedBytes {
		preferHugePages(region)
	}
	return values
}

// MakeSparse is Make for a buffer of which only a small part is typically used. It does not request huge
// pages, which would make all of it resident.
func MakeSparse[T any](arena *Arena, n int) []T {
	size := n * sizeOf[T]()
	if size < minMappedBytes {
		return make([]T, n)
	}
	region, err := mmap.MapRegion(nil, size, mmap.COPY, mmap.ANON, 0)
	if err != nil {
		panic(option.Errorf("allocating %d MiB of memory failed (%w); set a smaller {Memory}", size>>20, err))
	}
	arena.mutex.Lock()
	defer arena.mutex.Unlock()
	arena.regions = append(arena.regions, region)
	return Cast[T](region)
}

// Free returns the arena's memory to the system. The arena can be used again.
func (a *Arena) Free() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, region := range a.regions {
		_ = region.Unmap() // It fails only for a region that was never mapped.
	}
	a.regions = nil
}

// Cast reinterprets the memory of from as a slice of To.
func Cast[To, From any](from []From) []To {
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(from))), len(from)*sizeOf[From]()/sizeOf[To]())
}

func sizeOf[T any]() int {
	var value T
	return int(unsafe.Sizeof(value))
}

// RoundUp returns the smallest multiple of unit that is at least n.
func RoundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// Touch makes values resident without changing them. It prevents workers that then write
// across the entire slice from faulting on the same pages concurrently.
func Touch[T any](ctx context.Context, workers int, values []T) error {
	const pageWords = 4096 / 4
	words := Cast[uint32](values)
	return parallel.Ranges(ctx, workers, len(words), 2<<20, func(_, from, to int) error {
		for offset := from; offset < to; offset += pageWords {
			atomic.AddUint32(&words[offset], 0)
		}
		return nil
	})
}

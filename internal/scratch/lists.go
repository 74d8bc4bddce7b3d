package scratch

import "slices"

// Lists is an indexed set of variable-length lists, stored in a Pool. It is filled by Set and then read
// by Get. Calls of either may be concurrent, but a Set must not overlap a Get. A list is initially empty.
type Lists[T any] struct {
	// values has a bucket for each worker.
	values *Buckets[T]
	spans  []listSpan
}

// listSpan locates a list in a bucket. start and length count values.
type listSpan struct {
	start          int
	bucket, length int32
}

// NewLists returns listCount empty lists, to be set by at most workerCount workers.
func NewLists[T any](pool *Pool, listCount, workerCount int) *Lists[T] {
	return &Lists[T]{NewBuckets[T](pool, workerCount), make([]listSpan, listCount)}
}

// Set stores consecutive lists: that of index first+i is values[offsets[i]:offsets[i+1]].
// Concurrent calls must have different workers and lists.
func (l *Lists[T]) Set(worker, first int, values []T, offsets []int) error {
	start := l.values.Len(worker)
	for i, end := range offsets[1:] {
		l.spans[first+i] = listSpan{start + offsets[i], int32(worker), int32(end - offsets[i])}
	}
	return l.values.Append(worker, values)
}

// Len returns the length of the list at index.
func (l *Lists[T]) Len(index int) int { return int(l.spans[index].length) }

// Get returns the list at index, which the caller must not modify. Unless the list is contiguous in
// memory, the result is a copy in *buffer, which grows as needed.
func (l *Lists[T]) Get(index int, buffer *[]T) ([]T, error) {
	span := l.spans[index]
	if span.length == 0 {
		return nil, nil
	}
	chunkBytes := l.values.pool.chunkBytes
	offset := span.start * sizeOf[T]()
	memory := l.values.buckets[span.bucket].chunks[offset/chunkBytes].memory
	if end := offset%chunkBytes + int(span.length)*sizeOf[T](); end <= len(memory) {
		return Cast[T](memory[offset%chunkBytes : end]), nil
	}
	*buffer = slices.Grow((*buffer)[:0], int(span.length))[:span.length]
	return *buffer, l.values.Read(int(span.bucket), span.start, *buffer)
}

// Reset empties every list, and returns their chunks to the pool.
func (l *Lists[T]) Reset() {
	l.values.DropAll()
	clear(l.spans)
}

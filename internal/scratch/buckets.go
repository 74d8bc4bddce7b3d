package scratch

import "sync"

// Buckets is an indexed set of append-only sequences, stored in a Pool. Appends may be
// concurrent. A read must not overlap an append to the same bucket.
type Buckets[T any] struct {
	pool    *Pool
	buckets []bucket
}

type bucket struct {
	mutex  sync.Mutex
	chunks []chunk
	bytes  int
}

// NewBuckets returns n empty buckets.
func NewBuckets[T any](pool *Pool, n int) *Buckets[T] {
	return &Buckets[T]{pool, make([]bucket, n)}
}

// Count returns the number of buckets.
func (b *Buckets[T]) Count() int { return len(b.buckets) }

// Len returns the number of values in a bucket.
func (b *Buckets[T]) Len(bucket int) int { return b.buckets[bucket].bytes / sizeOf[T]() }

// Append adds values to bucket contiguously.
func (b *Buckets[T]) Append(bucket int, values []T) error {
	to := &b.buckets[bucket]
	size := b.pool.chunkBytes
	to.mutex.Lock()
	defer to.mutex.Unlock()
	for data := Cast[byte](values); len(data) > 0; {
		if to.bytes == len(to.chunks)*size {
			c, err := b.pool.allocate()
			if err != nil {
				return err
			}
			to.chunks = append(to.chunks, c)
		}
		n := min(len(data), size-to.bytes%size)
		if err := b.pool.write(to.chunks[len(to.chunks)-1], to.bytes%size, data[:n]); err != nil {
			return err
		}
		to.bytes += n
		data = data[n:]
	}
	return nil
}

// Read fills values from bucket, starting at the element with index from.
func (b *Buckets[T]) Read(bucket, from int, values []T) error {
	offset := from * sizeOf[T]()
	size := b.pool.chunkBytes
	for data := Cast[byte](values); len(data) > 0; {
		n := min(len(data), size-offset%size)
		if err := b.pool.read(b.buckets[bucket].chunks[offset/size], offset%size, data[:n]); err != nil {
			return err
		}
		offset += n
		data = data[n:]
	}
	return nil
}

// Scan passes a bucket's values to visit, len(buffer) at a time. visit must not modify them: values that
// are contiguous in memory are not copied to buffer.
func (b *Buckets[T]) Scan(bucket int, buffer []T, visit func([]T) error) error {
	for from, n := 0, b.Len(bucket); from < n; from += len(buffer) {
		values, err := b.view(bucket, from, buffer[:min(len(buffer), n-from)])
		if err != nil {
			return err
		}
		if err := visit(values); err != nil {
			return err
		}
	}
	return nil
}

// view returns len(buffer) values of bucket from index from on. They alias the bucket if one chunk of memory
// holds them all, and are otherwise read into buffer.
func (b *Buckets[T]) view(bucket, from int, buffer []T) ([]T, error) {
	chunkIndex := from * sizeOf[T]() / b.pool.chunkBytes
	start := from * sizeOf[T]() % b.pool.chunkBytes
	end := start + len(buffer)*sizeOf[T]()
	if memory := b.buckets[bucket].chunks[chunkIndex].memory; end <= len(memory) {
		return Cast[T](memory[start:end]), nil
	}
	return buffer, b.Read(bucket, from, buffer)
}

// Drop empties a bucket and returns its chunks to the pool.
func (b *Buckets[T]) Drop(bucket int) {
	from := &b.buckets[bucket]
	b.pool.release(from.chunks)
	from.chunks = nil
	from.bytes = 0
}

// DropAll empties every bucket.
func (b *Buckets[T]) DropAll() {
	for bucket := range b.buckets {
		b.Drop(bucket)
	}
}

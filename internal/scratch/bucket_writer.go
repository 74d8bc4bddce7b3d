package scratch

import (
	"context"

	"github.com/corank/corank/internal/parallel"
)

// BucketWriter buffers one goroutine's appends to many buckets, in one slot for each.
type BucketWriter[T any] struct {
	destination *Buckets[T]
	buffer      []T
	slotSize    int
	cursors     []slotCursor
	err         error
}

// slotCursor holds the position in the buffer of a slot's next value in its low 32 bits, and the
// number of free values after that one in the high bits. It is negative if the slot is full.
type slotCursor int64

// cursorStep advances a slotCursor by one value.
const cursorStep = 1 - 1<<32

// BucketWriterBytes returns the memory of a BucketWriter for bucketCount buckets.
func BucketWriterBytes(bucketCount int) int {
	return min(max(1<<20, 256*bucketCount), 16<<10*bucketCount)
}

// NewBucketWriter returns a writer to destination for records of width values.
func NewBucketWriter[T any](arena *Arena, destination *Buckets[T], width int) *BucketWriter[T] {
	slotSize := max(1, BucketWriterBytes(destination.Count())/destination.Count()/sizeOf[T]()/width) * width
	s := &BucketWriter[T]{
		destination: destination,
		buffer:      Make[T](arena, slotSize*destination.Count()),
		slotSize:    slotSize,
		cursors:     make([]slotCursor, destination.Count()),
	}
	for bucket := range s.cursors {
		s.resetCursor(bucket)
	}
	return s
}

func (s *BucketWriter[T]) resetCursor(bucket int) {
	s.cursors[bucket] = slotCursor(s.slotSize-1)<<32 | slotCursor(bucket*s.slotSize)
}

// AddEach appends records of one value, each to the bucket keys[i]>>shift. It returns Err.
func (s *BucketWriter[T]) AddEach(keys []int32, shift uint, values []T) error {
	for i := 0; i < len(keys); {
		i += addGroups(s.buffer, s.cursors, keys[i:], values[i:], shift)
		for end := min(i+4, len(keys)); i < end; i++ {
			s.AddRecord(int(keys[i]>>shift), values[i:i+1])
		}
	}
	return s.err
}

// addGroups is AddEach for groups of four values, and returns the number of values that it added. It
// stops before a group that overflows a slot. See numeric.MaskBits for the reason to use groups.
func addGroups[T any](buffer []T, cursors []slotCursor, keys []int32, values []T, shift uint) (count int) {
	values = values[:len(keys)]
	for ; count+4 <= len(keys); count += 4 {
		k := (*[4]int32)(keys[count : count+4])
		c0, c1, c2, c3 := &cursors[k[0]>>(shift&31)], &cursors[k[1]>>(shift&31)], &cursors[k[2]>>(shift&31)], &cursors[k[3]>>(shift&31)]
		p0, p1, p2, p3 := c0.advance(), c1.advance(), c2.advance(), c3.advance()
		if p0|p1|p2|p3 < 0 {
			*c3, *c2, *c1, *c0 = p3, p2, p1, p0
			break
		}
		v := (*[4]T)(values[count : count+4])
		buffer[uint32(p0)] = v[0]
		buffer[uint32(p1)] = v[1]
		buffer[uint32(p2)] = v[2]
		buffer[uint32(p3)] = v[3]
	}
	return count
}

// advance advances c by one value, and returns its previous state.
func (c *slotCursor) advance() slotCursor {
	previous := *c
	*c = previous + cursorStep
	return previous
}

// AddRecord appends a record to a bucket.
func (s *BucketWriter[T]) AddRecord(bucket int, record []T) {
	if s.cursors[bucket] < 0 {
		s.flush(bucket)
	}
	cursor := s.cursors[bucket]
	s.cursors[bucket] = cursor + slotCursor(len(record))*cursorStep
	const commonWidth = 6 // A constant length is copied without a call.
	if len(record) == commonWidth {
		*(*[commonWidth]T)(s.buffer[uint32(cursor):]) = [commonWidth]T(record)
		return
	}
	copy(s.buffer[uint32(cursor):], record)
}

func (s *BucketWriter[T]) flush(bucket int) {
	if s.err == nil {
		s.err = s.destination.Append(bucket, s.buffer[bucket*s.slotSize:uint32(s.cursors[bucket])])
	}
	s.resetCursor(bucket)
}

// Err returns the first failure to append. Records added since then are lost.
func (s *BucketWriter[T]) Err() error { return s.err }

// Flush appends all buffered records, and returns Err.
func (s *BucketWriter[T]) Flush() error {
	for bucket := range s.cursors {
		s.flush(bucket)
	}
	return s.err
}

// FlushAll flushes the non-nil writers in parallel.
func FlushAll[T any](ctx context.Context, writers []*BucketWriter[T]) error {
	return parallel.For(ctx, len(writers), len(writers), func(_, i int) error {
		if writers[i] == nil {
			return nil
		}
		return writers[i].Flush()
	})
}

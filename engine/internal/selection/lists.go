package selection

import (
	"context"
	"unsafe"

	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

// Every 64 consecutive lists share a bucket. The top six bits of a record's last byte are the
// local index of its list within the bucket.
const (
	localBits      = 6
	listsPerBucket = 1 << localBits
)

func bucketCountFor(lists int) int { return (lists + listsPerBucket - 1) / listsPerBucket }

// recordsPerPass returns how many records of a bucket a worker buffers at once: at least two
// complete lists, and at most a complete bucket.
func recordsPerPass(universe int) int { return min(max(2*universe, 512<<10), listsPerBucket*universe) }

// localIndexOf returns the local index of the list that record belongs to.
func localIndexOf[T any](record *T) uint8 {
	return *(*uint8)(unsafe.Add(unsafe.Pointer(record), unsafe.Sizeof(*record)-1)) >> (8 - localBits)
}

// lists is an indexed set of lists, to which workers append concurrently.
type lists[T any] struct {
	buckets *scratch.Buckets[T]
	lengths []int32

	arena       scratch.Arena
	writers     []*scratch.BucketWriter[T]
	addedCounts [][]int32
}

func newLists[T any](job *Job, n int) *lists[T] {
	return &lists[T]{
		buckets:     scratch.NewBuckets[T](job.Pool, bucketCountFor(n)),
		lengths:     make([]int32, scratch.RoundUp(n, listsPerBucket)),
		writers:     make([]*scratch.BucketWriter[T], job.Workers),
		addedCounts: make([][]int32, job.Workers),
	}
}

// add appends records[i], which must contain its local index, to the list listIndexes[i].
func (l *lists[T]) add(worker int, listIndexes []int32, records []T) error {
	if l.writers[worker] == nil {
		l.writers[worker] = scratch.NewBucketWriter(&l.arena, l.buckets, 1)
		l.addedCounts[worker] = scratch.Make[int32](&l.arena, len(l.lengths))
	}
	incrementEach(l.addedCounts[worker], listIndexes)
	return l.writers[worker].AddEach(listIndexes, localBits, records)
}

// incrementEach adds 1 to the element of counts at each of indexes.
func incrementEach(counts, indexes []int32) {
	for ; len(indexes) >= 4; indexes = indexes[4:] {
		i0, i1, i2, i3 := indexes[0], indexes[1], indexes[2], indexes[3]
		counts[i0]++
		counts[i1]++
		counts[i2]++
		counts[i3]++
	}
	for _, i := range indexes {
		counts[i]++
	}
}

// flush makes the appended records readable, and updates lengths.
func (l *lists[T]) flush(ctx context.Context) error {
	defer l.arena.Free()
	err := scratch.FlushAll(ctx, l.writers)
	for _, added := range l.addedCounts {
		for list, n := range added {
			l.lengths[list] += n
		}
	}
	clear(l.writers)
	clear(l.addedCounts)
	return err
}

func (l *lists[T]) close() {
	l.arena.Free()
	l.buckets.DropAll()
}

// traversal specifies one pass over all lists.
type traversal[T any] struct {
	// groupSize is the number of consecutive lists that one call of visit receives,
	// concatenated. Empty groups are skipped.
	groupSize int
	// consume frees each bucket once it has been visited.
	consume bool
	stage   string
	visit   func(worker, list int, records []T) error
}

// traverse runs the traversal in parallel, one bucket for each task.
func (l *lists[T]) traverse(ctx context.Context, job *Job, w traversal[T]) error {
	var arena scratch.Arena
	defer arena.Free()
	grouped := make([][]T, job.Workers)
	incoming := make([][]T, job.Workers)
	return parallel.For(ctx, job.Workers, l.buckets.Count(), func(worker, bucket int) error {
		if grouped[worker] == nil {
			grouped[worker] = scratch.Make[T](&arena, recordsPerPass(job.Universe)+1)
			incoming[worker] = make([]T, 1024)
		}
		for from := 0; from < listsPerBucket && l.buckets.Len(bucket) > 0; {
			to, err := l.gatherLists(bucket, from, w.groupSize, grouped[worker], incoming[worker])
			for records := grouped[worker]; from < to && err == nil; from += w.groupSize {
				list := bucket*listsPerBucket + from
				if n := sum(l.lengths[list:][:w.groupSize]); n > 0 {
					err = w.visit(worker, list, records[:n])
					records = records[n:]
				}
			}
			if err != nil {
				return err
			}
		}
		if w.consume {
			l.buckets.Drop(bucket)
		}
		job.Progress(w.stage, 1/float64(l.buckets.Count()))
		return nil
	})
}

// gatherLists copies the lists [from, to) of bucket consecutively into out, with the largest to that
// fits. incoming is a read buffer.
func (l *lists[T]) gatherLists(bucket, from, groupSize int, out, incoming []T) (to int, err error) {
	lengths := l.lengths[bucket*listsPerBucket:][:listsPerBucket]
	// Records of other lists overwrite the last element of out, which avoids a branch.
	var cursors [listsPerBucket]cursor
	for local := range cursors {
		cursors[local].position = int32(len(out) - 1)
	}
	filled := 0
	for to = from; to < listsPerBucket; to++ {
		if to%groupSize == 0 && filled+sum(lengths[to:][:groupSize]) >= len(out) {
			break
		}
		cursors[to] = cursor{position: int32(filled), step: 1}
		filled += int(lengths[to])
	}
	return to, l.buckets.Scan(bucket, incoming, func(records []T) error {
		scatterRecords(out, records, &cursors)
		return nil
	})
}

// cursor is the position of a list's next record, and the amount by which a record advances it.
type cursor struct{ position, step int32 }

func (c *cursor) advance() int32 {
	position := c.position
	c.position = position + c.step
	return position
}

// scatterRecords copies each of records to the position in out of its list's cursor.
func scatterRecords[T any](out, records []T, cursors *[listsPerBucket]cursor) {
	for ; len(records) >= 4; records = records[4:] {
		c0, c1 := &cursors[localIndexOf(&records[0])], &cursors[localIndexOf(&records[1])]
		c2, c3 := &cursors[localIndexOf(&records[2])], &cursors[localIndexOf(&records[3])]
		p0, p1, p2, p3 := c0.advance(), c1.advance(), c2.advance(), c3.advance()
		out[p0], out[p1], out[p2], out[p3] = records[0], records[1], records[2], records[3]
	}
	for i := range records {
		out[cursors[localIndexOf(&records[i])].advance()] = records[i]
	}
}

func sum(lengths []int32) (n int) {
	for _, length := range lengths {
		n += int(length)
	}
	return n
}

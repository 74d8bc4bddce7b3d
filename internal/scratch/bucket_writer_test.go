package scratch

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestBucketWriterPreservesOrderWithinBuckets(t *testing.T) {
	const bucketCount, shift = 3, 2
	random := rand.New(rand.NewPCG(1, 2))
	// Half of the values fit in memory, and the rest spill.
	pool := NewPool(t.Context(), t.TempDir(), 512<<10, bucketCount)
	defer pool.Close()
	var arena Arena
	defer arena.Free()
	buckets := NewBuckets[[3]int32](pool, bucketCount)
	writer := NewBucketWriter(&arena, buckets, 1)
	var expected [bucketCount][][3]int32
	for range 5000 {
		keys := make([]int32, random.IntN(40))
		values := make([][3]int32, len(keys))
		for i := range keys {
			keys[i] = random.Int32N(bucketCount << shift)
			values[i] = [3]int32{keys[i], random.Int32(), random.Int32()}
			expected[keys[i]>>shift] = append(expected[keys[i]>>shift], values[i])
		}
		if err := writer.AddEach(keys, shift, values); err != nil {
			t.Fatal(err)
		}
	}
	if err := writer.Flush(); err != nil {
		t.Fatal(err)
	}
	for bucket := range bucketCount {
		var actual [][3]int32
		err := buckets.Scan(bucket, make([][3]int32, 100), func(values [][3]int32) error {
			actual = append(actual, values...)
			return nil
		})
		if err != nil || !slices.Equal(actual, expected[bucket]) {
			t.Fatalf(
				"bucket %d: got %d values and the error %v, expected %d values in order",
				bucket,
				len(actual),
				err,
				len(expected[bucket]),
			)
		}
	}
}

package joint

import (
	"context"
	"maps"
	"slices"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/scratch"
)

// Group is the samples of a matrix that have one label.
type Group struct {
	Label string
	// SampleIndexes is in ascending order.
	SampleIndexes []int32
}

// GroupSamples returns the groups of the samples' labels in byte order, without the empty label.
func GroupSamples(labels []string) (groups []Group) {
	indexesByLabel := map[string][]int32{}
	for sample, label := range labels {
		indexesByLabel[label] = append(indexesByLabel[label], int32(sample))
	}
	delete(indexesByLabel, "")
	for _, label := range slices.Sorted(maps.Keys(indexesByLabel)) {
		groups = append(groups, Group{label, indexesByLabel[label]})
	}
	return groups
}

// Split holds the columns of a matrix by group, so that each group is read without the others.
type Split struct {
	header  matrix.Header
	lengths []float64
	geneIDs []string
	groups  []Group
	pool    *scratch.Pool
	values  *scratch.Buckets[float64]
	// entryCounts holds the number of non-zero values by group and gene. It is nil if the matrix is dense.
	entryCounts [][]int32
	poolBytes   int64
}

// SplitMatrix reads reader once, and buffers a sixteenth of limits.Memory. The caller must close the result.
func SplitMatrix(ctx context.Context, reader *matrix.Reader, groups []Group, limits resource.Limits) (*Split, error) {
	s := &Split{groups: groups, poolBytes: limits.Memory / 16}
	s.pool = scratch.NewPool(ctx, limits.TempDir, s.poolBytes, len(groups))
	s.values = scratch.NewBuckets[float64](s.pool, len(groups))
	var err error
	if reader.IsSparse() {
		err = s.splitSparseRows(ctx, reader)
	} else {
		err = s.splitDenseRows(ctx, reader, limits)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.header = reader.Header
	s.lengths = reader.Lengths
	return s, nil
}

// ReservedBytes returns the memory that s occupies until it is closed.
func (s *Split) ReservedBytes() int64 {
	const bytesPerCount = 8 // This includes the unused capacity of the slices.
	return s.poolBytes + bytesPerCount*int64(len(s.entryCounts))*int64(len(s.geneIDs))
}

func (s *Split) splitDenseRows(ctx context.Context, reader *matrix.Reader, limits resource.Limits) error {
	var arena scratch.Arena
	defer arena.Free()
	var buffer []float64
	window := scratch.Make[float64](&arena, reader.WindowLength(limits))
	return reader.Scan(ctx, window, func(geneID string, row []float64) error {
		s.geneIDs = append(s.geneIDs, geneID)
		for i, group := range s.groups {
			buffer = buffer[:0]
			for _, sample := range group.SampleIndexes {
				buffer = append(buffer, row[sample])
			}
			if err := s.values.Append(i, buffer); err != nil {
				return err
			}
		}
		return nil
	})
}

// OpenGroup returns the matrix of the group at index. It is valid until s is closed.
func (s *Split) OpenGroup(index, workerCount int) (reader *matrix.Reader, err error) {
	header := s.header.SelectSamples(s.groups[index].SampleIndexes)
	if s.entryCounts != nil {
		reader, err = s.openSparseGroup(header, index, workerCount)
	} else {
		reader, err = matrix.Generate(header, s.geneIDs, workerCount, func(gene int, row []float64) error {
			return s.values.Read(index, gene*len(row), row)
		})
	}
	reader.Lengths = s.lengths
	return reader, err
}

// Close frees the values.
func (s *Split) Close() { s.pool.Close() }

package joint

import (
	"context"
	"slices"

	"github.com/corank/corank/format/matrix"
)

// entryWidth is the number of elements of Split.values for each non-zero value: its index in the group, and the value.
const entryWidth = 2

// splitSparseRows stores the non-zero values of reader by group, and sets s.entryCounts.
func (s *Split) splitSparseRows(ctx context.Context, reader *matrix.Reader) error {
	// position is the 1-based group of a sample, or 0, and its index in that group.
	type position struct{ groupNumber, index int32 }
	positions := make([]position, len(reader.Samples))
	for i, group := range s.groups {
		for index, sample := range group.SampleIndexes {
			positions[sample] = position{int32(i + 1), int32(index)}
		}
	}
	s.entryCounts = make([][]int32, len(s.groups))
	buffers := make([][]float64, len(s.groups))
	return reader.ScanSparse(ctx, func(geneID string, row matrix.SparseRow) error {
		s.geneIDs = append(s.geneIDs, geneID)
		for i, sample := range row.SampleIndexes {
			if p := positions[sample]; p.groupNumber > 0 {
				buffers[p.groupNumber-1] = append(buffers[p.groupNumber-1], float64(p.index), row.Values[i])
			}
		}
		for group, buffer := range buffers {
			s.entryCounts[group] = append(s.entryCounts[group], int32(len(buffer)/entryWidth))
			if err := s.values.Append(group, buffer); err != nil {
				return err
			}
			buffers[group] = buffer[:0]
		}
		return nil
	})
}

// openSparseGroup returns the sparse matrix of the group at index, whose samples header describes.
func (s *Split) openSparseGroup(header matrix.Header, index, workerCount int) (*matrix.Reader, error) {
	offsets := make([]int, len(s.geneIDs)+1)
	for gene, count := range s.entryCounts[index] {
		offsets[gene+1] = offsets[gene] + entryWidth*int(count)
	}
	return matrix.GenerateSparse(header, s.geneIDs, workerCount, func(gene int, row *matrix.SparseRow) error {
		// The entries are read into row.Values, and compacted in place.
		length := offsets[gene+1] - offsets[gene]
		entries := slices.Grow(row.Values[:0], length)[:length]
		if err := s.values.Read(index, offsets[gene], entries); err != nil {
			return err
		}
		row.Values = entries[:length/entryWidth]
		for i := range row.Values {
			row.SampleIndexes = append(row.SampleIndexes, int32(entries[entryWidth*i]))
			row.Values[i] = entries[entryWidth*i+1]
		}
		return nil
	})
}

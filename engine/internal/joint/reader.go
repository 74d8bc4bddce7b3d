package joint

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
	"gonum.org/v1/gonum/floats"
)

// The exclusion reasons that only a join gives.
const (
	partialReason    = "not in every study"
	unweightedReason = "only in studies of weight 0"
)

// OpenReader returns the matrix of concatenated, unweighted vectors, with a row for each gene of
// any study. It completes description, which becomes Header.Joint, with the studies and their
// weights scaled to sum to 1. The reader closes s.
func (s *Store) OpenReader(ctx context.Context, description network.Joint, workerCount int) (*matrix.Reader, error) {
	r := &blockReader{store: s, studies: s.sortStudies(), workerCount: workerCount}
	var totalWeight float64
	for _, study := range r.studies {
		totalWeight += study.Weight
	}
	header := matrix.Header{Joint: &description, Labels: s.Labels}
	for i, study := range r.studies {
		if !isNormalized(totalWeight, len(r.studies)) {
			study.Weight /= totalWeight
		}
		description.Studies = append(description.Studies, study.Study)
		for sample := range study.SampleCount {
			header.Samples = append(header.Samples, fmt.Sprintf("%d.%d", i+1, sample+1))
		}
	}
	r.width = len(header.Samples)

	description.ExclusionReasons = map[string]string{}
	for index := range s.genes {
		r.genes = append(r.genes, int32(index))
		if reason := s.getExclusionReason(int32(index), description.Join == "inner"); reason != "" {
			description.ExclusionReasons[s.genes[index].id] = reason
		}
	}
	slices.SortFunc(r.genes, func(a, b int32) int { return strings.Compare(s.genes[a].id, s.genes[b].id) })
	geneIDs := make([]string, len(r.genes))
	for i, gene := range r.genes {
		geneIDs[i] = s.genes[gene].id
	}

	// With one thread, the rows are requested in order. readBlock is parallel.
	reader, err := matrix.Generate(header, geneIDs, 1, func(index int, row []float64) error { return r.readRow(ctx, index, row) })
	if err != nil {
		return nil, err
	}
	reader.OnClose(func() {
		r.arena.Free()
		s.Close()
	})
	return reader, nil
}

// isNormalized reports whether the sum of count weights is 1 up to rounding. Recorded
// weights then retain their bits when a join is repeated.
func isNormalized(sum float64, count int) bool { return math.Abs(sum-1) <= float64(count)*0x1p-52 }

// getExclusionReason returns the reason why gene takes no part in the network, or "".
func (s *Store) getExclusionReason(gene int32, isInner bool) string {
	state := s.genes[gene]
	switch {
	case !slices.ContainsFunc(s.Studies, func(study *Study) bool { return study.contains(gene) }):
		return cmp.Or(state.exclusionReason, partialReason)
	case isInner && int(state.studyCount) < len(s.Studies):
		return partialReason
	case !slices.ContainsFunc(s.Studies, func(study *Study) bool { return study.Weight > 0 && study.contains(gene) }):
		return unweightedReason
	}
	return ""
}

// blockReader gathers blocks of rows, with one contiguous read for each study.
type blockReader struct {
	store *Store
	// studies is in column order, and genes in ID order, as each study's vectors are.
	studies            []*Study
	genes              []int32
	width, workerCount int

	// block holds the rows [start, end) of each study in turn, without the rows that a study lacks.
	// cursors holds the offset in block of each study's next vector.
	block      []float64
	cursors    []int
	start, end int
	arena      scratch.Arena
}

// readRow fills row with the vectors of r.genes[index]. index must be 0, then 1, and so on.
func (r *blockReader) readRow(ctx context.Context, index int, row []float64) error {
	if index == r.end {
		if err := r.readBlock(ctx); err != nil {
			return err
		}
	}
	for i, study := range r.studies {
		vector := row[:study.SampleCount]
		row = row[study.SampleCount:]
		if study.contains(r.genes[index]) {
			r.cursors[i] += copy(vector, r.block[r.cursors[i]:])
		} else {
			clear(vector)
		}
	}
	return nil
}

// readBlock advances to the block that starts at r.end.
func (r *blockReader) readBlock(ctx context.Context) error {
	height := min(len(r.genes), max(1, blockBytes/8/r.width))
	if r.block == nil {
		r.block = scratch.Make[float64](&r.arena, height*r.width)
		r.cursors = make([]int, len(r.studies))
	}
	r.start = r.end
	r.end = min(len(r.genes), r.start+height)
	offset := 0
	for i, study := range r.studies {
		r.cursors[i] = offset
		offset += height * study.SampleCount
	}
	return parallel.For(ctx, r.workerCount, len(r.studies), func(_, i int) error {
		study := r.studies[i]
		from := study.readCount * study.SampleCount
		for _, gene := range r.genes[r.start:r.end] {
			if study.contains(gene) {
				study.readCount++
			}
		}
		return r.store.vectors.Read(study.bucket, from, r.block[r.cursors[i]:][:study.readCount*study.SampleCount-from])
	})
}

// ApplyWeights multiplies each study's part of each row of m by the square root of its weight, and
// excludes the genes that m.Joint excludes. It returns the length of each row, which is the square
// root of the total weight of the studies that have a vector for the gene.
func ApplyWeights(ctx context.Context, m *workmatrix.Matrix, workerCount int) (lengths []float64, err error) {
	for gene, id := range m.Genes {
		m.ExclusionReasons[gene] = cmp.Or(m.ExclusionReasons[gene], m.Joint.ExclusionReasons[id])
	}
	lengths = make([]float64, len(m.Genes))
	return lengths, m.ForEachRow(ctx, workerCount, func(_, gene int, row []float64) error {
		var totalWeight float64
		remaining := row
		for _, study := range m.Joint.Studies {
			vector := remaining[:study.SampleCount]
			remaining = remaining[study.SampleCount:]
			if slices.ContainsFunc(vector, func(value float64) bool { return value != 0 }) {
				totalWeight += study.Weight
				floats.Scale(math.Sqrt(study.Weight), vector)
			}
		}
		lengths[gene] = math.Sqrt(min(1, totalWeight))
		return m.SetRow(gene, row)
	})
}

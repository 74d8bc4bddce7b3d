package matrix

import (
	"context"
	"fmt"

	"github.com/corank/corank/internal/parallel"
)

// Generate returns a matrix whose rows come from fill, which receives an index into
// geneIDs. fill is called from up to threads goroutines; 0 selects one for each processor.
func Generate(header Header, geneIDs []string, threads int, fill func(geneIndex int, row []float64) error) (*Reader, error) {
	threads = parallel.Workers(threads)
	source := &generatedSource{geneIDs: geneIDs, threads: threads, fill: fill}
	r := &Reader{Header: header, threads: threads, MaxGeneCount: len(geneIDs), source: source}
	return r, r.wrapError(r.checkHeader())
}

// FromRows returns the matrix in which values[i][k] is the value of geneIDs[i] in sampleNames[k].
func FromRows(geneIDs, sampleNames []string, values [][]float64) (*Reader, error) {
	if len(values) != len(geneIDs) {
		return nil, fmt.Errorf("values has %d rows for %d genes", len(values), len(geneIDs))
	}
	return Generate(Header{Samples: sampleNames}, geneIDs, 0, func(geneIndex int, row []float64) error {
		if len(values[geneIndex]) != len(row) {
			return fmt.Errorf("gene %q has %d values for %d samples", geneIDs[geneIndex], len(values[geneIndex]), len(row))
		}
		copy(row, values[geneIndex])
		return nil
	})
}

type generatedSource struct {
	rowRange
	geneIDs []string
	threads int
	fill    func(geneIndex int, row []float64) error
}

func (s *generatedSource) readRows(ctx context.Context, window rowWindow) ([]string, error) {
	s.advance(min(window.countRows(), len(s.geneIDs)-s.end))
	return s.geneIDs[s.start:s.end], window.forEachRow(ctx, s.threads, s.end-s.start, func(i int, row []float64) error {
		return s.fill(s.start+i, row)
	})
}

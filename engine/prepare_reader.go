package engine

import (
	"context"
	"slices"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/parallel"
)

// Prepare reads and closes reader, and applies options.Normalize as a build would, including the
// automatic steps. It returns the values, which suit any measure, so that several builds with the
// step normalize.None can share them. If geneIDs, in ascending order, is not nil, the result has
// only those genes, though all take part in the normalisation. The caller must close it.
func Prepare(ctx context.Context, reader *matrix.Reader, geneIDs []string, options Options) (_ *matrix.Reader, err error) {
	defer parallel.Recover(&err)
	defer reader.Close()
	options, err = options.resolve(reader, "")
	if err != nil {
		return nil, err
	}
	b := newBuilder(options)
	b.servesAnyMeasure = true
	m, err := b.loadMatrix(ctx, reader, options.TempDir)
	if err != nil {
		return nil, err
	}
	for gene, id := range m.Genes {
		if _, isRequested := slices.BinarySearch(geneIDs, id); !isRequested && geneIDs != nil {
			m.ExclusionReasons[gene] = "not requested"
		}
	}
	prepared, err := m.Reader(options.Threads)
	if err != nil {
		m.Close()
		return nil, err
	}
	prepared.Path = m.Name
	prepared.OnClose(m.Close)
	return prepared, nil
}

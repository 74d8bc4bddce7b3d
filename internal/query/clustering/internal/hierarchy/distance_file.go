package hierarchy

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/clustering/internal/expression"
	"github.com/corank/corank/internal/scratch"
)

// chunk is a rectangle of the item × item matrix, and its offset in a distanceFile.
type chunk struct{ firstRow, rowCount, firstColumn, columnCount, fileOffset int }

// distanceFile holds distances in a scratch file, in order of arrival, so that
// a distanceMatrix can be restored after agglomeration has overwritten it.
type distanceFile[T float] struct {
	file *scratch.Rows[T]
	// offset is as in distanceMatrix.
	offset float64
	// holdsRanks is true if each chunk is a complete row of ranks, not distances.
	holdsRanks bool

	mutex     sync.Mutex
	chunks    []chunk
	cellCount int
}

// writeDistances computes the distances of the selected genes: 1 − the measure, or their mutual rank.
func writeDistances[T float](ctx context.Context, source *expression.Source) (*distanceFile[T], error) {
	file, err := scratch.RowsOnDisk[T](ctx, source.TempDir, 1)
	if err != nil {
		return nil, err
	}
	f := &distanceFile[T]{file: file, holdsRanks: source.Rank == engine.MR}
	if source.Measure == engine.TOM {
		f.offset = 1
	}
	includedCount := 0
	for _, reason := range source.Rows.ExclusionReasons {
		if reason == "" {
			includedCount++
		}
	}
	if f.holdsRanks || len(source.Selected) < includedCount {
		err = f.writeRows(ctx, source)
	} else {
		err = f.writeTiles(ctx, source)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	slices.SortFunc(f.chunks, func(a, b chunk) int { return a.firstRow - b.firstRow })
	return f, nil
}

// appendChunk writes the cells of c. It is safe for concurrent use.
func (f *distanceFile[T]) appendChunk(c chunk, cells []T) error {
	f.mutex.Lock()
	c.fileOffset = f.cellCount
	f.cellCount += len(cells)
	f.chunks = append(f.chunks, c)
	f.mutex.Unlock()
	return f.file.Put(c.fileOffset, cells)
}

func newUndefinedDistanceError(source *expression.Source, geneA, geneB int32) error {
	return option.Errorf("%s: %s and %s have no correlation in the samples that they share, and a tree requires every pair; "+
		"lower {MinOverlap}, or remove the genes with many missing values", source.Name, source.GeneIDs[geneA], source.GeneIDs[geneB])
}

// encodeDistance returns the cell for a value of the measure, which rounding may have put above 1.
func (f *distanceFile[T]) encodeDistance(value float64) T { return T(1 - f.offset - min(value, 1)) }

// writeTiles writes the upper triangle of all included genes.
func (f *distanceFile[T]) writeTiles(ctx context.Context, source *expression.Source) error {
	buffers := make([][]T, source.Rows.Workers)
	return source.Rows.ForEachTile(ctx, nil, func(worker int, rowGenes, columnGenes []int32, values []float64) error {
		cells := slices.Grow(buffers[worker][:0], len(values))[:len(rowGenes)*len(columnGenes)]
		buffers[worker] = cells
		for i, value := range values[:len(cells)] {
			cells[i] = f.encodeDistance(value)
			if !math.IsNaN(value) {
				continue
			}
			if geneA, geneB := rowGenes[i/len(columnGenes)], columnGenes[i%len(columnGenes)]; geneA < geneB {
				return newUndefinedDistanceError(source, geneA, geneB)
			}
		}
		firstRow, _ := slices.BinarySearch(source.Selected, rowGenes[0])
		firstColumn, _ := slices.BinarySearch(source.Selected, columnGenes[0])
		return f.appendChunk(
			chunk{firstRow: firstRow, rowCount: len(rowGenes), firstColumn: firstColumn, columnCount: len(columnGenes)},
			cells,
		)
	})
}

// writeRows writes one row for each selected gene.
func (f *distanceFile[T]) writeRows(ctx context.Context, source *expression.Source) error {
	buffers := make([][]T, source.Rows.Workers)
	return source.Rows.ForEach(ctx, source.Selected, func(worker int, row *engine.Row) error {
		item, _ := slices.BinarySearch(source.Selected, row.Gene)
		firstColumn := item
		var ranks []int32
		if f.holdsRanks {
			firstColumn = 0
			ranks = row.Ranks()
		}
		cells := buffers[worker][:0]
		for _, gene := range source.Selected[firstColumn:] {
			switch value := row.Values[gene]; {
			case math.IsNaN(value) && gene != row.Gene:
				return newUndefinedDistanceError(source, row.Gene, gene)
			case f.holdsRanks:
				cells = append(cells, T(ranks[gene]))
			default:
				cells = append(cells, f.encodeDistance(value))
			}
		}
		buffers[worker] = cells
		if worker == 0 {
			source.ReportProgress("correlating", float64(item)/float64(len(source.Selected)))
		}
		return f.appendChunk(chunk{firstRow: item, rowCount: 1, firstColumn: firstColumn, columnCount: len(cells)}, cells)
	})
}

// readInto overwrites distances with the contents of f.
func (f *distanceFile[T]) readInto(ctx context.Context, distances *distanceMatrix[T], workerCount int) error {
	distances.offset = f.offset
	err := f.visitRows(ctx, workerCount, func(row, firstColumn int, cells []T) {
		if skipped := max(0, row+1-firstColumn); skipped < len(cells) {
			copy(distances.cells[distances.rowBase(int32(row))+firstColumn+skipped:], cells[skipped:])
		}
	})
	if err != nil || !f.holdsRanks {
		return err
	}
	return f.visitRows(ctx, workerCount, func(row, _ int, ranks []T) {
		for column, rank := range ranks[:row] {
			reverseRank := distances.at(int32(column), int32(row))
			*reverseRank = T(math.Sqrt(float64(rank) * float64(*reverseRank)))
		}
	})
}

// visitRows calls visit, concurrently, for each row of each chunk.
func (f *distanceFile[T]) visitRows(ctx context.Context, workerCount int, visit func(row, firstColumn int, cells []T)) error {
	const chunksPerTask = 32 // Adjacent rows share cache lines of the distance matrix.
	buffers := make([][]T, workerCount)
	return parallel.Ranges(ctx, workerCount, len(f.chunks), chunksPerTask, func(worker, start, end int) error {
		for _, c := range f.chunks[start:end] {
			buffers[worker] = slices.Grow(buffers[worker][:0], c.rowCount*c.columnCount)
			cells, err := f.file.Get(c.fileOffset, c.rowCount*c.columnCount, buffers[worker])
			if err != nil {
				return err
			}
			for i := range c.rowCount {
				visit(c.firstRow+i, c.firstColumn, cells[i*c.columnCount:][:c.columnCount])
			}
		}
		return nil
	})
}

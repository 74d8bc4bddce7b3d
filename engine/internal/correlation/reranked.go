package correlation

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/corank/corank/engine/internal/rerank"
	"github.com/corank/corank/engine/internal/selection"
	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/parallel"
)

// maxScreenedMissingFraction is the fraction of missing values above which the margin of the screen
// passes so many pairs that it is faster to compute all pairs.
const maxScreenedMissingFraction = 0.005

// ranksInBlocks reports whether package rerank can compute the tiles of s.
func (s *Source) ranksInBlocks() bool {
	return s.missingValues != nil && s.Spearman && s.sampleCount <= rerank.MaxSampleCount
}

// ForSelection returns s, or an equivalent source without a screen if that is faster.
func (s *Source) ForSelection() selection.Source {
	if s.missingValues == nil {
		return s
	}
	missingCount := 0
	for _, gene := range s.GeneIndexes {
		missingCount += s.missingValues.genes[gene].missingCount
	}
	switch {
	case float64(missingCount) <= maxScreenedMissingFraction*float64(len(s.GeneIndexes))*float64(s.sampleCount):
		return s
	case s.ranksInBlocks():
		return allPairsSource{s, s}
	case s.usesMaskedSums():
		return maskedSource{s, s}
	}
	return s
}

// allPairsSource is a Source whose sweeps compute every pair.
type allPairsSource struct {
	selection.Source
	prepared *Source
}

// Sweep implements selection.Source.
func (s allPairsSource) Sweep(ctx context.Context, request selection.Sweep) error {
	return s.prepared.sweepAllPairs(ctx, request)
}

// fillRerankedTile implements Tile if ranksInBlocks is true.
func (s *Source) fillRerankedTile(worker int, genes, neighbors []int32, out []float64) error {
	e := &s.exactBuffers[worker]
	if e.reranker == nil {
		e.reranker = rerank.NewTiler(s.Kernels, s.sampleCount, s.MinOverlap)
	}
	e.buffers = slices.Grow(e.buffers[:0], s.stride)
	err := e.reranker.Tile(genes, neighbors, func(gene int32) (kernel.RankVector, error) {
		row, err := s.matrix.Row(int(gene), e.buffers[:s.stride])
		return kernel.RankVector{Values: row, Missing: s.missingValues.mask(gene)}, err
	}, out)
	s.finishProducts(out[:len(genes)*len(neighbors)])
	return err
}

// sweepAllPairs implements Sweep without a screen, by computing every tile. A part is a range of
// request.GeneIndexes.
func (s *Source) sweepAllPairs(ctx context.Context, request selection.Sweep) error {
	const tileColumns, taskColumns = 512, 8 * 512
	rows := request.GeneIndexes
	columns := request.NeighborIndexes
	isTriangle := columns == nil
	part := cmp.Or(request.Part, checkpoint.All)
	from, to := part.ItemRange(len(rows))
	if isTriangle {
		columns = rows
		from, to = part.RowRange(len(rows))
	}
	height := s.TileRows()
	tasksPerRow := (len(columns) + taskColumns - 1) / taskColumns
	values := make([][]float64, s.Workers)
	emitter := s.newTileEmitter(&request)
	return parallel.For(ctx, s.Workers, (to-from+height-1)/height*tasksPerRow, func(worker, task int) error {
		if values[worker] == nil {
			values[worker] = make([]float64, height*tileColumns)
		}
		row := from + task/tasksPerRow*height
		genes := rows[row:min(to, row+height)]
		column := task % tasksPerRow * taskColumns
		end := min(len(columns), column+taskColumns)
		if isTriangle {
			column = max(column, row)
		}
		for ; column < end && ctx.Err() == nil; column += tileColumns {
			neighbors := columns[column:min(end, column+tileColumns)]
			if err := s.Tile(worker, genes, neighbors, values[worker]); err != nil {
				return err
			}
			tile := linalg.Tile{Row: row, Rows: len(genes), Column: column, Columns: len(neighbors), Values: values[worker]}
			if err := emitter.emitTile(worker, &tile); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

// tileEmitter emits the pairs that a sweep requests from tiles of values.
type tileEmitter struct {
	source  *Source
	request *selection.Sweep
	workers []*emitterBuffers
}

// emitterBuffers holds the buffers of one worker of a tileEmitter.
type emitterBuffers struct {
	batch  kernel.PairBatch
	panels [][kernel.PanelWidth]kernel.PairGene
	pairs  []selection.Pair
	// row and rowIndex describe the one row of each batch.
	row      [1]kernel.Row
	rowIndex [1]int32
}

func (s *Source) newTileEmitter(request *selection.Sweep) *tileEmitter {
	return &tileEmitter{s, request, make([]*emitterBuffers, s.Workers)}
}

// emitTile implements linalg.Visit. The rows of tile are positions in the request's genes, and its
// columns positions in the neighbors.
func (e *tileEmitter) emitTile(worker int, tile *linalg.Tile) error {
	rows := e.request.GeneIndexes
	columns := e.request.NeighborIndexes
	area := float64(len(rows)) * float64(len(columns))
	isTriangle := columns == nil
	if isTriangle {
		columns = rows
		area = float64(len(rows)) * float64(len(rows)) / 2
	}
	buffers := e.getBuffers(worker)
	var columnThresholds []float64
	if isTriangle && !e.request.OneWay {
		columnThresholds = e.request.Thresholds
	}
	panelCount := panelCountFor(tile.Columns)
	buffers.panels = slices.Grow(buffers.panels[:0], panelCount)[:panelCount]
	for c, neighbor := range columns[tile.Column:][:tile.Columns] {
		buffers.panels[c/kernel.PanelWidth][c%kernel.PanelWidth] = e.source.newPairGene(neighbor, columnThresholds)
	}
	for i, gene := range rows[tile.Row:][:tile.Rows] {
		first := 0
		if isTriangle {
			first = min(tile.Columns, max(0, tile.Row+i+1-tile.Column))
		}
		buffers.batch.RowGenes[0] = e.source.newPairGene(gene, e.request.Thresholds)
		pairs := buffers.selectRow(e.source.Kernels, tile.RowValues(i), first)
		if err := e.request.Emit(worker, pairs, float64(tile.Columns-first)/area); err != nil {
			return err
		}
	}
	return nil
}

// getBuffers returns the buffers of worker, which the first call allocates.
func (e *tileEmitter) getBuffers(worker int) *emitterBuffers {
	if e.workers[worker] == nil {
		buffers := new(emitterBuffers)
		buffers.batch.RowGenes = make([]kernel.PairGene, 1)
		buffers.batch.IsAbsolute = e.source.Absolute
		e.workers[worker] = buffers
	}
	return e.workers[worker]
}

// selectRow returns each direction that reaches its threshold, among the pairs of the batch's row with the
// columns from first on. values has an element for every column. The result is valid until the next call.
func (b *emitterBuffers) selectRow(kernels *kernel.Set, values []float64, first int) []selection.Pair {
	b.pairs = b.pairs[:0]
	for first < len(values) {
		lane := first % kernel.PanelWidth
		count := min(len(values)-first, kernel.PanelWidth-lane)
		b.row[0].Mask = math.MaxUint64 >> (kernel.PanelWidth - count) << lane
		b.batch.ColumnGenes = &b.panels[first/kernel.PanelWidth]
		b.pairs = append(b.pairs, b.batch.Select(kernels, b.row[:], b.rowIndex[:], values[first:][:count])...)
		first += count
	}
	return b.pairs
}

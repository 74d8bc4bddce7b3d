package information

import (
	"context"
	"math"
	"math/bits"

	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/scratch"
)

// worker holds one worker's panel of up to 32 genes, and its buffers for one tile.
type worker struct {
	*Estimator
	scanBatch
	trees      trees
	buffer     []point
	intervals  [batchSize * lanes]interval
	tileValues [lanes * lanes]float64
}

// workerBytes returns the memory of a panel's values, k-NN distances and trees, one further
// gene and a scan order.
func workerBytes(samples int) int64 { return int64(samples+2) * ((8+8+10)*lanes + 2*pointBytes) }

func (e *Estimator) newWorker(arena *scratch.Arena) *worker {
	n := len(e.Samples)
	return &worker{
		Estimator: e, trees: newTrees(arena, n), buffer: scratch.Make[point](arena, n+2),
		k: e.Neighbors, terms: e.harmonic, values: scratch.Make[vector](arena, n), knnDistances: scratch.Make[vector](arena, n),
		order: scanOrder{steps: scratch.Make[point](arena, n)},
	}
}

// fill returns the tile of at most 32 rows and columns.
func (w *worker) fill(ctx context.Context, rows, columns linalg.RowBlock) (*linalg.Tile, error) {
	var byRow, byColumn [lanes]vector
	if err := w.sumTerms(ctx, rows, columns, &byRow); err != nil {
		return nil, err
	}
	if rows == columns {
		byColumn = byRow
	} else if err := w.sumTerms(ctx, columns, rows, &byColumn); err != nil {
		return nil, err
	}
	tile := &linalg.Tile{Row: rows.From, Rows: rows.To - rows.From, Column: columns.From, Columns: columns.To - columns.From}
	tile.Values = w.tileValues[:tile.Rows*tile.Columns]
	for r := range tile.Rows {
		for c := range tile.Columns {
			tile.RowValues(r)[c] = 0
			if tile.Row+r != tile.Column+c {
				tile.RowValues(r)[c] = w.estimate(byRow[r][c] + byColumn[c][r])
			}
		}
	}
	return tile, nil
}

// sumTerms sums into sums, for each pair from genes and neighbors, the terms of the samples whose
// k-NN distance is larger in the gene.
func (w *worker) sumTerms(ctx context.Context, genes, neighbors linalg.RowBlock, sums *[lanes]vector) error {
	if err := w.load(neighbors); err != nil {
		return err
	}
	for w.gene = genes.From; w.gene < genes.To && ctx.Err() == nil; w.gene++ {
		points, err := w.genes.Get(w.gene, len(w.buffer), w.buffer)
		if err != nil {
			return err
		}
		w.points = points
		w.sums = vector{}
		for w.from = 1; w.from < len(points)-1; w.from += batchSize {
			w.count = min(batchSize, len(points)-1-w.from)
			w.kernels.scan(&w.scanBatch)
			w.addPanelTerms()
		}
		sums[w.gene-genes.From] = w.sums
	}
	return ctx.Err()
}

// load makes genes the current panel.
func (w *worker) load(genes linalg.RowBlock) error {
	n := len(w.Samples)
	for lane := range genes.To - genes.From {
		points, err := w.genes.Get(genes.From+lane, n+2, w.buffer)
		if err != nil {
			return err
		}
		w.trees.build(lane, points[1:n+1])
		for _, p := range points[1 : n+1] {
			w.values[p.sample][lane] = p.value
			w.knnDistances[p.sample][lane] = p.knnDistanceKey(genes.From + lane)
		}
	}
	for s := range w.knnDistances {
		for lane := genes.To - genes.From; lane < lanes; lane++ {
			w.knnDistances[s][lane] = math.MaxInt64 // No scan serves an unused lane.
		}
	}
	return nil
}

// addPanelTerms adds the terms of the panel's genes for the current batch of scans.
func (w *worker) addPanelTerms() {
	used := 0
	for i, p := range w.points[w.from:][:w.count] {
		values := &w.values[p.sample]
		radii := &w.radii[i]
		for active := w.activeLanes[i]; active != 0; active &= active - 1 {
			lane := uint64(bits.TrailingZeros32(active)) % lanes
			r := &w.intervals[uint(used)%uint(len(w.intervals))]
			r.low = values[lane] - radii[lane]
			r.high = values[lane] + radii[lane] + 1
			r.lane = lane
			r.belowLow = 0
			r.belowHigh = 0
			used++
		}
	}
	intervals := w.intervals[:used]
	terms := w.terms
	w.trees.rank(w.kernels.descend, intervals)
	for i := range intervals {
		r := &intervals[i]
		w.sums[r.lane%lanes] += terms[r.belowHigh-r.belowLow-1]
	}
}
